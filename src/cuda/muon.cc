#include "ops/training/muon.h"

#include "cuda/backend.h"
#include "cuda/kernels/training_arguments.h"
#include "cuda/training_manifest.h"

namespace tolka::cuda {
namespace {

constexpr Index kThreads = MuonArguments::kThreads;
constexpr Index kBlocks = 2048;  // Of a launch, about.

Index blocks_for(Index size, Index count) {
  return std::min(ceil_div(size, 4 * kThreads), ceil_div(kBlocks, count));
}

}  // namespace

void CudaBackend::run(const ops::Nesterov& op) {
  const Index size = op.gradients.rows;
  launcher_.launch(kernels::muon(traits_.activation_type), {blocks_for(size, 1), kThreads},
                   MuonArguments{MuonPass::kLookAhead, op.gradients.as<float>(), nullptr,
                                 op.momenta.as<float>(), nullptr, nullptr, size, 0, op.gradient_scale});
}

void CudaBackend::run(const ops::Orthogonalize& op) {
  const DType type = traits_.activation_type;
  const Index count = op.count();
  const Tensor parts =
      temporary(count, blocks_for(op.rows * op.cols, count) * kThreads / kWarp, DType::kFloat32);
  const auto stream = [&](MuonPass pass, const Tensor& stack, const Tensor& squares = {}) {
    const Index size = stack.rows / count * stack.cols;
    launcher_.launch(
        kernels::muon(type), {blocks_for(size, count), kThreads, count},
        MuonArguments{pass, op.buffer.as<float>(), op.offsets.as<long long>(), parts.as<float>(), stack.data,
                      squares.data, size, static_cast<unsigned>(stack.cols), op.scale});
  };
  const auto multiply_all = [&](const ops::Gemm& all) {
    const auto one = [&](Index index) {
      ops::Gemm gemm = all;
      for (Tensor* stack : {&gemm.left.stored, &gemm.right.stored, &gemm.output})
        *stack = stack->slice(stack->rows / count * index, stack->rows / count);
      return gemm;
    };
    if (blas_ && blas_->multiply(one(0), all.output.rows / count, static_cast<int>(count))) return;
    for (Index index = 0; index < count; ++index) run(one(index));
  };
  const Tensor stack = temporary(count * op.rows, op.cols, type);
  stream(MuonPass::kMeasure, stack);
  stream(MuonPass::kGather, stack);
  const auto combine = [&](const Tensor& gram, const Tensor& square) {
    stream(MuonPass::kCombine, gram, square);
  };
  stream(MuonPass::kScatter, ops::newton_schulz(*this, stack, count, multiply_all, combine));
}

}  // namespace tolka::cuda
