// GEMV and skinny GEMM: a whole linear layer for up to ROWS rows, at the speed at which its weights can be
// read. It needs what barrier.cuh needs, and rows of both factors in whole packs of 16 bytes.
//
// The weights are cut into tiles of COLUMNS outputs, and those into slices of DEPTH inputs. There is a block
// for each multiprocessor, which takes `share` slices in a row. If that is no whole number of tiles, some
// tiles are shared by several blocks (split-K, or stream-K); see split_work.cuh.
//
// Slices pass through a ring of STAGES in shared memory. Eight warps multiply. Two fetch weights, and start
// while the kernel before still runs. Two fetch inputs, unless there is a NORM_WIDTH: then each block
// normalises the whole input for itself, and keeps it.
//
// The weights are the left factor of mma.sync, a strip of 16 for each warp, so 8 rows cost the same as one.
// Warps with the same strip share a slice's depth. The order of a sum's terms is free, so lane 4 g + t takes
// 8 neighbouring inputs of both factors. It ends with the sums of rows 2 t and 2 t + 1 for the outputs g and
// g + 8, or with GATED for output g and its factor. Weights of one byte are expanded in registers, and their
// sums scaled. With BITS they are in groups (groups.cuh), and are scaled as they are expanded.

#include "cuda/kernels/activations.cuh"
#include "cuda/kernels/barrier.cuh"
#include "cuda/kernels/block_norm.cuh"
#include "cuda/kernels/gemm/expand.cuh"
#include "cuda/kernels/split_work.cuh"
#ifdef BITS
#include "cuda/kernels/gemm/groups.cuh"
#endif

using T = Element<TYPE>;
using Weight = Element<WEIGHT_TYPE>;
using Pairs = Pack<unsigned, 4>;
using Sums = Pack<float, 4>[(ROWS + 7) / 8];

constexpr int kStrips = COLUMNS / 16;
constexpr int kDepthWarps = kSkinnyThreads / kWarp / kStrips;
constexpr int kRowGroups = (ROWS + 7) / 8;
constexpr int kTileOutputs = GATED ? COLUMNS / 2 : COLUMNS;
static_assert(DEPTH % (32 * kDepthWarps) == 0, "");

// kLines rows of a factor, DEPTH deep, in shared memory. They are swizzled so that no read meets a bank
// twice.
template <typename Value, int kLines>
struct Slice {
  static constexpr int kPack = 16 / sizeof(Value);
  static constexpr int kChunks = DEPTH / kPack;  // Of a line.
  static_assert(kChunks % 8 == 0, "");

  Pack<Value, kPack> chunks[kLines * kChunks];

  __device__ static unsigned offset(unsigned line, unsigned column) {
    return line * DEPTH + (column ^ line % (kPack / 4) * 32);
  }
  __device__ Value* at(int line, int column) { return chunks[0].at + offset(line, column); }
};

// A thread's part of the copies into a Slice.
template <typename Value, int kLines>
class Fetcher {
  using Target = Slice<Value, kLines>;
  using Chunk = Pack<Value, Target::kPack>;
  static constexpr int kLineThreads = Target::kChunks < kSkinnyFetchers ? Target::kChunks : kSkinnyFetchers;
  static constexpr int kStep = kSkinnyFetchers / kLineThreads;  // Between its lines.
  static constexpr int kCount = (kLines + kStep - 1) / kStep;

 public:
  // row(line) is that line's row of the factor.
  template <typename Row>
  __device__ Fetcher(const Rows& factor, const Row& row) : factor_(static_cast<const Chunk*>(factor.data)) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) starts_[i] = row(line(i)) * (factor.stride / Target::kPack);
  }

  // Starts to copy the columns from `first` on. Those from `depth` on become zeros. It gives no hint to evict
  // them first, since the assembler of CUDA 13.0 makes illegal instructions of some such copies.
  __device__ void fetch(Target& target, int first, int depth) const {
#pragma unroll
    for (int chunk = 0; chunk < Target::kChunks; chunk += kLineThreads) {
      const int column = (chunk + threadIdx.x % kLineThreads) * Target::kPack;
      const bool inside = first + column < depth;
      const unsigned offset = inside ? (first + column) / Target::kPack : 0;
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        if (kLines % kStep != 0 && line(i) >= kLines) break;
        start_copy<16>(shared_address(&target) + Target::offset(line(i), column) * sizeof(Value),
                       factor_ + (starts_[i] + offset), inside);
      }
    }
  }

 private:
  __device__ static unsigned line(int i) {
    return i * kStep + threadIdx.x % kSkinnyFetchers / kLineThreads;
  }

  const Chunk* factor_;
  unsigned starts_[kCount];  // In chunks, since pointers would take twice the registers.
};

#ifdef BITS
static_assert(DEPTH % kUnitInputs == 0 && DEPTH % (kRunInputs * kDepthWarps) == 0, "");
struct alignas(16) WeightSlice {
  char lines[COLUMNS][layout().line_bytes(DEPTH)];
};
#else
using WeightSlice = Slice<Weight, COLUMNS>;
#endif

// The host counts these bytes too, in SkinnyShape::shared_bytes(). It leaves out sums that no warp writes.
struct Shared {
  WeightSlice weights[STAGES];
  Slice<T, ROWS> inputs[NORM_WIDTH > 0 ? (NORM_WIDTH + DEPTH - 1) / DEPTH : STAGES];
  Pack<float, 4> warp_sums[kDepthWarps > 1 ? kDepthWarps - 1 : 1][kStrips][kRowGroups][kWarp];
};

// A thread's place in the ring.
class Cursor {
 public:
  __device__ Cursor() {
    __shared__ unsigned long long barriers[2 * STAGES];
    barriers_ = shared_address(barriers);
  }

  __device__ void start_barriers() const {
    if (threadIdx.x < 2 * STAGES) {
      const int arrivals =
          threadIdx.x % 2 == 1 ? kSkinnyThreads / kWarp : (NORM_WIDTH > 0 ? 1 : 2) * kSkinnyFetchers;
      Barrier{barriers_ + 8 * threadIdx.x}.start(arrivals);
    }
    __syncthreads();
  }

  // Each of these waits for the next stage, and calls visit(its number).
  template <typename Visit>
  __device__ void fill(const Visit& visit) {
    emptied().wait(parity_ ^ 1);
    visit(stage_);
    filled().arrive_after_copies();
    advance();
  }
  template <typename Visit>
  __device__ void use(const Visit& visit) {
    filled().wait(parity_);
    visit(stage_);
    __syncwarp();
    if (threadIdx.x % kWarp == 0) emptied().arrive();
    advance();
  }

 private:
  __device__ Barrier filled() const { return {barriers_ + 16 * stage_}; }
  __device__ Barrier emptied() const { return {barriers_ + 16 * stage_ + 8}; }

  __device__ void advance() {
    if (++stage_ < STAGES) return;
    stage_ = 0;
    parity_ ^= 1;
  }

  unsigned barriers_;
  int stage_ = 0;
  int parity_ = 0;
};

// A block's run of slices, counted through all tiles.
struct Share {
  int slices;  // Of a tile.
  int begin;
  int end;

  __device__ explicit Share(const SkinnyGemmArguments& s)
      : slices((s.gemm.inputs + DEPTH - 1) / DEPTH),
        begin(blockIdx.x * s.share),
        end(min(begin + s.share, (s.gemm.outputs + kTileOutputs - 1) / kTileOutputs * slices)) {}

  // Calls visit(tile, its first slice in this share, the end of those).
  template <typename Visit>
  __device__ void for_each_tile(const Visit& visit) const {
    for (int tile = begin / slices; tile * slices < end; ++tile)
      visit(tile, max(begin - tile * slices, 0), min(end - tile * slices, slices));
  }
};

__device__ inline Pairs load_pairs(const T* source) {
  return load_pack<4>(reinterpret_cast<const unsigned*>(source));
}

template <typename Byte>
__device__ inline Pairs load_pairs(const Byte* source) {
  const Pack<unsigned, 2> words = load_pack<2>(reinterpret_cast<const unsigned*>(source));
  Pairs pairs;
#pragma unroll
  for (int i = 0; i < 4; ++i) pairs.at[i] = expand_pair(words.at[i / 2], i % 2 * 2);
  return pairs;
}

// The output to which a line of a tile belongs.
__device__ inline int output_of(int tile, int line) {
  return tile * kTileOutputs + (GATED ? line / 16 * 8 + line % 8 : line);
}

__device__ inline int weight_row(const GemmArguments& a, int tile, int line) {
  return min(output_of(tile, line), a.outputs - 1) + (GATED ? line / 8 % 2 * a.outputs : 0);
}

// What turns a lane's sums into outputs. It is read while they are under way.
class Epilogue {
 public:
  // `line` is the first of the lane's two.
  __device__ Epilogue(const GemmArguments& a, int tile, int line) : a_(a), column_(output_of(tile, line)) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      biases_[i] = a.bias != nullptr ? a.bias[weight_row(a, tile, line + 8 * i)] : 0;
      scales_[i] = is_scaled(WEIGHT_TYPE) ? kExpansionScale * a.scales[weight_row(a, tile, line + 8 * i)] : 1;
    }
    if (kHoldsResiduals) read_residuals();
  }

  __device__ void store(const Sums& sums) {
    if (!kHoldsResiduals) read_residuals();
    const auto biased = [&](int i) {
      return sums[i / 4].at[i % 4] * scales_[i / 2 % 2] + biases_[i / 2 % 2];
    };
#pragma unroll
    for (int i = 0; i < 4 * kRowGroups; ++i) {
      if ((GATED && i % 4 >= 2) || !inside(i)) continue;
      const float value = activated<ACTIVATION>(biased(i)) * (GATED ? biased(i | 2) : 1) + residuals_[i];
      narrow(value, row_of<Element<OUTPUT_TYPE>>(a_.output, row(i))[column(i)]);
    }
  }

 private:
  static constexpr bool kHoldsResiduals = ROWS <= 32;  // More would spill.

  __device__ void read_residuals() {
#pragma unroll
    for (int i = 0; i < 4 * kRowGroups; ++i) {
      const bool adds = OUTPUT_TYPE == kFloat32 && a_.residual.data != nullptr && inside(i);
      residuals_[i] = adds ? row_of<float>(a_.residual, row(i))[column(i)] : 0;
    }
  }

  __device__ static int row(int i) {
    return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
  }
  __device__ int column(int i) const {
    return column_ + i / 2 % 2 * 8;
  }
  __device__ bool inside(int i) const {
    return row(i) < a_.rows && column(i) < a_.outputs;
  }

  const GemmArguments& a_;
  int column_;
  float biases_[2];
  float scales_[2];
  float residuals_[4 * kRowGroups];
};

__device__ inline void add(Pack<float, 4>& sums, const Pack<float, 4>& more) {
#pragma unroll
  for (int i = 0; i < 4; ++i) sums.at[i] += more.at[i];
}

// For a warp, whose tile the blocks from `first` to `last` share. True if `sums` are then those of them all.
__device__ inline bool merge_blocks(const SkinnyGemmArguments& s, Sums& sums, int strip, int first,
                                    int last) {
  // A block can have two partial tiles: one that it ends or continues, and one that it begins.
  const auto place = [&](int block, int group) {
    const int part = 2 * block + (block == first ? 1 : 0);
    return s.partials + (((part * kStrips + strip) * kRowGroups + group) * kWarp + threadIdx.x % kWarp) * 4;
  };
#pragma unroll
  for (int group = 0; group < kRowGroups; ++group) store_pack(sums[group], place(blockIdx.x, group));
  __syncwarp();
  const bool is_last =
      threadIdx.x % kWarp == 0 && arrives_last(s.counters + first * kStrips + strip, last - first + 1);
  __syncwarp();
  if (!__any_sync(kAllLanes, is_last)) return false;
  constexpr int kInFlight = kRowGroups > 4 ? 1 : kRowGroups > 2 ? 2 : 4;
#pragma unroll
  for (auto& group : sums) group = {};
  for (int block = first; block <= last; block += kInFlight) {
    Sums parts[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight * kRowGroups; ++i)
      parts[i / kRowGroups][i % kRowGroups] =
          load_partial(place(min(block + i / kRowGroups, last), i % kRowGroups));
#pragma unroll
    for (int i = 0; i < kInFlight * kRowGroups; ++i) {
      if (block + i / kRowGroups <= last) add(sums[i % kRowGroups], parts[i / kRowGroups][i % kRowGroups]);
    }
  }
  return true;
}

// Into the first warp of each strip.
__device__ inline void merge_warps(Shared& shared, Sums& sums, int warp) {
  const int lane = threadIdx.x % kWarp;
  sync_first_threads<kSkinnyThreads>();  // The last tile's sums have been read.
#pragma unroll
  for (int group = 0; group < kRowGroups; ++group) {
    if (warp >= kStrips) shared.warp_sums[warp / kStrips - 1][warp % kStrips][group][lane] = sums[group];
  }
  sync_first_threads<kSkinnyThreads>();
  if (warp >= kStrips) return;
#pragma unroll
  for (int i = 0; i < (kDepthWarps - 1) * kRowGroups; ++i)
    add(sums[i % kRowGroups], shared.warp_sums[i / kRowGroups][warp][i % kRowGroups][lane]);
}

// Adds a lane's 8 inputs from `column` on, times the weights of its two lines. With one group of rows, each
// product would wait for the one before, so half of them go to `more`.
__device__ inline void multiply_step(Sums& sums, Pack<float, 4>& more, const Pairs& upper, const Pairs& lower,
                                     Slice<T, ROWS>& inputs, int column) {
#pragma unroll
  for (int group = 0; group < kRowGroups; ++group) {
    const Pairs right = load_pairs(inputs.at((8 * group + threadIdx.x % kWarp / 4) % ROWS, column));
#pragma unroll
    for (int k = 0; k < 4; k += 2) {
      multiply_add(kRowGroups == 1 && k > 0 ? more.at : sums[group].at,
                   {upper.at[k], lower.at[k], upper.at[k + 1], lower.at[k + 1]}, right.at[k],
                   right.at[k + 1]);
    }
  }
}

__device__ inline void multiply(Sums& sums, WeightSlice& weights, Slice<T, ROWS>& inputs, int warp) {
  const int line = warp % kStrips * 16 + threadIdx.x % kWarp / 4;
  const int t = threadIdx.x % 4;
  Pack<float, 4> more = {};
#ifdef BITS
#pragma unroll
  for (int first = 0; first < DEPTH / kRunInputs; first += kDepthWarps) {
    const int run = first + warp / kStrips;
    const Run upper(weights.lines[line], run, t);
    const Run lower(weights.lines[line + 8], run, t);
#pragma unroll
    for (int step = 0; step < 4; ++step)
      multiply_step(sums, more, upper.expand(step), lower.expand(step), inputs,
                    run * kRunInputs + step * 32 + t * 8);
  }
#else
#pragma unroll
  for (int step = 0; step < DEPTH; step += 32 * kDepthWarps) {
    const int column = step + warp / kStrips * 32 + t * 8;
    multiply_step(sums, more, load_pairs(weights.at(line, column)), load_pairs(weights.at(line + 8, column)),
                  inputs, column);
  }
#endif
  if (kRowGroups == 1) add(sums[0], more);
}

#ifdef BITS
// Sixteen threads copy a line.
__device__ inline void fetch_weights(const GemmArguments& a, const Share& share, Shared& shared) {
  constexpr int kBytes = layout().row_bytes(DEPTH);
  constexpr int kStep = kSkinnyFetchers / 16;
  const int first_line = threadIdx.x % kSkinnyFetchers / 16;
  Cursor cursor;
  share.for_each_tile([&](int tile, int first, int end) {
    const char* sources[COLUMNS / kStep];
#pragma unroll
    for (int i = 0; i < COLUMNS / kStep; ++i)
      sources[i] = row_of<char>(a.weights, weight_row(a, tile, first_line + i * kStep));
#pragma unroll 1
    for (int slice = first; slice < end; ++slice) {
      cursor.fill([&](int stage) {
        const unsigned target = shared_address(shared.weights[stage].lines[first_line]);
#pragma unroll
        for (int start = 0; start < kBytes; start += 256) {
          const int byte = start + threadIdx.x % 16 * 16;
          if (byte >= kBytes) break;
          const bool inside = slice * kBytes + byte < a.weights.stride;
          const unsigned offset = inside ? slice * kBytes + byte : 0;
#pragma unroll
          for (int i = 0; i < COLUMNS / kStep; ++i)
            start_copy<16>(target + i * kStep * sizeof shared.weights[0].lines[0] + byte, sources[i] + offset,
                           inside);
        }
      });
    }
  });
  finish_copies();
}
#else
__device__ inline void fetch_weights(const GemmArguments& a, const Share& share, Shared& shared) {
  Cursor cursor;
  share.for_each_tile([&](int tile, int first, int end) {
    const Fetcher<Weight, COLUMNS> fetcher(a.weights, [&](int line) { return weight_row(a, tile, line); });
#pragma unroll 1
    for (int slice = first; slice < end; ++slice)
      cursor.fill([&](int stage) { fetcher.fetch(shared.weights[stage], slice * DEPTH, a.inputs); });
  });
  finish_copies();
}
#endif

__device__ inline void fetch_inputs(const GemmArguments& a, const Share& share, Shared& shared) {
  Cursor cursor;
  const Fetcher<T, ROWS> fetcher(a.input, [&](int line) { return min(line, a.rows - 1); });
  await_inputs();
  share.for_each_tile([&](int, int first, int end) {
#pragma unroll 1
    for (int slice = first; slice < end; ++slice)
      cursor.fill([&](int stage) { fetcher.fetch(shared.inputs[stage], slice * DEPTH, a.inputs); });
  });
  finish_copies();
}

// For the warps that multiply.
__device__ inline void await_and_normalize(const GemmArguments& a, Shared& shared) {
#if NORM_WIDTH > 0
  const BlockNorm<NORM_WIDTH, kSkinnyThreads, ROWS> norm(a.norm);
  for (int i = threadIdx.x; NORM_WIDTH % DEPTH != 0 && i < ROWS * DEPTH; i += kSkinnyThreads) {
    if (i % DEPTH >= NORM_WIDTH % DEPTH) *shared.inputs[NORM_WIDTH / DEPTH].at(i / DEPTH, i % DEPTH) = {};
  }
  await_inputs();
  norm.run(a.input, a.rows, [&](int row, int column, const Pack<float, 4>& values) {
    store_pack(convert<T>(values), shared.inputs[column / DEPTH].at(row, column % DEPTH));
    if (blockIdx.x == 0 && a.normalized.data != nullptr)
      store_pack(values, row_of<float>(a.normalized, row) + column);
  });
  sync_first_threads<kSkinnyThreads>();
#else
  await_inputs();
#endif
}

extern "C" __global__ void __launch_bounds__(kSkinnyThreads + 2 * kSkinnyFetchers, 1)
    skinny_gemm(SkinnyGemmArguments s) {
  extern __shared__ __align__(128) char memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  const GemmArguments& a = s.gemm;
  const int warp = warp_index();
  const Share share(s);
  Cursor cursor;
  cursor.start_barriers();
  if (warp >= kSkinnyThreads / kWarp) {
    if (warp < (kSkinnyThreads + kSkinnyFetchers) / kWarp) return fetch_weights(a, share, shared);
    if (NORM_WIDTH == 0) fetch_inputs(a, share, shared);
    return;
  }

  await_and_normalize(a, shared);
  share.for_each_tile([&](int tile, int first, int end) {
    Epilogue epilogue(a, tile, warp % kStrips * 16 + threadIdx.x % kWarp / 4);
    Sums sums = {};
#pragma unroll 1
    for (int slice = first; slice < end; ++slice) {
      cursor.use([&](int stage) {
        multiply(sums, shared.weights[stage], shared.inputs[NORM_WIDTH > 0 ? slice : stage], warp);
      });
    }
    if (kDepthWarps > 1) merge_warps(shared, sums, warp);
    if (warp >= kStrips) return;
    const int first_block = tile * share.slices / s.share;
    const int last_block = ((tile + 1) * share.slices - 1) / s.share;
    if (first_block == last_block || merge_blocks(s, sums, warp, first_block, last_block))
      epilogue.store(sums);
  });
}
