// The ops that only stream rows.

#include <numeric>

#include "cuda/backend.h"
#include "ops/copy_rows.h"
#include "ops/embed.h"

namespace tolka::cuda {

NormArguments arguments_of(const ops::Norm* norm) {
  if (norm == nullptr) return {};
  return {norm->gain.as<float>(), norm->bias.as<float>(), norm->epsilon, norm->scale,
          norm->kind == ops::NormKind::kLayer ? 1 : 0};
}

void CudaBackend::normalize(const Tensor& input, const ops::Norm& norm, const Tensor& output,
                            const Tensor& wide_output) {
  constexpr Index kRowsPerBlock = 4;
  launcher_.launch(kernels::normalize(output.dtype, input.cols),
                   {ceil_div(input.rows, kRowsPerBlock), kRowsPerBlock * kWarp},
                   NormalizeArguments{rows_of(input), arguments_of(&norm), rows_of(output),
                                      rows_of(wide_output), static_cast<int>(input.rows)});
}

void CudaBackend::run(const ops::Normalize& op) {
  normalize(op.input, *op.norm, op.output, {});
}

void CudaBackend::run(const ops::Embed& op) {
  const ops::Embedding& embedding = *op.embedding;
  const Index threads = std::min<Index>(round_up(op.output.cols, kWarp), op.output.rows <= 256 ? 512 : 128);
  launcher_.launch(kernels::embed(traits_.activation_type), {op.output.rows, threads},
                   EmbedArguments{rows_of(embedding.tokens->matrix), rows_of(embedding.positions),
                                  op.tokens.as<int>(), op.positions.as<int>(), rows_of(op.output),
                                  embedding.scale, static_cast<int>(op.output.cols)});
}

void CudaBackend::run(const ops::CopyRows& op) {
  constexpr Index kThreads = 256;
  Index pack = op.source.cols;
  for (const Tensor* tensor : {&op.source, &op.target}) {
    const auto offset =
        static_cast<Index>(reinterpret_cast<uintptr_t>(tensor->data) % 16) / size_of(tensor->dtype);
    pack = pack_size(tensor->dtype, std::gcd(pack, std::gcd(tensor->stride, offset)));
  }
  launcher_.launch(kernels::copy_rows(op.source.dtype, op.target.dtype, static_cast<int>(pack)),
                   {ceil_div(op.source.rows * op.source.cols / pack, kThreads), kThreads},
                   CopyRowsArguments{rows_of(op.source), rows_of(op.target), op.places.as<int>(),
                                     static_cast<int>(op.source.rows), static_cast<int>(op.source.cols)});
}

}  // namespace tolka::cuda
