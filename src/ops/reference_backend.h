#pragma once

#include "ops/align.h"
#include "ops/attention.h"
#include "ops/copy_rows.h"
#include "ops/embed.h"
#include "ops/estimator.h"
#include "ops/gemm.h"
#include "ops/linear.h"
#include "ops/output.h"
#include "ops/pool.h"
#include "ops/rope.h"
#include "ops/search/logits_processors.h"
#include "ops/search/step.h"
#include "ops/soft_cap.h"
#include "ops/ssru_scan.h"
#include "ops/training/activate.h"
#include "ops/training/add_dropout_norm.h"
#include "ops/training/cross_entropy.h"
#include "ops/training/muon.h"
#include "ops/training/optimizer.h"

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

  void run(const Align& op) override { reference(op); }
  void run(const Attention& op) override { reference(op); }
  void run(const BeginStep& op) override { reference(op); }
  void run(const CopyRows& op) override { reference(op); }
  void run(const Embed& op) override { reference(op); }
  void run(const Linear& op) override { reference(op); }
  void run(const Normalize& op) override { reference(op); }
  void run(const AddNormalized& op) override { reference(op); }
  void run(const Pool& op) override { reference(op); }
  void run(const AddPooled& op) override { reference(op); }
  void run(const JoinVectors& op) override { reference(op); }
  void run(const SoftCap& op) override { reference(op); }
  void run(const SsruScan& op) override { reference(op); }
  void run(const Rope& op) override { reference(op); }
  void run(const SearchStep& op) override { reference(op); }
  void run(const ProcessedTopTokens& op) override { reference(*this, op); }
  void run(const TokenScores& op) override { reference(op); }
  void run(const TopTokens& op) override { reference(op); }

  void run(const Activate& op) override { reference(op); }
  void run(const ActivateBackward& op) override { reference(op); }
  void run(const AdamStep& op) override { reference(op); }
  void run(const AlignBackward& op) override { reference(op); }
  void run(const AttentionBackward& op) override { reference(op); }
  void run(const CrossEntropy& op) override { reference(op); }
  void run(const Dequantize& op) override { reference(op); }
  void run(const Drop& op) override { reference(op); }
  void run(const EmbedBackward& op) override { reference(op); }
  void run(const AddDropoutNorm& op) override { reference(op); }
  void run(const AddDropoutNormBackward& op) override { reference(op); }
  void run(const Gemm& op) override { reference(op); }
  void run(const Nesterov& op) override { reference(op); }
  void run(const Orthogonalize& op) override { reference(op); }
  void run(const RopeBackward& op) override { reference(op); }
  void run(const SoftCapBackward& op) override { reference(op); }
  void run(const SsruScanBackward& op) override { reference(op); }
  void run(const RoundWeights& op) override { reference(op); }
  void run(const SumSquares& op) override { reference(op); }
};

// Adds sums to a float32 gradient, if there is one.
void add_to(const Tensor& gradient, const std::vector<double>& sums);

}  // namespace tolka::ops
