// The gradients of several matrices at once. Each is small and very deep, so alone it would have to be split
// along its depth and summed again; together they have a tile for every multiprocessor.

#include "cuda/kernels/gemm/gemm_ring.cuh"
#include "cuda/kernels/training_arguments.h"

// Calls visit(gemm, row, column) for each of the block's tiles.
template <typename Visit>
__device__ inline void for_each_tile(const WeightGradientsArguments& a, const Visit& visit) {
  int pair = blockIdx.x / 2;
  for (int i = 0; i < a.count; ++i) {
    const WeightGradient& gemm = a.gemms[i];
    const int across = (gemm.cols + Tiles::kColumns - 1) / Tiles::kColumns;
    const int pairs = (gemm.rows + 2 * Tiles::kRows - 1) / (2 * Tiles::kRows) * across;
    for (; pair < pairs; pair += gridDim.x / 2)
      visit(gemm, (pair / across * 2 + blockIdx.x % 2) * Tiles::kRows, pair % across * Tiles::kColumns);
    pair -= pairs;
  }
}

extern "C" __global__ void __cluster_dims__(2, 1, 1) __launch_bounds__(Tiles::kThreads, 1)
    weight_gradients(const __grid_constant__ WeightGradientsArguments a) {
  GemmRing<WeightGradientsArguments::kStages, true, true> ring;
  ring.run(
      [&] {
        for_each_tile(a, [&](const WeightGradient& gemm, int row, int column) {
          ring.fetch(gemm.left, gemm.right, row, column, a.depth);
        });
      },
      [&] {
        const int warp = warp_index();
        for_each_tile(a, [&](const WeightGradient& gemm, int row, int column) {
          Sums sums;
          ring.multiply(sums, warp, (a.depth + kBoxColumns - 1) / kBoxColumns, [](int, unsigned) {});
          add_tile(sums, gemm.output, row, column, gemm.rows, gemm.cols);
        });
      });
}
