// Which linear layers kernels/gemm/skinny_gemm.cu takes, and how it divides them. The constants were chosen
// with bench/gpu_layer_speed.cc on an H200.

#include "cuda/backend.h"

namespace tolka::cuda {
namespace {

constexpr Index kMaxRows = 64;  // Of one launch.

constexpr Index kEnoughOccupancy = 70;  // So much of a GPU can read as fast as all of it.

// How much of the GPU is busy if blocks take whole tiles, in percent.
Index occupancy(Index tiles, Index multiprocessors) {
  return 100 * tiles / round_up(tiles, multiprocessors);
}

// Narrow tiles spread evenly over the GPU. But each one reads all the inputs, and ends with a merging of
// warps.
int tile_columns(int rows, const Tensor& matrix, Index multiprocessors) {
  constexpr Index kTileBytes = 128 << 10;
  int columns = std::max(rows, 16);
  const auto occupancy_with = [&](int width) {
    return occupancy(ceil_div(matrix.rows, width), multiprocessors);
  };
  for (; columns < 128; columns *= 2) {
    const bool inputs_weigh = columns < 4 * rows;
    if (!inputs_weigh && columns * matrix.cols * size_of(matrix.dtype) >= kTileBytes) break;
    const Index now = occupancy_with(columns);
    if (occupancy_with(2 * columns) <
        (inputs_weigh && now >= kEnoughOccupancy ? std::min<Index>(now, 90) : 90))
      break;
  }
  return columns;
}

// The slices that each block takes. Merging a tile's parts costs some 3 microseconds.
Index share_of(Index tiles, Index slices, Index multiprocessors) {
  if (occupancy(tiles, multiprocessors) >= kEnoughOccupancy) return ceil_div(tiles, multiprocessors) * slices;
  const Index even = ceil_div(tiles * slices, multiprocessors);
  for (Index share = even; 10 * share <= 11 * even; ++share) {
    if (slices % share == 0) return share;
  }
  return even;
}

}  // namespace

SkinnyShape SkinnyShape::of(Index rows, const Tensor& matrix, bool normed, Tier tier, Index multiprocessors,
                            const GroupLayout& groups) {
  constexpr int kSliceBytes = 32 << 10;
  const int room = (tier == Tier::kHopper ? 170 : 95) << 10;
  const auto weight_bytes = static_cast<int>(size_of(matrix.dtype));
  SkinnyShape shape{};
  shape.rows = rows == 1 ? 1 : 4;
  while (shape.rows < rows) shape.rows *= 2;
  shape.columns = tile_columns(shape.rows, matrix, multiprocessors);
  // A warp takes a whole run of groups, so narrow tiles are deep, and their inputs need much room.
  if (groups.bits > 0) shape.columns = std::min(std::max(shape.columns, 4 * shape.rows), 64);
  shape.groups = groups;
  shape.norm_width = normed ? static_cast<int>(matrix.cols) : 0;
  shape.stages = 3;
  shape.depth = kSliceBytes / shape.columns / weight_bytes;
  const int least_depth = groups.bits > 0 ? kRunInputs * shape.depth_warps()
                                          : std::max(128 / weight_bytes, 32 * shape.depth_warps());
  while (shape.depth > least_depth &&
         (shape.depth > matrix.cols / 2 || shape.shared_bytes(weight_bytes) > room))
    shape.depth /= 2;
  shape.stages = 16;
  while (shape.shared_bytes(weight_bytes) > room) --shape.stages;
  return shape;
}

bool CudaBackend::has_skinny() const {
  return launcher_.tier() >= Tier::kAmpere && launcher_.release() >= release_of(11, 1) &&
         traits_.activation_type != DType::kFloat32;
}

// More where the general GEMMs must first expand the weights, and fewer where they multiply a wide layer in
// FP8.
Index CudaBackend::most_skinny_rows(const ops::Weights& weights) const {
  if (weights.format.is_quantized() && launcher_.tier() != Tier::kHopper) return 2 * kMaxRows;
  const bool is_wide = std::min(weights.inputs, weights.outputs) > 4096;
  return weights.matrix.dtype == DType::kFloat8 && is_wide ? kMaxSkinnyRows / 2 : kMaxSkinnyRows;
}

// Whether the kernel should take the op, once its input is normalised and in the activation type.
bool CudaBackend::suits_skinny(const ops::Linear& op) const {
  const Tensor& matrix = op.weights->matrix;
  if (!op.weights->blocks.empty()) return op.input.rows <= kMaxRows && is_in_packs(op.input);
  return has_skinny() && is_in_packs(matrix) && is_in_packs(op.input) &&
         matrix.rows * matrix.cols >= kLargeMatrix && op.input.rows <= most_skinny_rows(*op.weights);
}

bool CudaBackend::run_skinny(const ops::Linear& op) {
  const DType type = traits_.activation_type;
  const bool normed = op.prologue.norm != nullptr;
  // A block holds the whole input in registers to normalise it.
  const bool holds_input = op.input.rows <= 4 && op.input.cols <= (op.input.rows == 1 ? 8192 : 4096);
  if (!suits_skinny(op) || (normed ? !holds_input : op.input.dtype != type)) return false;

  const GroupLayout groups = group_layout(*op.weights);
  Tensor matrix = op.weights->matrix;
  matrix.cols = op.weights->inputs;
  const Index most_rows = groups.bits > 0 ? kMaxSkinnyRows : kMaxRows;
  const Index multiprocessors = gpu_.card().multiprocessors;
  for (Index first = 0; first < op.input.rows; first += most_rows) {
    const Index rows = std::min(most_rows, op.input.rows - first);
    ops::Linear part = op;
    for (Tensor* tensor : {&part.input, &part.epilogue.residual, &part.output}) {
      if (*tensor) *tensor = tensor->slice(first, rows);
    }
    const SkinnyShape shape =
        SkinnyShape::of(rows, matrix, normed, launcher_.tier(), multiprocessors, groups);
    const Index tiles = ceil_div(op.output.cols * (op.epilogue.gated ? 2 : 1), Index{shape.columns});
    const Index slices = ceil_div(op.input.cols, Index{shape.depth});
    const Index share = share_of(tiles, slices, multiprocessors);
    const Index blocks = ceil_div(tiles * slices, share);
    const Tensor partials = temporary(2 * blocks, round_up(shape.rows, 8) * shape.columns, DType::kFloat32);
    launcher_.launch(kernels::skinny_gemm(type, groups.bits > 0 ? type : matrix.dtype, op.output.dtype, shape,
                                          op.epilogue.activation, op.epilogue.gated),
                     {blocks, kSkinnyThreads + 2 * kSkinnyFetchers},
                     SkinnyGemmArguments{gemm_arguments(part), partials.as<float>(), counters_.as<unsigned>(),
                                         static_cast<int>(share)});
  }
  return true;
}

}  // namespace tolka::cuda
