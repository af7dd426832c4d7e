#pragma once

#include "core/row_buffers.h"
#include "core/thread_pool.h"
#include "cpu/int8.h"
#include "ops/records.h"
#include "ops/reference_backend.h"

namespace tolka::cpu {

// Threaded SIMD kernels. Each row's result is computed in one fixed order, so it does not depend on the other
// rows or on the threads. Host memory and search, whose plain loops cost nothing, are the reference's.
class CpuBackend : public ops::ReferenceBackend {
 public:
  CpuBackend(DType weight_type, int threads);

  ThreadPool& pool() { return pool_; }
  const Int8Kernels& int8() const { return int8_; }

  Index available_bytes() override;
  Memory lease(Index bytes) override;
  Memory lease_rows(Index rows, Index row_bytes) override;
  void load(const std::vector<ops::WeightsSource>& sources) override;
  std::optional<ops::Weights> gather(const ops::Weights& layer, const std::vector<int>& outputs) override;

  using ReferenceBackend::run;
  void run(const ops::Align& op) override;
  void run(const ops::Attention& op) override;
  void run(const ops::CopyRows& op) override;
  void run(const ops::Embed& op) override;
  void run(const ops::Linear& op) override;
  void run(const ops::Normalize& op) override;
  void run(const ops::AddNormalized& op) override;
  void run(const ops::SoftCap& op) override;
  void run(const ops::SsruScan& op) override;
  void run(const ops::Rope& op) override;
  void run(const ops::ProcessedTopTokens& op) override;
  void run(const ops::TokenScores& op) override;
  void run(const ops::TopTokens& op) override;

  void run(const ops::Activate& op) override;
  void run(const ops::ActivateBackward& op) override;
  void run(const ops::AdamStep& op) override;
  void run(const ops::AlignBackward& op) override;
  void run(const ops::AttentionBackward& op) override;
  void run(const ops::CrossEntropy& op) override;
  void run(const ops::Dequantize& op) override;
  void run(const ops::Drop& op) override;
  void run(const ops::AddDropoutNorm& op) override;
  void run(const ops::AddDropoutNormBackward& op) override;
  void run(const ops::Gemm& op) override;
  void run(const ops::Nesterov& op) override;
  void run(const ops::Orthogonalize& op) override;
  void run(const ops::RopeBackward& op) override;
  void run(const ops::SoftCapBackward& op) override;
  void run(const ops::SsruScanBackward& op) override;
  void run(const ops::RoundWeights& op) override;
  void run(const ops::SumSquares& op) override;

 private:
  void attend_for_training(const ops::Attention& op);
  void load_packed(const std::vector<ops::WeightsSource>& sources, DType type);
  // A copy of a packed matrix, which is made once and kept.
  Tensor plain_rows(const Tensor& packed);

  DType weight_type_;
  Int8Kernels int8_;
  std::vector<std::pair<Tensor, Tensor>> plain_copies_;
  Index mapped_bytes_ = 0;  // Of weights.
  Arena arena_;
  RowBuffers row_buffers_;
  ThreadPool pool_;
};

// How many rows of `cols` values are worth a hand-over to another thread, in a pass that only streams them.
inline Index row_grain(Index cols) {
  return ceil_div(4096, cols);
}

}  // namespace tolka::cpu
