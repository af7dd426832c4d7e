#include "ops/reference_backend.h"

#include <cstring>

#include "core/host_memory.h"

namespace tolka::ops {

ReferenceBackend::ReferenceBackend() {
  traits_.description = "reference loops";
}

Memory ReferenceBackend::allocate(Index bytes) {
  return allocate_host(bytes);
}

Memory ReferenceBackend::allocate_visible(Index bytes) {
  return allocate_host(bytes);
}

Memory ReferenceBackend::lease(Index bytes) {
  return allocate_host(bytes);
}

Index ReferenceBackend::available_bytes() {
  return available_host_bytes();
}

void ReferenceBackend::upload(void* target, const void* source, Index bytes) {
  if (bytes > 0) std::memcpy(target, source, bytes);
}

void ReferenceBackend::download(void* target, const void* source, Index bytes) {
  upload(target, source, bytes);
}

void ReferenceBackend::clear(void* target, Index bytes) {
  std::memset(target, 0, bytes);
}

void ReferenceBackend::load(const std::vector<WeightsSource>& sources) {
  for (const WeightsSource& source : sources) {
    Weights& weights = *source.target;
    weights.outputs = source.outputs();
    weights.inputs = source.inputs();
    weights.matrix = zeros(weights.outputs, weights.inputs, DType::kFloat32);
    for (Index row = 0; row < weights.outputs; ++row) source.read_row(row, weights.matrix.row<float>(row));
    if (!source.biases.empty())
      weights.bias = constant(source.read_bias(round_up(weights.outputs, kOutputMultiple)));
  }
}

void add_to(const Tensor& gradient, const std::vector<double>& sums) {
  for (size_t i = 0; gradient && i < sums.size(); ++i) gradient.as<float>()[i] += static_cast<float>(sums[i]);
}

}  // namespace tolka::ops
