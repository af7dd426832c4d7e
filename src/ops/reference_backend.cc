#include "ops/reference_backend.h"

#include <cstring>

#include "core/host_memory.h"
#include "ops/align.h"
#include "ops/attention.h"
#include "ops/copy_rows.h"
#include "ops/embed.h"
#include "ops/gemm.h"
#include "ops/linear.h"
#include "ops/output.h"
#include "ops/pool.h"
#include "ops/rope.h"
#include "ops/search/logits_processors.h"
#include "ops/search/step.h"
#include "ops/ssru_scan.h"
#include "ops/training/activate.h"
#include "ops/training/add_dropout_norm.h"
#include "ops/training/cross_entropy.h"
#include "ops/training/optimizer.h"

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
    if (!source.biases.empty()) weights.bias = constant(source.read_bias(weights.outputs));
  }
}

void ReferenceBackend::run(const Align& op) {
  reference(op);
}

void ReferenceBackend::run(const Attention& op) {
  reference(op);
}

void ReferenceBackend::run(const BeginStep& op) {
  reference(op);
}

void ReferenceBackend::run(const CopyRows& op) {
  reference(op);
}

void ReferenceBackend::run(const Embed& op) {
  reference(op);
}

void ReferenceBackend::run(const Linear& op) {
  reference(op);
}

void ReferenceBackend::run(const Normalize& op) {
  reference(op);
}

void ReferenceBackend::run(const Pool& op) {
  reference(op);
}

void ReferenceBackend::run(const SsruScan& op) {
  reference(op);
}

void ReferenceBackend::run(const Rope& op) {
  reference(op);
}

void ReferenceBackend::run(const SearchStep& op) {
  reference(op);
}

void ReferenceBackend::run(const ProcessedTopTokens& op) {
  reference(*this, op);
}

void ReferenceBackend::run(const TokenScores& op) {
  reference(op);
}

void ReferenceBackend::run(const TopTokens& op) {
  reference(op);
}

void ReferenceBackend::run(const Activate& op) {
  reference(op);
}

void ReferenceBackend::run(const ActivateBackward& op) {
  reference(op);
}

void ReferenceBackend::run(const AdamStep& op) {
  reference(op);
}

void ReferenceBackend::run(const AlignBackward& op) {
  reference(op);
}

void ReferenceBackend::run(const AttentionBackward& op) {
  reference(op);
}

void ReferenceBackend::run(const CrossEntropy& op) {
  reference(op);
}

void ReferenceBackend::run(const Drop& op) {
  reference(op);
}

void ReferenceBackend::run(const EmbedBackward& op) {
  reference(op);
}

void ReferenceBackend::run(const AddDropoutNorm& op) {
  reference(op);
}

void ReferenceBackend::run(const AddDropoutNormBackward& op) {
  reference(op);
}

void ReferenceBackend::run(const Gemm& op) {
  reference(op);
}

void ReferenceBackend::run(const SsruScanBackward& op) {
  reference(op);
}

void ReferenceBackend::run(const RoundWeights& op) {
  reference(op);
}

void ReferenceBackend::run(const SumSquares& op) {
  reference(op);
}

void add_to(const Tensor& gradient, const std::vector<double>& sums) {
  for (size_t i = 0; gradient && i < sums.size(); ++i) gradient.as<float>()[i] += static_cast<float>(sums[i]);
}

}  // namespace tolka::ops
