#include "formats/containers/safetensors.h"

#include <algorithm>
#include <cstring>

#include "core/ascii.h"
#include "formats/containers/byte_reader.h"
#include "formats/json_file.h"
#include "formats/tensor_layout.h"

// The file is the length of a header in 8 bytes, the header in JSON, and the tensors' bytes.
namespace tolka::formats {
namespace {

using Json = nlohmann::json;

// A tensor takes about 100 bytes of header.
constexpr std::uint64_t kMaxHeaderBytes = 16 << 20;

constexpr ElementType kInt8{"I8", "", "", 1, DType::kInt8};
constexpr ElementType kPacked[] = {{"I32", "", "", 4, DType::kInt32}, {"F8_E4M3", "", "", 1, DType::kFloat8}};

struct Range {
  Index begin;
  Index end;
  std::string_view tensor;
};

Json read_header(ByteReader& reader) {
  const std::uint64_t size = reader.number(8);
  if (size > kMaxHeaderBytes) {
    fail_damaged("its header claims {} bytes, and the limit is {} MB", size, kMaxHeaderBytes >> 20);
  }
  const std::string_view text = reader.take(size);
  try {
    return parse_json(text);
  } catch (const Error& error) {
    fail_damaged("its header is {}", error.what());
  }
}

bool is_count(const Json& value) {
  return value.is_number_unsigned() && value.get<std::uint64_t>() <= std::uint64_t{INT64_MAX};
}

std::vector<Index> read_counts(std::string_view name, const Json& entry, const char* key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_count)) {
    fail_damaged("tensor '{}' has no valid \"{}\"", printable(name), key);
  }
  return list->get<std::vector<Index>>();
}

Range read_range(std::string_view name, const Json& entry, std::string_view data) {
  const std::vector<Index> offsets = read_counts(name, entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    fail_damaged("tensor '{}' has no valid \"data_offsets\"", printable(name));
  }
  if (offsets[1] > static_cast<Index>(data.size())) {
    fail_truncated("tensor '{}' ends at byte {} of the data, but there are {}", printable(name), offsets[1],
                   data.size());
  }
  return {offsets[0], offsets[1], name};
}

void add_blocks(const TensorLayout& layout, size_t ending, StoredTensors& tensors) {
  const BlockFormat* format = find_block_format(layout.name.substr(ending + std::strlen(kBlocksEnding)));
  require(format != nullptr, "tensor '{}' is in a format that this release does not know; update Tolka",
          printable(layout.name));
  if (layout.shape.size() != 2 || layout.shape[1] % format->bytes != 0)
    fail_damaged("tensor '{}' is not a matrix of whole blocks", printable(layout.name));
  const std::vector<Index> shape{layout.shape[0], layout.shape[1] / format->bytes * format->weights};
  if (!tensors
           .emplace(layout.name.substr(0, ending),
                    StoredTensor::in_blocks(*format, shape, layout.storage.data()))
           .second)
    fail_damaged("tensor '{}' appears twice", printable(layout.name));
}

void read_tensor(const Range& range, const Json& entry, std::string_view data, bool gives_packed,
                 StoredTensors& tensors) {
  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string()) {
    fail_damaged("tensor '{}' has no valid \"dtype\"", printable(range.tensor));
  }
  TensorLayout layout;
  layout.name = range.tensor;
  layout.type = find_element_type(&ElementType::safetensors_name, dtype->get_ref<const std::string&>());
  layout.shape = read_counts(range.tensor, entry, "shape");
  layout.storage = data.substr(range.begin, range.end - range.begin);
  if (layout.type == nullptr) return;  // The format gains types, and none of the new ones would be loaded.
  const Index needed = count_elements(layout) * layout.type->size;
  if (needed != range.end - range.begin) {
    fail_damaged("tensor '{}' has {} bytes, but its shape and type need {}", printable(range.tensor),
                 layout.storage.size(), needed);
  }
  if (layout.type->safetensors_name == kInt8.safetensors_name) layout.type = &kInt8;
  for (const ElementType& packed : kPacked) {
    if (gives_packed && layout.type->safetensors_name == packed.safetensors_name) layout.type = &packed;
  }
  const size_t ending = layout.name.rfind(kBlocksEnding);
  const bool is_blocks = layout.type->safetensors_name == "U8" && ending != std::string_view::npos &&
                         ends_with(layout.name.substr(0, ending), ".weight");
  is_blocks ? add_blocks(layout, ending, tensors) : add_tensor(layout, tensors);
}

// Moves each int8 matrix's scales into it, and drops the int8 tensors that have none.
void attach_scales(StoredTensors& tensors) {
  for (auto next = tensors.begin(); next != tensors.end();) {
    auto& [name, tensor] = *next;
    if (tensor.dtype != DType::kInt8) {
      ++next;
      continue;
    }
    const auto scales = tensors.find(name + kScalesEnding);
    if (scales == tensors.end()) {
      next = tensors.erase(next);
      continue;
    }
    if (tensor.shape.size() != 2 || scales->second.is_quantized() ||
        scales->second.shape != std::vector<Index>{tensor.shape[0]}) {
      fail_damaged("tensor '{}' is not a matrix with one scale for each row", printable(name));
    }
    tensor.scales = std::make_shared<const std::vector<float>>(scales->second.read_all());
    tensors.erase(scales);
    ++next;
  }
}

void refuse_overlaps(std::vector<Range> ranges) {
  std::sort(ranges.begin(), ranges.end(), [](const Range& a, const Range& b) { return a.begin < b.begin; });
  for (size_t i = 1; i < ranges.size(); ++i) {
    if (ranges[i].begin < ranges[i - 1].end) {
      fail_damaged("tensors '{}' and '{}' overlap", printable(ranges[i - 1].tensor),
                   printable(ranges[i].tensor));
    }
  }
}

}  // namespace

bool is_safetensors(std::string_view bytes) {
  // The format has no signature, but the high half of the length is zero and the header is an object.
  return bytes.size() > 8 && bytes.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

StoredTensors parse_safetensors(std::string_view bytes, bool gives_packed) {
  ByteReader reader(bytes, "the header");
  const Json header = read_header(reader);
  if (!header.is_object()) fail_damaged("its header is not a JSON object");
  StoredTensors tensors;
  std::vector<Range> ranges;
  for (auto entry = header.begin(); entry != header.end(); ++entry) {
    if (entry.key() == "__metadata__") continue;
    const Range range = read_range(entry.key(), *entry, reader.rest());
    read_tensor(range, *entry, reader.rest(), gives_packed, tensors);
    if (range.begin < range.end) ranges.push_back(range);
  }
  refuse_overlaps(std::move(ranges));
  attach_scales(tensors);
  return tensors;
}

std::map<std::string, std::string> parse_safetensors_metadata(std::string_view bytes) {
  ByteReader reader(bytes, "the header");
  const Json header = read_header(reader);
  const auto found = header.find("__metadata__");
  if (found == header.end() || found->is_null()) return {};
  const auto is_text = [](const Json& value) { return value.is_string(); };
  if (!found->is_object() || !std::all_of(found->begin(), found->end(), is_text)) {
    fail_damaged("its metadata is not an object of strings");
  }
  return found->get<std::map<std::string, std::string>>();
}

}  // namespace tolka::formats
