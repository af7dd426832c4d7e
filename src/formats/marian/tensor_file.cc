#include "formats/marian/tensor_file.h"

#include <algorithm>
#include <cmath>

#include "core/ascii.h"
#include "formats/containers/zip.h"
#include "formats/gathered_weights.h"

namespace tolka::formats::marian {
namespace {

constexpr std::string_view kOptionsName = "special:model.yml";
constexpr std::string_view kArraySuffix = ".npy";
constexpr std::string_view kArrayMagic = "\x93NUMPY";
constexpr size_t kMaxRank = 8;
constexpr Index kAlignment = 256;

enum TypeCode : std::uint64_t {
  kText = 0x0101,
  kFloat16 = 0x0402,
  kFloat32 = 0x0404,
  kBergamotInt8 = 0x4101,
  kBergamotInt16 = 0x4102,
  kPortableInt8 = 0x10001,
  kPortableInt16 = 0x10002,
};

std::string_view until_nul(std::string_view text) {
  return text.substr(0, text.find('\0'));
}

// What follows `'key':` in an array's header, which is a Python dictionary.
std::string_view header_value(std::string_view header, std::string_view key, std::string_view name) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail_damaged("the array {} has no {}", printable(name), key);
  return trim(header.substr(colon + 1));
}

std::vector<Index> parse_shape(std::string_view text, std::string_view name) {
  std::vector<Index> shape;
  for (text = trim(text.substr(0, text.find(')')), "(, "); !text.empty();) {
    const std::string_view item = text.substr(0, text.find(','));
    const std::optional<Index> size = parse_count(trim(item, " L"));
    if (!size || shape.size() == kMaxRank) fail_damaged("the array {} has an invalid shape", printable(name));
    shape.push_back(*size);
    text = trim(text.substr(item.size()), ", ");
  }
  return shape;
}

// Arrays of other types than float32 and float16 are passed over.
void add_array(std::string_view name, const FileBytes& array, TensorFile& result) {
  ByteReader reader(array.bytes, "an array");
  if (reader.take(kArrayMagic.size()) != kArrayMagic) fail_damaged("{} is not an array", printable(name));
  const std::uint64_t version = reader.number(2) & 0xff;
  const std::string_view header = reader.take(reader.number(version == 1 ? 2 : 4));
  if (name == kOptionsName) {
    result.options = until_nul(reader.rest());
    return;
  }
  const std::string_view type = header_value(header, "'descr'", name).substr(0, 5);
  if (type != "'<f4'" && type != "'<f2'") return;
  const DType dtype = type == "'<f4'" ? DType::kFloat32 : DType::kFloat16;
  std::vector<Index> shape = parse_shape(header_value(header, "'shape'", name), name);
  count_within(name, shape, reader.rest().size() / size_of(dtype));
  const bool by_columns = starts_with(header_value(header, "'fortran_order'", name), "True");
  if (by_columns) std::reverse(shape.begin(), shape.end());
  StoredTensor tensor = array.tensor(reader.rest(), dtype, std::move(shape));
  if (by_columns) {
    std::reverse(tensor.shape.begin(), tensor.shape.end());
    std::reverse(tensor.strides.begin(), tensor.strides.end());
  }
  if (!ends_with(name, kAlphaSuffix)) {
    result.tensors.emplace(name, std::move(tensor));
  } else if (const std::vector<float> values = tensor.read_all(); values.size() == 1) {
    result.alphas.emplace(name, values.front());
  }
}

TensorFile parse_npz(const FileBytes& file) {
  const ZipArchive archive(file.bytes);
  TensorFile result;
  for (const std::string_view name : archive.names()) {
    if (!ends_with(name, kArraySuffix)) continue;
    add_array(name.substr(0, name.size() - kArraySuffix.size()), file.entry(archive, name), result);
  }
  return result;
}

bool is_table(std::string_view name) {
  return name.find("Wemb") != std::string_view::npos;
}

struct Item {
  std::string_view name;
  std::uint64_t type = 0;
  std::vector<Index> shape;
  std::string_view payload;
};

// Integers, and then the float32 that the real values were multiplied by.
StoredTensor quantized_matrix(const Item& item, const FileBytes& file) {
  if (item.shape.size() != 2) fail_damaged("the quantised tensor {} is not a matrix", printable(item.name));
  const size_t width = item.type & 0xff;
  ByteReader reader(item.payload, "a quantised tensor");
  const std::string_view integers =
      reader.take(width * count_within(item.name, item.shape, item.payload.size() / width));
  float multiplier = 0;
  to_float(reader.take(sizeof(float)).data(), DType::kFloat32, 1, &multiplier);
  // A matrix of zeros has an infinite one.
  if (!(multiplier > 0) || !std::isfinite(1 / multiplier)) {
    fail_damaged("the tensor {} has the multiplier {}", printable(item.name), multiplier);
  }
  const bool transposed = !is_table(item.name);
  const std::vector<Index> shape = transposed ? std::vector<Index>{item.shape[1], item.shape[0]} : item.shape;
  StoredTensor tensor;
  if (width == 1) {
    tensor = file.tensor(integers, DType::kInt8, shape);
    tensor.scales = std::make_shared<const std::vector<float>>(1, 1 / multiplier);
  } else {
    tensor = StoredTensor::of(widen_int16(integers, 1 / multiplier), shape);
  }
  return transposed ? swap_axes(tensor) : tensor;
}

StoredTensor tensor_of(const Item& item, const FileBytes& file) {
  switch (item.type) {
    case kFloat16:
    case kFloat32: {
      const DType dtype = item.type == kFloat32 ? DType::kFloat32 : DType::kFloat16;
      count_within(item.name, item.shape, item.payload.size() / size_of(dtype));
      return file.tensor(item.payload, dtype, item.shape);
    }
    case kBergamotInt8:
    case kBergamotInt16:
    case kPortableInt8:
    case kPortableInt16: return quantized_matrix(item, file);
    default:
      fail(
          "the tensor {} has the type {:#x}; matrices that are packed for one kind of processor are not "
          "supported, so use the .npz, or convert that with --gemm-type intgemm8",
          printable(item.name), item.type);
  }
}

// One with Wemb in its name is quantised, and in some released models holds no usable value.
float alpha_of(const Item& item) {
  const size_t offset = item.type == kBergamotInt8 ? 1 : 0;
  if ((item.type != kFloat32 && offset == 0) || item.payload.size() < offset + sizeof(float)) return 0;
  float value = 0;
  to_float(item.payload.data() + offset, DType::kFloat32, 1, &value);
  return offset == 0 ? value : static_cast<float>(static_cast<int8_t>(item.payload.front())) / value;
}

TensorFile parse_binary(const FileBytes& file) {
  constexpr size_t kHeaderBytes = 32;
  ByteReader reader(file.bytes, "the model");
  const std::uint64_t version = reader.number(8);
  require(version == 1,
          "it has version {} of Marian's binary form, not 1; encrypted models are not supported", version);
  const std::uint64_t count = reader.number(8);
  if (count > reader.rest().size() / kHeaderBytes) fail_truncated("it claims {} tensors", count);
  ByteReader headers(reader.take(count * kHeaderBytes), "the model");
  std::vector<Item> items(count);
  std::vector<std::uint64_t> payload_sizes;
  for (Item& item : items) {
    item.name = until_nul(reader.take(headers.number(8)));
    item.type = headers.number(8);
    const std::uint64_t rank = headers.number(8);
    if (rank > kMaxRank) fail_damaged("the tensor {} has {} dimensions", printable(item.name), rank);
    item.shape.resize(rank);
    payload_sizes.push_back(headers.number(8));
  }
  for (Item& item : items) {
    for (Index& size : item.shape) size = static_cast<int32_t>(reader.number(4));
  }
  reader.skip(reader.number(8));
  TensorFile result;
  for (size_t i = 0; i < count; ++i) {
    Item& item = items[i];
    item.payload = reader.take(payload_sizes[i]);
    result.is_bergamot |= item.type == kBergamotInt8 || item.type == kBergamotInt16;
    if (ends_with(item.name, kAlphaSuffix)) {
      if (const float alpha = alpha_of(item); std::isnormal(alpha)) result.alphas.emplace(item.name, alpha);
    } else if (item.name == kOptionsName) {
      result.options = until_nul(item.payload);
    } else if (!result.tensors.emplace(item.name, tensor_of(item, file)).second) {
      fail_damaged("the tensor {} appears twice", printable(item.name));
    }
  }
  return result;
}

std::string_view bytes_of(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

std::string array_of(std::string_view type, const std::string& shape, std::string_view data) {
  constexpr Index kPreambleBytes = 10;
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, shape);
  header.resize(round_up(kPreambleBytes + static_cast<Index>(header.size()) + 1, 64) - kPreambleBytes, ' ');
  header.back() = '\n';
  return std::string(kArrayMagic)
      .append(little_endian({{1, 2}, {header.size(), 2}}))
      .append(header)
      .append(data);
}

// The name of a layer's matrix ends in _W and at most one more character.
bool is_layer_matrix(std::string_view name) {
  const size_t mark = name.rfind("_W");
  return mark != std::string_view::npos && name.size() - mark <= 3 && !ends_with(name, "_Wt");
}

std::string quantize(const OutputTensor& tensor) {
  const std::vector<float> values = tensor.values();
  float largest = 0;
  for (const float value : values) {
    require(std::isfinite(value), "the tensor {} has the value {}", tensor.name, value);
    largest = std::max(largest, std::abs(value));
  }
  const float multiplier = std::isfinite(127 / largest) ? 127 / largest : 1;
  std::string bytes;
  const Index stride = is_table(tensor.name) ? 1 : tensor.columns;
  for (Index first = 0; first < stride; ++first) {
    for (size_t i = first; i < values.size(); i += stride)
      bytes += static_cast<char>(std::lrint(values[i] * multiplier));
  }
  return bytes.append(bytes_of({multiplier}));
}

}  // namespace

bool is_npz(std::string_view start) {
  constexpr size_t kNameSizeOffset = 26;
  if (!is_zip(start) || start.size() < kNameSizeOffset + 4) return false;
  const size_t size = ByteReader(start.substr(kNameSizeOffset), "a zip entry").number(2);
  return ends_with(start.substr(kNameSizeOffset + 4, size), kArraySuffix);
}

bool is_binary(std::string_view start) {
  if (start.size() < 16) return false;
  ByteReader reader(start, "the model");
  const std::uint64_t version = reader.number(8);
  return (version == 1 || version == 2) && reader.number(8) < 1 << 20;
}

TensorFile parse_tensor_file(const FileBytes& file) {
  return is_zip(file.bytes) ? parse_npz(file) : parse_binary(file);
}

void write_npz(const Path& path, const std::vector<OutputTensor>& tensors, const std::string& options) {
  ZipWriter archive(path);
  for (const OutputTensor& tensor : tensors) {
    archive.add(
        tensor.name + std::string(kArraySuffix),
        array_of("<f4", fmt::format("{}, {}", tensor.rows, tensor.columns), bytes_of(tensor.values())));
  }
  archive.add(std::string(kOptionsName).append(kArraySuffix),
              array_of("|i1", fmt::format("{},", options.size() + 1), options + '\0'));
  archive.commit();
}

namespace {

void write_binary(const Path& path, const std::vector<OutputTensor>& tensors, const std::string& options,
                  TypeCode matrix_type) {
  const auto is_quantized = [&](const OutputTensor& tensor) {
    return is_table(tensor.name) ? matrix_type == kBergamotInt8
                                 : matrix_type != kFloat32 && is_layer_matrix(tensor.name);
  };
  std::string headers = little_endian({{1, 8}, {tensors.size() + 1, 8}});
  std::string names;
  std::string shapes;
  const auto declare = [&](std::string_view name, TypeCode type, const std::vector<Index>& shape,
                           Index bytes) {
    headers +=
        little_endian({{name.size() + 1, 8}, {type, 8}, {shape.size(), 8}, {round_up(bytes, kAlignment), 8}});
    names.append(name) += '\0';
    for (const Index size : shape) shapes += little_endian({{size, 4}});
  };
  for (const OutputTensor& tensor : tensors) {
    const Index count = tensor.rows * tensor.columns;
    const bool quantized = is_quantized(tensor);
    require(
        !quantized || is_table(tensor.name) || (tensor.rows % 64 == 0 && tensor.columns % 8 == 0),
        "Marian's int8 products need a multiple of 64 inputs and of 8 outputs, but {} has {} and {}; keep "
        "to float32",
        tensor.name, tensor.rows, tensor.columns);
    declare(tensor.name, quantized ? matrix_type : kFloat32, {tensor.rows, tensor.columns},
            quantized ? count + 4 : count * 4);
  }
  const auto text_bytes = static_cast<Index>(options.size()) + 1;
  declare(kOptionsName, kText, {text_bytes}, text_bytes);

  AtomicFile file(path);
  const auto write_padded = [&](std::string_view bytes) {
    file.write(bytes);
    file.write(std::string(round_up(static_cast<Index>(bytes.size()), kAlignment) - bytes.size(), '\0'));
  };
  headers += names + shapes;
  const size_t padding = kAlignment - (headers.size() + 8) % kAlignment;
  file.write(headers + little_endian({{padding, 8}}) + std::string(padding, '\0'));
  for (const OutputTensor& tensor : tensors) {
    is_quantized(tensor) ? write_padded(quantize(tensor)) : write_padded(bytes_of(tensor.values()));
  }
  write_padded(options + '\0');
  file.commit();
}

}  // namespace

void write_float_binary(const Path& path, const std::vector<OutputTensor>& tensors,
                        const std::string& options) {
  write_binary(path, tensors, options, kFloat32);
}

void write_int8_binary(const Path& path, const std::vector<OutputTensor>& tensors,
                       const std::string& options) {
  write_binary(path, tensors, options, kPortableInt8);
}

void write_bergamot_binary(const Path& path, const std::vector<OutputTensor>& tensors,
                           const std::string& options) {
  write_binary(path, tensors, options, kBergamotInt8);
}

}  // namespace tolka::formats::marian
