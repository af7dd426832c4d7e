#include "ops/search/logits_processors.h"

#include "cpu/backend.h"
#include "cpu/simd/kernels.h"

namespace tolka::cpu {
namespace {

struct OneSimdThread : ops::OneThread {
  static float log_sum_exp(const float* values, int count) {
    const Index whole = count / simd::kMaxLanes * simd::kMaxLanes;
    std::array<float, simd::kMaxLanes> tail{};
    std::fill(std::copy(values + whole, values + count, tail.begin()), tail.end(), -INFINITY);
    const simd::SoftmaxPart first = simd::softmax_part(values, whole);
    const simd::SoftmaxPart last = simd::softmax_part(tail.data(), simd::kMaxLanes);
    const float top = std::max(first.largest, last.largest);
    if (top == -INFINITY) return top;
    return top +
           std::log(first.sum * std::exp(first.largest - top) + last.sum * std::exp(last.largest - top));
  }
};

}  // namespace

void CpuBackend::run(const ops::ProcessedTopTokens& op) {
  std::vector<Tensor> logits;
  logits.reserve(op.members.size());
  for (const ops::ProcessedTopTokens::Member& member : op.members)
    logits.push_back(ops::logits(*this, member.input, member.layer));
  const Index count = logits.front().cols;
  const Tensor room = temporary(Index{2} * pool_.size(), count, DType::kFloat32);
  pool_.run(op.rows.rows, row_grain(count), [&](Index first, Index last, int thread) {
    for (Index row = first; row < last; ++row)
      ops::process_on_host<OneSimdThread>(op, logits, row, room.slice(Index{2} * thread, 2));
  });
}

}  // namespace tolka::cpu
