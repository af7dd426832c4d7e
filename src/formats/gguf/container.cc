#include "formats/gguf/container.h"

#include <cstring>

#include "core/ascii.h"
#include "formats/containers/byte_reader.h"
#include "formats/tensor_layout.h"

namespace tolka::formats::gguf {
namespace {

using nlohmann::json;

constexpr uint64_t kMaxEntries = 1 << 16;
constexpr uint64_t kMaxListItems = 8 << 20;
constexpr Index kMaxParts = 4096;

// By their numbers in a file. Those that are empty were withdrawn.
constexpr std::string_view kTensorTypes[] = {
    "F32",    "F16",      "Q4_0",     "Q4_1",     "",      "",      "Q5_0",    "Q5_1",   "Q8_0",    "Q8_1",
    "Q2_K",   "Q3_K",     "Q4_K",     "Q5_K",     "Q6_K",  "Q8_K",  "IQ2_XXS", "IQ2_XS", "IQ3_XXS", "IQ1_S",
    "IQ4_NL", "IQ3_S",    "IQ2_S",    "IQ4_XS",   "I8",    "I16",   "I32",     "I64",    "F64",     "IQ1_M",
    "BF16",   "Q4_0_4_4", "Q4_0_4_8", "Q4_0_8_8", "TQ1_0", "TQ2_0", "",        "",       "",        "MXFP4"};

enum ValueType { kU8, kI8, kU16, kI16, kU32, kI32, kF32, kBool, kString, kList, kU64, kI64, kF64 };

class HeaderReader : public ByteReader {
 public:
  explicit HeaderReader(std::string_view bytes) : ByteReader(bytes, "the header") {}

  std::string_view text() { return take(number(8)); }

  json value(uint64_t type) { return type == kList ? list() : scalar(type); }

 private:
  template <typename T>
  T as() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  json scalar(uint64_t type) {
    switch (type) {
      case kU8: return number(1);
      case kI8: return as<int8_t>();
      case kU16: return number(2);
      case kI16: return as<int16_t>();
      case kU32: return number(4);
      case kI32: return as<int32_t>();
      case kF32: return as<float>();
      case kBool: return number(1) != 0;
      case kString: return text();
      case kU64: return number(8);
      case kI64: return as<int64_t>();
      case kF64: return as<double>();
      default: fail_damaged("its metadata has a value of the unknown type {}, or a list of lists", type);
    }
  }

  json list() {
    const uint64_t type = number(4);
    const uint64_t count = number(8);
    if (count > kMaxListItems - items_) fail_damaged("its lists claim more than {} items", kMaxListItems);
    items_ += count;
    json items = json::array();
    for (uint64_t i = 0; i < count; ++i) items.push_back(scalar(type));
    return items;
  }

  uint64_t items_ = 0;
};

struct TensorEntry {
  std::string_view name;
  std::vector<Index> shape;
  uint64_t type;
  uint64_t offset;
};

TensorEntry read_entry(HeaderReader& reader) {
  constexpr uint64_t kMaxRank = 4;
  TensorEntry entry{reader.text(), {}, 0, 0};
  const uint64_t rank = reader.number(4);
  if (rank == 0 || rank > kMaxRank)
    fail_damaged("tensor '{}' has {} dimensions", printable(entry.name), rank);
  for (uint64_t i = 0; i < rank; ++i)
    entry.shape.insert(entry.shape.begin(), static_cast<Index>(reader.number(8)));
  entry.type = reader.number(4);
  entry.offset = reader.number(8);
  return entry;
}

// Returns its bytes.
Index add_entry(const TensorEntry& entry, std::string_view data, StoredTensors& tensors) {
  const std::string_view type = entry.type < std::size(kTensorTypes) ? kTensorTypes[entry.type] : "";
  const BlockFormat* blocks = find_block_format(type);
  TensorLayout layout{entry.name, find_element_type(&ElementType::safetensors_name, type), entry.shape, {}, 0,
                      {}};
  require(blocks != nullptr || (layout.type != nullptr && layout.type->dtype),
          "tensor '{}' has the type {}, but only F32, F16, BF16, Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q4_K, Q5_K "
          "and Q6_K "
          "are supported; get another file of the model, such as its Q4_K_M",
          printable(entry.name), type.empty() ? std::to_string(entry.type) : std::string(type));
  const Index count = count_elements(layout);
  if (blocks != nullptr &&
      (entry.shape.size() > 2 || entry.shape.back() % blocks->weights != 0 || count == 0)) {
    require(entry.shape.size() <= 2,
            "tensor '{}' is a stack of matrices, as in a mixture of experts, which is not supported",
            printable(entry.name));
    fail_damaged("the rows of tensor '{}' are not whole blocks of {}", printable(entry.name), blocks->name);
  }
  const Index bytes = blocks != nullptr ? blocks->bytes_of(count) : count * layout.type->size;
  if (entry.offset > data.size() || static_cast<uint64_t>(bytes) > data.size() - entry.offset)
    fail_truncated("tensor '{}' ends after the {} bytes of data", printable(entry.name), data.size());
  layout.storage = data.substr(entry.offset, bytes);
  if (blocks == nullptr) {
    add_tensor(layout, tensors);
  } else if (!tensors
                  .emplace(entry.name, StoredTensor::in_blocks(*blocks, entry.shape, layout.storage.data()))
                  .second) {
    fail_damaged("tensor '{}' appears twice", printable(entry.name));
  }
  return bytes;
}

Container read_part(const Path& file) {
  const auto mapped = std::make_shared<const MappedFile>(file);
  refuse_placeholder(file, mapped->bytes());
  try {
    Container container = parse_container(mapped->bytes());
    for (auto& [name, tensor] : container.tensors) tensor.file = mapped;
    return container;
  } catch (const Error& error) {
    fail("cannot read {}: {}", file.string(), error.what());
  }
}

}  // namespace

bool is_gguf(std::string_view bytes) {
  return starts_with(bytes, "GGUF");
}

Container parse_container(std::string_view bytes) {
  HeaderReader reader(bytes);
  require(is_gguf(reader.take(4)), "it is not a GGUF file");
  const uint64_t version = reader.number(4);
  require(version % (1 << 16) != 0 || version == 0,
          "it is big-endian; get a little-endian file of the model");
  require(version == 2 || version == 3, "it has version {} of GGUF, but only 2 and 3 are supported", version);
  const uint64_t tensors = reader.number(8);
  const uint64_t keys = reader.number(8);
  if (tensors > kMaxEntries || keys > kMaxEntries)
    fail_damaged("it claims {} tensors and {} keys, and the limit of each is {}", tensors, keys, kMaxEntries);
  Container container;
  for (uint64_t i = 0; i < keys; ++i) {
    const std::string key(reader.text());
    container.metadata[key] = reader.value(reader.number(4));
  }
  std::vector<TensorEntry> entries;
  for (uint64_t i = 0; i < tensors; ++i) entries.push_back(read_entry(reader));

  const json alignment = container.metadata.value("general.alignment", json(32));
  if (!alignment.is_number_integer() || alignment < 1 || alignment > (1 << 30))
    fail_damaged("its alignment is invalid");
  const size_t start =
      round_up(static_cast<Index>(bytes.size() - reader.rest().size()), alignment.get<Index>());
  const std::string_view data = bytes.substr(std::min(start, bytes.size()));
  // Tensors that overlap would let a small file call for any amount of memory.
  size_t claimed = 0;
  for (const TensorEntry& entry : entries) {
    claimed += add_entry(entry, data, container.tensors);
    if (claimed > data.size()) fail_damaged("its tensors overlap");
  }
  return container;
}

std::vector<std::string> part_names(const std::string& name) {
  constexpr size_t kEnding = std::string_view("-00001-of-00002.gguf").size();
  if (name.size() < kEnding) return {name};
  const std::string stem = name.substr(0, name.size() - kEnding);
  const Index count = parse_count(name.substr(stem.size() + 10, 5)).value_or(0);
  std::vector<std::string> names;
  for (Index i = 1; i <= count && count <= kMaxParts; ++i)
    names.push_back(fmt::format("{}-{:05}-of-{:05}.gguf", stem, i, count));
  return std::count(names.begin(), names.end(), name) > 0 ? names : std::vector{name};
}

Container read_container(const Path& file) {
  const std::vector<std::string> names = part_names(file.filename());
  Container whole;
  for (const std::string& name : names) {
    const Path path = file.parent_path() / name;
    require(std::filesystem::exists(path),
            "{} is one of {} parts, and {} is not beside it; download or copy it", file.string(),
            names.size(), name);
    Container part = read_part(path);
    require(part.metadata.value("split.count", json(0)) <= names.size(),
            "{} is a part of a split model; give all parts their first names, which end like "
            "-00001-of-00003.gguf",
            path.string());
    if (name == names.front()) whole.metadata = std::move(part.metadata);
    whole.tensors.merge(part.tensors);
    require(part.tensors.empty(), "{} repeats tensors of an earlier part; download the parts again",
            path.string());
  }
  return whole;
}

}  // namespace tolka::formats::gguf
