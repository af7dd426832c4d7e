#include "formats/containers/safetensors_writer.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/error.h"
#include "formats/containers/safetensors.h"

namespace tolka::formats {
namespace {

Index count_of(const std::vector<Index>& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies<>());
}

std::vector<Index> dense_strides(const std::vector<Index>& shape) {
  std::vector<Index> strides(shape.size(), 1);
  for (size_t i = shape.size(); i-- > 1;) strides[i - 1] = strides[i] * shape[i];
  return strides;
}

const char* type_name(const std::string& name, DType type) {
  switch (type) {
    case DType::kFloat32: return "F32";
    case DType::kFloat16: return "F16";
    case DType::kBFloat16: return "BF16";
    case DType::kInt8: return "I8";
    case DType::kBlocks: return "U8";
    default: fail("cannot write the tensor {}: {} is not a type for weights", name, name_of(type));
  }
}

struct Entry {
  std::string name;
  DType dtype;
  std::vector<Index> shape;
  std::function<StoredTensor()> make;
};

// A matrix in blocks is written as its bytes.
StoredTensor as_written(StoredTensor tensor) {
  if (tensor.blocks == nullptr) return tensor;
  tensor.shape[1] = tensor.blocks->bytes_of(tensor.shape[1]);
  tensor.strides[1] = 1;
  return tensor;
}

void add_entries(const std::string& name, const std::function<StoredTensor()>& make,
                 std::vector<Entry>& entries) {
  const StoredTensor tensor = make();
  entries.push_back({tensor.blocks != nullptr ? name + kBlocksEnding + tensor.blocks->name : name,
                     tensor.dtype, as_written(tensor).shape, make});
  if (!tensor.owner) entries.back().make = [kept = tensor] { return kept; };
  if (tensor.dtype != DType::kInt8) return;
  std::vector<float> values(tensor.shape.front());
  for (Index row = 0; row < tensor.shape.front(); ++row) values[row] = tensor.scale_of(row);
  const StoredTensor scales = StoredTensor::of(std::move(values), {tensor.shape.front()});
  entries.push_back({name + kScalesEnding, scales.dtype, scales.shape, [kept = scales] { return kept; }});
}

}  // namespace

void write_whole_file(const Path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

StoredTensor view_of(const float* values, std::vector<Index> shape) {
  std::vector<Index> strides = dense_strides(shape);
  return {DType::kFloat32, std::move(shape), std::move(strides), reinterpret_cast<const char*>(values), {}};
}

void for_dense_bytes(const StoredTensor& tensor, const std::function<void(std::string_view)>& take) {
  constexpr Index kPartElements = 1 << 18;
  const Index size = size_of(tensor.dtype);
  const Index count = count_of(tensor.shape);
  if (tensor.strides == dense_strides(tensor.shape))
    return take({tensor.data, static_cast<size_t>(count * size)});
  std::vector<Index> place(tensor.shape.size());
  Index offset = 0;
  std::string part;
  for (Index first = 0; first < count; first += kPartElements) {
    part.resize(std::min(kPartElements, count - first) * size);
    for (char* next = part.data(); next != part.data() + part.size(); next += size) {
      std::copy_n(tensor.data + offset * size, size, next);
      for (size_t axis = place.size(); axis-- > 0; place[axis] = 0) {
        offset += tensor.strides[axis];
        if (++place[axis] < tensor.shape[axis]) break;
        offset -= place[axis] * tensor.strides[axis];
      }
    }
    take(part);
  }
}

void write_safetensors(const Path& path, const StoredTensors& tensors, const Metadata& metadata) {
  TensorMakers makers;
  for (const auto& entry : tensors) makers[entry.first] = [&entry] { return entry.second; };
  write_safetensors_in_turn(path, makers, metadata);
}

void write_safetensors_in_turn(const Path& path, const TensorMakers& makers, const Metadata& metadata) {
  std::vector<Entry> entries;
  for (const auto& [name, make] : makers) add_entries(name, make, entries);
  // The wider types go first, so that every tensor is aligned.
  std::stable_sort(entries.begin(), entries.end(),
                   [](const Entry& a, const Entry& b) { return size_of(a.dtype) > size_of(b.dtype); });
  nlohmann::json header = nlohmann::json::object();
  if (!metadata.empty()) header["__metadata__"] = metadata;
  Index end = 0;
  for (const Entry& entry : entries) {
    const Index begin = end;
    end += count_of(entry.shape) * size_of(entry.dtype);
    header[entry.name] = {{"dtype", type_name(entry.name, entry.dtype)},
                          {"shape", entry.shape},
                          {"data_offsets", {begin, end}}};
  }
  std::string text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  text.resize(round_up(static_cast<Index>(text.size()), 8), ' ');
  std::string length(8, 0);
  for (size_t i = 0; i < length.size(); ++i) length[i] = static_cast<char>(uint64_t{text.size()} >> (8 * i));

  AtomicFile file(path);
  file.write(length + text);
  for (const Entry& entry : entries) {
    const StoredTensor tensor = as_written(entry.make());
    for_dense_bytes(tensor, [&](std::string_view bytes) { file.write(bytes); });
    if (tensor.file) tensor.file->release_pages();
  }
  file.commit();
}

}  // namespace tolka::formats
