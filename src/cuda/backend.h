#pragma once

#include <map>

#include "core/arena.h"
#include "cuda/gemm/blas.h"
#include "cuda/gemm/gradient_queue.h"
#include "cuda/open.h"
#include "cuda/runtime/growing_memory.h"
#include "cuda/runtime/launcher.h"
#include "ops/linear.h"
#include "ops/output.h"

namespace tolka::cuda {

// Weights are row-major in the activation type, int8, FP8 or groups, with rows of zeros up to a multiple of
// this.
using ops::kOutputMultiple;
// From this many weights on, reading them costs more than the launch of a kernel.
constexpr Index kLargeMatrix = 3000 << 10;
// With more, the general GEMMs are as fast as the skinny one.
constexpr Index kMaxSkinnyRows = 32;
// For the kernels whose blocks share work; see kernels/split_work.cuh.
constexpr Index kSplitCounters = 4096;

class CudaBackend final : public ops::Backend {
 public:
  CudaBackend(int gpu, const Types& types, const Settings& settings);
  CudaBackend(const CudaBackend&) = delete;
  CudaBackend& operator=(const CudaBackend&) = delete;
  ~CudaBackend() override;

  const Gpu& gpu() const { return gpu_; }

  void attach_thread() override { gpu_.attach_thread(); }
  Memory allocate(Index bytes) override { return gpu_.allocate(bytes); }
  Memory allocate_visible(Index bytes) override { return gpu_.allocate_mapped(bytes); }
  Memory reserve(Index bytes) override { return reserve_addresses(gpu_, bytes); }
  bool commit(const Memory& memory, Index bytes) override { return commit_addresses(gpu_, memory, bytes); }
  Memory lease(Index bytes) override { return arena_.lease(bytes); }
  Index available_bytes() override { return gpu_.free_bytes(); }
  void upload(void* target, const void* source, Index bytes) override { gpu_.upload(target, source, bytes); }
  void download(void* target, const void* source, Index bytes) override {
    finish_gradients();
    gpu_.download(target, source, bytes);
  }
  void clear(void* target, Index bytes) override { gpu_.clear(target, bytes); }
  void load(const std::vector<ops::WeightsSource>& sources) override;

  Index padded_rows(Index rows) const override;
  void run_graph(const GraphKey& key, const std::function<void()>& body) override;
  void clear_graphs() override;
  void prepare(const std::function<void()>& body) override;
  void record_event(int event) override;
  void wait_event(int event) override;

  void run(const ops::Align& op) override;
  void run(const ops::Attention& op) override;
  void run(const ops::BeginStep& op) override;
  void run(const ops::CopyRows& op) override;
  void run(const ops::Embed& op) override;
  void run(const ops::Linear& op) override;
  void run(const ops::Normalize& op) override;
  void run(const ops::AddNormalized& op) override;
  void run(const ops::Pool& op) override;
  void run(const ops::AddPooled& op) override;
  void run(const ops::JoinVectors& op) override;
  void run(const ops::SoftCap& op) override;
  void run(const ops::SsruScan& op) override;
  void run(const ops::Rope& op) override;
  void run(const ops::SearchStep& op) override;
  void run(const ops::ProcessedTopTokens& op) override;
  void run(const ops::TokenScores& op) override;
  void run(const ops::TopTokens& op) override;
  bool try_run(const ops::Rope& rope, const ops::Attention& op) override;

  void run(const ops::Activate& op) override;
  void run(const ops::ActivateBackward& op) override;
  void run(const ops::AdamStep& op) override;
  void run(const ops::AlignBackward& op) override;
  void run(const ops::AttentionBackward& op) override;
  void run(const ops::CrossEntropy& op) override;
  void run(const ops::Dequantize& op) override;
  void run(const ops::Drop& op) override;
  void run(const ops::EmbedBackward& op) override;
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
  void round(const ops::RoundToFloat8& op) override;
  bool try_run(const ops::FusedGemm& op) override;
  void add_gradient(const ops::Gemm& op) override;
  void finish_gradients() override;

 private:
  void load_matrix(const StoredTensor& stored, const ops::Weights& weights, Index first_output);
  void load_blocks(const StoredTensor& stored, const ops::Weights& weights, Index first_output);
  void store_rows(const Tensor& values, const ops::Weights& weights, Index first_output);
  // See Blas::multiply().
  void multiply(const ops::Gemm& op, Index tuned_rows);
  void dequantize_and_multiply(const ops::Gemm& whole, const ops::Weights& weights);
  void normalize(const Tensor& input, const ops::Norm& norm, const Tensor& output, const Tensor& wide_output);
  Index cluster_count() const { return gpu_.card().multiprocessors / 2; }
  void run_gradients(const std::vector<ops::Gemm>& gemms);
  // Adds the sums of its columns to `target`, if there is one, by the next sum_now().
  void sum_later(const Tensor& parts, const Tensor& target);
  void sum_now();
  bool run_small_gemm(const ops::Linear& op);
  bool has_skinny() const;
  Index most_skinny_rows(const ops::Weights& weights) const;
  bool suits_skinny(const ops::Linear& op) const;
  bool run_skinny(const ops::Linear& op);
  bool suits_hopper_linear(const ops::Linear& op) const;
  void run_hopper_linear(const ops::Linear& op, const Tensor& input_scales);
  bool run_float8(const ops::Linear& op);
  // Finishes the op from the parts of its sums. With `input_scales`, the weights' scales are still to come
  // too.
  void run_epilogue(const ops::Linear& op, const Tensor& parts, const Tensor& input_scales);
  // The op, with its input through the prologue and in the activation type.
  ops::Linear without_prologue(const ops::Linear& op);
  void run_hopper_flash(const ops::Attention& op);
  void run_split(const ops::Attention& op, const ops::Rope* rope = nullptr);
  void rank_tokens(const Tensor& input, const ops::OutputLayer& layer, const TopTokensArguments& wanted);
  void rank_part(const Tensor& logits, Index vocabulary, TopTokensArguments wanted, Index first_row);

  DType weight_type_;
  Gpu gpu_;
  Launcher launcher_;
  std::unique_ptr<Blas> blas_;
  Arena arena_;
  Tensor counters_;
  GradientQueue gradients_;
  std::vector<std::pair<Tensor, Tensor>> unsummed_;  // Parts and their target.
  std::array<Owned<Event>, 2> events_;
  std::map<GraphKey, Owned<GraphExec>> graphs_;  // Null for a key that has been met only once.
};

// The one that holds all of its blocks' formats. It has no bits if there are none.
GroupLayout group_layout(const ops::Weights& weights);
// Whether its rows are whole, aligned packs of 16 bytes.
bool is_in_packs(const Tensor& tensor);
NormArguments arguments_of(const ops::Norm* norm);
RopeArguments arguments_of(const ops::Rope& op);
GemmArguments gemm_arguments(const Tensor& input, const Tensor& matrix, const Tensor& bias,
                             const Tensor& residual, const Tensor& output);
// With the norm and the scales.
GemmArguments gemm_arguments(const ops::Linear& op);

}  // namespace tolka::cuda
