#include "formats/marian/optimizer_file.h"

namespace tolka::formats::marian {
namespace {

constexpr Index kMultiple = 64;  // Of the values that each tensor takes.

// The model's tensors, with the values of one vector.
std::optional<TensorFile> cut_up(const TensorFile& optimizer, const char* name, TensorFile model) {
  const auto found = optimizer.tensors.find(name);
  if (found == optimizer.tensors.end()) return std::nullopt;
  const StoredTensor& flat = found->second;
  if (flat.dtype != DType::kFloat32 || flat.shape.size() != 2 || flat.shape[0] != 1) return std::nullopt;
  Index offset = 0;
  for (auto& entry : model.tensors) {
    const std::vector<Index> shape = entry.second.shape;
    if (shape.size() != 2 || shape[0] * shape[1] > flat.shape[1] - offset) return std::nullopt;
    entry.second = {flat.dtype, shape,     {shape[1], 1}, flat.data + offset * size_of(flat.dtype),
                    flat.file,  flat.owner};
    offset += round_up(shape[0] * shape[1], kMultiple);
  }
  return model;
}

}  // namespace

std::optional<OptimizerVectors> read_optimizer(const TensorFile& optimizer, const TensorFile& model,
                                               const Options& outer) {
  const std::optional<TensorFile> weights = cut_up(optimizer, "master_parameters", model);
  const std::optional<TensorFile> first = cut_up(optimizer, "adam_mt", model);
  const std::optional<TensorFile> second = cut_up(optimizer, "adam_vt", model);
  if (!weights || !first || !second) return std::nullopt;
  // The file has no names, so only its agreeing with the model shows that it is read rightly.
  const TensorFile saved = cut_up(optimizer, "exp_smoothing", model).value_or(*weights);
  for (const auto& [name, tensor] : model.tensors) {
    if (saved.tensors.at(name).read_all() != tensor.read_all()) return std::nullopt;
  }
  const auto parameters = [&](const TensorFile& file) { return read_architecture(file, outer).parameters; };
  return OptimizerVectors{parameters(*weights), parameters(*first), parameters(*second)};
}

}  // namespace tolka::formats::marian
