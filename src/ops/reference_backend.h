#pragma once

#include "ops/backend.h"

namespace tolka::ops {

// Runs each op's plain loop, in host memory, on float32 tensors with sums in double. It is the specification
// that the fast back ends are tested against.
class ReferenceBackend : public Backend {
 public:
  ReferenceBackend();

  Memory allocate(Index bytes) override;
  Memory allocate_visible(Index bytes) override;
  Memory lease(Index bytes) override;
  Index available_bytes() override;
  void upload(void* target, const void* source, Index bytes) override;
  void download(void* target, const void* source, Index bytes) override;
  void clear(void* target, Index bytes) override;
  void load(const std::vector<WeightsSource>& sources) override;

  void run(const Align& op) override;
  void run(const Attention& op) override;
  void run(const BeginStep& op) override;
  void run(const CopyRows& op) override;
  void run(const Embed& op) override;
  void run(const Linear& op) override;
  void run(const Normalize& op) override;
  void run(const Pool& op) override;
  void run(const SsruScan& op) override;
  void run(const Rope& op) override;
  void run(const SearchStep& op) override;
  void run(const ProcessedTopTokens& op) override;
  void run(const TokenScores& op) override;
  void run(const TopTokens& op) override;

  void run(const Activate& op) override;
  void run(const ActivateBackward& op) override;
  void run(const AdamStep& op) override;
  void run(const AlignBackward& op) override;
  void run(const AttentionBackward& op) override;
  void run(const CrossEntropy& op) override;
  void run(const Drop& op) override;
  void run(const EmbedBackward& op) override;
  void run(const AddDropoutNorm& op) override;
  void run(const AddDropoutNormBackward& op) override;
  void run(const Gemm& op) override;
  void run(const SsruScanBackward& op) override;
  void run(const RoundWeights& op) override;
  void run(const SumSquares& op) override;
};

// Adds sums to a float32 gradient, if there is one.
void add_to(const Tensor& gradient, const std::vector<double>& sums);

}  // namespace tolka::ops
