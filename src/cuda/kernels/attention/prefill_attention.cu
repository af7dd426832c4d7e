// Flash attention's forward pass on Hopper, for heads of 64 and 128, over packed rows or the paged KV cache.
//
// A block takes 128 queries of one head. One group of four warps gathers tiles of 128 keys, and of their
// values, into a ring in shared memory. Two groups multiply, 64 queries each, and take turns at the tensor
// cores: while one multiplies its next keys and its last values, the other works on its softmax. See
// flash.cuh.

#include "cuda/kernels/attention/find_span.cuh"
#include "cuda/kernels/attention/flash_softmax.cuh"
#include "cuda/kernels/barrier.cuh"

constexpr int kGroupThreads = 4 * kWarp;
static_assert(WARPGROUPS && WARPS == 8 && kThreads + kGroupThreads == kPrefillThreads, "");
// Eight threads fetch a row, so each has a part of every 16th.
constexpr int kFetchedRows = STEP / 16;

// Each thread keeps its own place in it. Keys lie in the even stages, and values in the odd ones.
class Ring {
 public:
  __device__ Ring() {
    extern __shared__ char memory[];
    base_ = (shared_address(memory) + 1023) & ~1023U;
    if (threadIdx.x < kPrefillStages) {
      filled(threadIdx.x).start(kGroupThreads);
      emptied(threadIdx.x).start(WARPS);
    }
    __syncthreads();
  }

  // For the group that fetches: one head of these rows of `kv`, or zeros unless `inside`.
  __device__ void fill(int count, const Rows& kv, const unsigned (&rows)[kFetchedRows], int head,
                       bool inside) const {
    const int stage = count % kPrefillStages;
    const auto* corner =
        reinterpret_cast<const char*>(row_of<T>(kv, 0) + head * HEAD_SIZE + threadIdx.x % 8 * 8);
    const unsigned row_bytes = kv.stride * sizeof(T);
    const unsigned target = tile(stage).chunk(threadIdx.x % kGroupThreads / 8, threadIdx.x % 8);
    emptied(stage).wait(count / kPrefillStages % 2 ^ 1);
#pragma unroll
    for (int i = 0; i < kFetchedRows; ++i) {
      const char* source = corner + static_cast<unsigned long long>(rows[i]) * row_bytes;
#pragma unroll
      for (int panel = 0; panel < HEAD_SIZE / 64; ++panel)
        start_copy<16>(target + swizzled<STEP>(16 * i, 8 * panel), source + 128 * panel, inside);
    }
    filled(stage).arrive_after_copies();
  }

  __device__ Tile await(int count) const {
    filled(count % kPrefillStages).wait(count / kPrefillStages % 2);
    return tile(count % kPrefillStages);
  }
  __device__ void release(int count) const {
    if (threadIdx.x % kWarp == 0) emptied(count % kPrefillStages).arrive();
  }

 private:
  __device__ Tile tile(int stage) const {
    return {base_ + stage * kTileBytes};
  }
  __device__ Barrier filled(int stage) const {
    return {tile(kPrefillStages).address + 8 * stage};
  }
  __device__ Barrier emptied(int stage) const {
    return filled(kPrefillStages + stage);
  }

  unsigned base_;
};

// The two groups' turns at the tensor cores.
struct Turns {
  int group;

  // It also lets wgmma see the tiles that have been awaited.
  __device__ void take() const {
    asm volatile("fence.proxy.async.shared::cta; bar.sync %0, %1;" ::"r"(1 + group), "n"(kThreads)
                 : "memory");
  }
  __device__ void pass() const {
    asm volatile("bar.arrive %0, %1;" ::"r"(2 - group), "n"(kThreads) : "memory");
  }
};

extern "C" __global__ void __launch_bounds__(kPrefillThreads, 1)
    prefill_attention(PackedAttentionArguments a) {
  const AttentionArguments& f = a.forward;
  const Ring ring;
  await_inputs();
  const int head = blockIdx.x % HEADS;
  const auto blocks_of = [&](int span) { return (f.spans[span].queries + kBlockRows - 1) / kBlockRows; };
  const Found found = find_span(f.span_count, blockIdx.x / HEADS, blocks_of);
  if (found.span < 0) return;
  const ops::AttentionSpan span = f.spans[found.span];
  // The last queries see the most keys, so they start first.
  const int top = (blocks_of(found.span) - 1 - found.piece) * kBlockRows;
  const Sight sight = Sight::of_queries(f, span);
  const int begin = sight.first(top);
  const int end = sight.end(min(top + kBlockRows, span.queries) - 1);
  const int tiles = __shfl_sync(kAllLanes, max((end - begin + STEP - 1) / STEP, 1), 0);
  const int warp = warp_index();

  if (warp >= WARPS) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    // The last key stands in for those beyond it, which are masked.
    const auto find_rows = [&](int tile, unsigned(&rows)[kFetchedRows]) {
      const int first = begin + tile * STEP + threadIdx.x % kGroupThreads / 8;
#pragma unroll
      for (int i = 0; i < kFetchedRows; ++i) {
        const int place = span.first_key + min(first + 16 * i, end - 1);
        rows[i] = end <= begin ? 0 : PAGED ? f.slots[place] : place;
      }
    };
    for (int tile = 0; tile < tiles; ++tile) {
      unsigned rows[kFetchedRows];
      find_rows(tile, rows);
      ring.fill(2 * tile, f.kv, rows, head / kGroup, end > begin);
      ring.fill(2 * tile + 1, f.kv, rows, KV_HEADS + head / kGroup, end > begin);
    }
    finish_copies();
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    const int row = top + 16 * warp;
    const Left<kWidth> queries =
        Coming(f.queries, span.first_query + row, span.queries - row, head).arranged();
    const Turns turns{warp / 4};
    FlashSoftmax softmax(f);
    Sums<kWidth> output = {};
    Sums<STEP> scores;
    if (turns.group == 1) turns.pass();

    const Tile first_keys = ring.await(0);
    turns.take();
    multiply_by_rows(scores, queries, first_keys);
    turns.pass();
    finish_gemm<0>(scores);
    ring.release(0);
    sight.mask(scores, row, begin);
    softmax.add(scores);
    Left<STEP> weights = scores.narrowed();
    for (int tile = 1; tile < tiles; ++tile) {
      const Tile values = ring.await(2 * tile - 1);
      const Tile keys = ring.await(2 * tile);
      turns.take();
      multiply_by_rows(scores, queries, keys);
      add_by_columns(output, weights, values);
      turns.pass();
      finish_gemm<1>(scores);
      ring.release(2 * tile);
      sight.mask(scores, row, begin + tile * STEP);
      softmax.add(scores);
      finish_gemm<0>(output);
      ring.release(2 * tile - 1);
      softmax.rescale(output);
      weights = scores.narrowed();
    }
    const Tile last_values = ring.await(2 * tiles - 1);
    turns.take();
    add_by_columns(output, weights, last_values);
    if (turns.group == 0) turns.pass();
    finish_gemm<0>(output);
    softmax.store(a, output, span.first_query + row, span.queries - row, head);
  }
}
