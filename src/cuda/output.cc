#include "ops/output.h"

#include "cuda/backend.h"

namespace tolka::cuda {
namespace {

template <typename T>
T* advanced(T* pointer, Index count) {
  return pointer != nullptr ? pointer + count : nullptr;
}

}  // namespace

// Computes logits for a bounded number of rows at a time, and has top_tokens take what is `wanted` from them.
void CudaBackend::rank_tokens(const Tensor& input, const ops::OutputLayer& layer,
                              const TopTokensArguments& wanted) {
  constexpr Index kMaxLogitBytes = 256 << 20;
  constexpr Index kRowMultiple = 128;
  // bfloat16 has too few digits to rank logits by. float16 has too few for probabilities: GPT-2's logits lie
  // near -100, where its steps are 1/16.
  const bool only_ranks = wanted.draws == nullptr && wanted.wanted_tokens == nullptr;
  const DType type =
      only_ranks && traits_.activation_type == DType::kFloat16 ? DType::kFloat16 : DType::kFloat32;
  const Index padded = layer.weights->matrix.rows;
  const Index parts = ceil_div(input.rows * padded * size_of(type), kMaxLogitBytes);
  const Index part_rows = round_up(ceil_div(input.rows, std::max<Index>(parts, 1)), kRowMultiple);
  for (Index first = 0; first < input.rows; first += part_rows) {
    const Index rows = std::min(part_rows, input.rows - first);
    const Tensor logits = temporary(rows, padded, type);
    run(ops::Linear{input.slice(first, rows), layer.weights, {layer.norm, {}}, {}, logits});
    TopTokensArguments arguments = wanted;
    arguments.logits = rows_of(logits);
    arguments.vocabulary = static_cast<int>(layer.weights->outputs);
    arguments.padded_vocabulary = static_cast<int>(padded);
    arguments.row_bans = advanced(wanted.row_bans, first);
    arguments.candidates = advanced(wanted.candidates, first * wanted.count);
    arguments.wanted_tokens = advanced(wanted.wanted_tokens, first);
    arguments.wanted_scores = advanced(wanted.wanted_scores, first);
    arguments.draws = advanced(wanted.draws, first);
    const int threads = rows <= 256 ? 1024 : 256;
    launcher_.launch(kernels::top_tokens(type, threads), {rows, threads}, arguments);
    if (arguments.draws != nullptr) launcher_.launch(kernels::draw_token(), {rows, kDrawThreads}, arguments);
  }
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
