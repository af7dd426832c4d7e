// The output layer, one segment of the vocabulary at a time, so that logits never leave the cache. Segments
// are of a fixed size and their softmax parts are combined in order, whichever thread computed them.

#include "ops/output.h"

#include <cmath>

#include "cpu/gemm.h"
#include "cpu/simd/kernels.h"
#include "ops/search/sampling.h"

namespace tolka::cpu {
namespace {

using ops::Candidate;
using ops::kNone;

constexpr Index kSegment = 4 * kStrip;

// A segment of one row's logits. Past the vocabulary's end they are minus infinity.
struct Segment {
  Index row;
  Index first_token;
  float* logits;
  simd::SoftmaxPart* part;  // For the visitor to fill.
  int thread;

  bool holds(Index token) const { return token >= first_token && token < first_token + kSegment; }
};

class Logits {
 public:
  Logits(CpuBackend& backend, const Tensor& input, const ops::OutputLayer& layer)
      : gemm_(backend, input, *layer.weights, {layer.norm, {}}, kSegment / kStrip),
        vocabulary_(layer.weights->outputs),
        cap_(layer.cap),
        scratch_(backend.temporary(backend.pool().size(), gemm_.block_rows() * kSegment, DType::kFloat32)),
        parts_(backend.temporary(input.rows, 2 * gemm_.groups(), DType::kFloat32)) {}

  template <typename Visit>
  void for_each_segment(const Visit& visit) const {
    gemm_.for_each_tile([&](const Gemm::Tile& tile) {
      auto* logits = scratch_.row<float>(tile.thread);
      const Index first = tile.group * kSegment;
      const Index count = std::min(kSegment, vocabulary_ - first);
      for (Index i = 0; i < count; i += kStrip) {
        gemm_.compute(tile, (first + i) / kStrip, ops::Activation::kNone, {}, logits + i, kSegment);
      }
      for (Index row = tile.first_row; row < tile.first_row + tile.rows; ++row, logits += kSegment) {
        if (cap_ != 0) simd::soft_cap(logits, count, cap_);
        std::fill(logits + count, logits + kSegment, -INFINITY);
        visit(Segment{row, first, logits, parts_.row<simd::SoftmaxPart>(row) + tile.group, tile.thread});
      }
    });
  }

  // The logarithm of the sum of a row's exponentials, once all its segments have been visited.
  float normalizer(Index row) const {
    const auto* parts = parts_.row<simd::SoftmaxPart>(row);
    float largest = -INFINITY;
    for (Index i = 0; i < gemm_.groups(); ++i) largest = std::max(largest, parts[i].largest);
    float sum = 0;
    for (Index i = 0; i < gemm_.groups(); ++i) sum += parts[i].sum * std::exp(parts[i].largest - largest);
    return largest + std::log(sum);
  }

 private:
  Gemm gemm_;
  Index vocabulary_;
  float cap_;
  Tensor scratch_;
  Tensor parts_;
};

void apply_bans(const ops::Bans& bans, const Segment& segment) {
  const int* first = bans.tokens.as<int>();
  const int* end = first + bans.tokens.rows;
  for (const int* token = std::lower_bound(first, end, segment.first_token);
       token != end && segment.holds(*token); ++token) {
    segment.logits[*token - segment.first_token] = -INFINITY;
  }
  const int own = bans.by_row ? bans.by_row.as<int>()[segment.row] : kNone;
  if (segment.holds(own)) segment.logits[own - segment.first_token] = -INFINITY;
}

}  // namespace

void CpuBackend::run(const ops::TopTokens& op) {
  const Logits logits(*this, op.input, op.layer);
  const int count = op.count;
  // Each thread keeps its own best logits for each row.
  const Tensor lists = temporary(pool_.size(), op.input.rows * count * 2, DType::kInt32);
  std::fill_n(lists.as<Candidate>(), pool_.size() * op.input.rows * count, Candidate{-INFINITY, kNone});
  // Only a row that samples needs all its logits at once.
  const auto vocabulary = static_cast<int>(op.layer.weights->outputs);
  const Tensor whole =
      op.draws ? temporary(op.input.rows, round_up(vocabulary, kSegment), DType::kFloat32) : Tensor();
  const Tensor scratch = op.draws ? temporary(pool_.size(), vocabulary, DType::kFloat32) : Tensor();
  logits.for_each_segment([&](const Segment& segment) {
    if (op.bans.renormalize) apply_bans(op.bans, segment);
    *segment.part = simd::softmax_part(segment.logits, kSegment);
    if (op.samples(segment.row)) {
      apply_bans(op.bans, segment);
      std::copy_n(segment.logits, kSegment, whole.row<float>(segment.row) + segment.first_token);
      return;
    }
    Candidate* best = lists.row<Candidate>(segment.thread) + segment.row * count;
    const Candidate& worst = best[count - 1];
    // A tie goes to the lower token, and segments come in any order.
    const auto bar = [&] {
      return worst.token < segment.first_token + kSegment ? worst.log_probability
                                                          : std::nextafter(worst.log_probability, -INFINITY);
    };
    if (segment.part->largest <= bar()) return;
    if (!op.bans.renormalize) apply_bans(op.bans, segment);
    for (Index i = 0; (i = simd::find_above(segment.logits, i, kSegment, bar())) < kSegment; ++i) {
      insert_candidate(best, count, {segment.logits[i], static_cast<int>(segment.first_token + i)});
    }
  });
  pool_.run(op.input.rows, op.draws ? 1 : 8, [&](Index first, Index last, int worker) {
    for (Index row = first; row < last; ++row) {
      auto* best = op.output.row<Candidate>(row);
      std::fill_n(best, count, Candidate{-INFINITY, kNone});
      for (int thread = 0; thread < pool_.size(); ++thread) {
        const Candidate* list = lists.row<Candidate>(thread) + row * count;
        for (int i = 0; i < count && is_better(list[i], best[count - 1]); ++i)
          insert_candidate(best, count, list[i]);
      }
      if (op.samples(row)) {
        const float* all = whole.row<float>(row);
        const int token =
            ops::draw_token(all, vocabulary, *op.draws.row<ops::Draw>(row), scratch.row<float>(worker));
        if (token != kNone) best[0] = {all[token], token};
      }
      const float normalizer = logits.normalizer(row);
      for (int i = 0; i < count; ++i) {
        best[i].log_probability -= normalizer;
        if (!std::isfinite(best[i].log_probability)) best[i] = {-INFINITY, kNone};
      }
    }
  });
}

void CpuBackend::run(const ops::TokenScores& op) {
  const Logits logits(*this, op.input, op.layer);
  auto* scores = op.output.as<float>();
  logits.for_each_segment([&](const Segment& segment) {
    *segment.part = simd::softmax_part(segment.logits, kSegment);
    const int token = op.tokens.as<int>()[segment.row];
    if (segment.holds(token)) scores[segment.row] = segment.logits[token - segment.first_token];
  });
  for (Index row = 0; row < op.input.rows; ++row) scores[row] -= logits.normalizer(row);
}

}  // namespace tolka::cpu
