#include "ops/output.h"

#include "cuda/backend.h"
#include "ops/copy_rows.h"
#include "ops/search/logits_processors.h"
#include "ops/soft_cap.h"

namespace tolka::cuda {
namespace {

template <typename T>
T* advanced(T* pointer, Index count) {
  return pointer != nullptr ? pointer + count : nullptr;
}

// Logits exist for a bounded number of rows at a time. Each part reads all the weights.
Index rows_per_part(Index rows, Index row_bytes, const Card& card) {
  const Index most_bytes = std::max<Index>(card.memory_bytes / 128, 256 << 20);
  constexpr Index kRowMultiple = 128;
  return round_up(ceil_div(rows, std::max<Index>(ceil_div(rows * row_bytes, most_bytes), 1)), kRowMultiple);
}

// The blocks that share a row. Merging their results takes as long as one needs for some 100 KB.
Index count_slices(const Tensor& logits, const Card& card) {
  const Index slices =
      std::min<Index>({logits.cols * size_of(logits.dtype) >> 15, card.multiprocessors / logits.rows, kWarp});
  return slices >= 4 ? slices : 1;
}

}  // namespace

// Has top_tokens take what is `wanted` from the logits of the rows from `first_row` on.
void CudaBackend::rank_part(const Tensor& logits, Index vocabulary, TopTokensArguments wanted,
                            Index first_row) {
  wanted.logits = rows_of(logits);
  wanted.vocabulary = static_cast<int>(vocabulary);
  wanted.padded_vocabulary = static_cast<int>(logits.cols);
  wanted.row_bans = advanced(wanted.row_bans, first_row);
  wanted.candidates = advanced(wanted.candidates, first_row * wanted.count);
  wanted.wanted_tokens = advanced(wanted.wanted_tokens, first_row);
  wanted.wanted_scores = advanced(wanted.wanted_scores, first_row);
  wanted.draws = advanced(wanted.draws, first_row);
  const Index slices = wanted.wanted_tokens != nullptr ? 1 : count_slices(logits, gpu_.card());
  const Tensor partials = temporary(logits.rows * slices, Index{2} * (wanted.count + 1), DType::kFloat32);
  wanted.partials = partials.as<float>();
  wanted.counters = counters_.as<unsigned>();
  const int threads = logits.rows <= 256 ? 1024 : 256;
  launcher_.launch(kernels::top_tokens(logits.dtype, threads), {logits.rows, threads, slices}, wanted);
  if (wanted.draws != nullptr) launcher_.launch(kernels::draw_token(), {logits.rows, kDrawThreads}, wanted);
}

void CudaBackend::rank_tokens(const Tensor& input, const ops::OutputLayer& layer,
                              const TopTokensArguments& wanted) {
  // bfloat16 has too few digits to rank logits by. float16 has too few for probabilities: GPT-2's logits lie
  // near -100, where its steps are 1/16.
  const bool only_ranks = wanted.draws == nullptr && wanted.wanted_tokens == nullptr;
  const DType type =
      only_ranks && traits_.activation_type == DType::kFloat16 ? DType::kFloat16 : DType::kFloat32;
  const Index padded = layer.weights->matrix.rows;
  const Index part_rows = rows_per_part(input.rows, padded * size_of(type), gpu_.card());
  for (Index first = 0; first < input.rows; first += part_rows) {
    const Index rows = std::min(part_rows, input.rows - first);
    const Tensor logits = temporary(rows, padded, type);
    run(ops::Linear{input.slice(first, rows), layer.weights, {layer.norm, {}}, {}, logits});
    if (layer.cap != 0) run(ops::SoftCap{logits, layer.cap});
    rank_part(logits, layer.weights->outputs, wanted, first);
  }
}

void CudaBackend::run(const ops::ProcessedTopTokens& op) {
  const ops::Weights& weights = *op.members.front().layer.weights;
  const auto members = static_cast<Index>(op.members.size());
  TopTokensArguments wanted{};
  wanted.row_bans = op.bans.by_row.as<int>();
  wanted.renormalize = wanted.is_final = 1;
  wanted.count = op.count;
  wanted.candidates = op.output.as<ops::Candidate>();
  wanted.draws = op.draws.as<ops::Draw>();
  const Index part_rows = rows_per_part(
      op.rows.rows, (members + 1) * weights.matrix.rows * size_of(DType::kFloat32), gpu_.card());
  for (Index first = 0; first < op.rows.rows; first += part_rows) {
    const Index rows = std::min(part_rows, op.rows.rows - first);
    const Tensor scores = temporary(rows, weights.matrix.rows, DType::kFloat32);
    ProcessLogitsArguments arguments{{},
                                     {},
                                     static_cast<int>(members),
                                     rows_of(scores),
                                     op.context(),
                                     op.rows.row<ops::ProcessedRow>(first),
                                     op.bans.by_row.row<int>(first),
                                     op.progress.row<ops::PhraseProgress>(first)};
    std::vector<Tensor> logits(members);
    for (Index i = 0; i < members; ++i) {
      logits[i] = ops::logits(*this, op.members[i].input.slice(first, rows), op.members[i].layer);
      arguments.logits[i] = rows_of(logits[i]);
      arguments.weights[i] = op.members[i].weight;
    }
    launcher_.launch(kernels::process_logits(), {rows, kProcessLogitsThreads}, arguments);
    if (op.likeliest) {
      // Ranking overwrites its input, so it gets a copy.
      const Tensor copy = temporary(rows, scores.cols, DType::kFloat32);
      ops::copy_rows(*this, scores, copy);
      TopTokensArguments listed = wanted;
      listed.count = ops::kMaxLikeliest;
      listed.candidates = op.likeliest.as<ops::Candidate>();
      listed.draws = nullptr;
      rank_part(copy, weights.outputs, listed, first);
    }
    rank_part(scores, weights.outputs, wanted, first);
  }
}

void CudaBackend::run(const ops::SoftCap& op) {
  run(ops::SoftCapBackward{op, {}});
}

// With no gradient, its kernel does the forward pass.
void CudaBackend::run(const ops::SoftCapBackward& op) {
  constexpr Index kThreads = 256;
  constexpr Index kMostLayers = 1024;
  const Tensor& values = op.forward.values;
  launcher_.launch(kernels::soft_cap(values.dtype),
                   {ceil_div(values.cols, kThreads), kThreads, std::min(values.rows, kMostLayers)},
                   SoftCapArguments{rows_of(values), static_cast<int>(values.rows),
                                    static_cast<int>(values.cols), op.forward.cap, rows_of(op.gradient)});
}

void CudaBackend::run(const ops::TopTokens& op) {
  TopTokensArguments wanted{};
  wanted.banned = op.bans.tokens.as<int>();
  wanted.banned_count = static_cast<int>(op.bans.tokens.rows);
  wanted.row_bans = op.bans.by_row.as<int>();
  wanted.renormalize = op.bans.renormalize ? 1 : 0;
  wanted.count = op.count;
  wanted.candidates = op.output.as<ops::Candidate>();
  wanted.draws = op.draws.as<ops::Draw>();
  rank_tokens(op.input, op.layer, wanted);
}

void CudaBackend::run(const ops::TokenScores& op) {
  TopTokensArguments wanted{};
  wanted.wanted_tokens = op.tokens.as<int>();
  wanted.wanted_scores = op.output.as<float>();
  rank_tokens(op.input, op.layer, wanted);
}

}  // namespace tolka::cuda
