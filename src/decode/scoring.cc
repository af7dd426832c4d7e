#include "decode/scoring.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "decode/sources.h"
#include "ops/copy_rows.h"

namespace tolka::decode {
namespace {

// Gives compute(count) a chunk, by the rows that each request takes, and finishes each with its result.
template <typename Rows, typename Compute>
void finish_chunk(const ops::Backend& backend, Queue& waiting, const Rows& rows_of, const Compute& compute) {
  size_t count = 0;
  for (Index rows = 0; count < waiting.size() && rows < backend.traits().chunk_tokens; ++count)
    rows += rows_of(waiting[count]);
  std::vector<Result> results;
  try {
    results = compute(count);
  } catch (...) {
    results.assign(count, {{}, 0, false, std::current_exception()});
  }
  for (Result& result : results) {
    waiting.front().finish(std::move(result));
    waiting.pop_front();
  }
}

// Requests to score, laid end to end.
struct Packed {
  Packed(const model::Config& config, int start_token, const Queue& requests, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      const std::vector<int>& target = requests[i].target;
      std::vector<int> input = prompt_of(requests[i], config, start_token);
      places.insert(places.end(), input.size() - 1, ops::kNone);
      for (size_t j = 0; j < target.size(); ++j) places.push_back(static_cast<int>(targets.size() + j));
      input.insert(input.end(), target.begin(), target.end() - 1);
      if (config.has_encoder()) add_source(requests[i], config, sources);
      inputs.add(input);
      targets.insert(targets.end(), target.begin(), target.end());
      aligns = aligns || requests[i].search.alignments;
    }
  }

  model::PackedSequences sources;
  model::PackedSequences inputs;
  std::vector<int> targets;
  std::vector<int> places;  // Of each input's target. Within a prompt there is none.
  bool aligns = false;
};

struct Scores {
  std::vector<float> by_target;
  std::vector<float> alignments;  // [inputs, longest source].
  Index longest_source = 0;
};

Scores score_tokens(const model::Transformer& model, const Packed& packed, bool aligns) {
  ops::Backend& backend = model.backend();
  model::Pass pass = packed.inputs.stage(backend);
  if (model.config().has_encoder()) {
    pass.encoded = model.encode(packed.sources.stage(backend));
    pass.aligned = pass.cross = packed.inputs.attending_to(backend, packed.sources);
    if (aligns) pass.alignments = backend.temporary(pass.tokens.rows, pass.cross.max_keys, DType::kFloat32);
  }
  Tensor states = model.decode(pass);
  const auto targets = static_cast<Index>(packed.targets.size());
  if (packed.inputs.rows() > targets) {
    const Tensor wanted = backend.temporary(backend.bucket(targets), states.cols, states.dtype);
    ops::copy_rows(backend, states, wanted, model::stage_by_row(backend, packed.places, ops::kNone));
    states = wanted;
  }
  const Tensor scores = ops::token_scores(backend, states, model.output_layer(),
                                          model::stage_by_row(backend, packed.targets, 0));
  return {backend.floats_of(scores.slice(0, targets)),
          aligns ? backend.floats_of(pass.alignments) : std::vector<float>(), pass.alignments.cols};
}

std::vector<Result> score(const Ensemble& models, int start_token, const Queue& requests, size_t count) {
  const Packed packed(models.config(), start_token, requests, count);
  Scores scores = score_tokens(models.first(), packed, packed.aligns);
  for (float& score : scores.by_target) score *= models.members().front().weight;
  for (auto member = models.members().begin() + 1; member != models.members().end(); ++member) {
    const std::vector<float> more = score_tokens(*member->model, packed, false).by_target;
    for (size_t i = 0; i < more.size(); ++i) scores.by_target[i] += member->weight * more[i];
  }
  std::vector<Result> results(count);
  auto next = scores.by_target.begin();
  for (size_t i = 0; i < count; ++i) {
    Result& result = results[i];
    result.tokens = requests[i].target;
    const auto length = static_cast<Index>(result.tokens.size());
    result.token_scores.assign(next, next + length);
    next += length;
    result.log_probability = static_cast<float>(std::accumulate(next - length, next, 0.0));
    if (models.config().has_encoder()) result.tokens.pop_back();
    const ops::AttentionSpan& span = packed.inputs.spans()[i];
    for (Index j = span.queries - length; requests[i].search.alignments && j < span.queries; ++j) {
      const auto row = scores.alignments.begin() + (span.first_query + j) * scores.longest_source;
      result.alignments.insert(result.alignments.end(), row, row + packed.sources.spans()[i].keys);
    }
    if (std::isnan(result.log_probability)) result = {{}, 0, false, not_a_number()};
  }
  return results;
}

std::vector<Result> encode(const model::Transformer& model, const Queue& requests, size_t count) {
  model::PackedSequences sources;
  for (size_t i = 0; i < count; ++i) add_source(requests[i], model.config(), sources);
  ops::Backend& backend = model.backend();
  const Tensor encoded = model.encode(sources.stage(backend), DType::kFloat32);
  const std::vector<float> all = backend.floats_of(encoded.slice(0, sources.rows()));
  std::vector<Result> results(count);
  for (size_t i = 0; i < count; ++i) {
    const ops::AttentionSpan& span = sources.spans()[i];
    const auto first = all.begin() + span.first_query * encoded.cols;
    const auto end = first + span.queries * encoded.cols;
    if (std::all_of(first, end, [](float value) { return std::isfinite(value); })) {
      results[i].states.assign(first, end);
    } else {
      results[i].error = not_a_number();
    }
  }
  return results;
}

}  // namespace

void score_chunk(const Ensemble& models, int start_token, Queue& waiting) {
  const model::Config& config = models.config();
  const auto rows_of = [&](const Request& request) {
    const Index source = source_length(request, config);
    const auto target = static_cast<Index>(request.prompt.size() + request.target.size());
    return config.has_encoder() ? std::max(source, target) : source + target - 1;
  };
  finish_chunk(models.backend(), waiting, rows_of,
               [&](size_t count) { return score(models, start_token, waiting, count); });
}

void encode_chunk(const model::Transformer& model, Queue& waiting) {
  finish_chunk(
      model.backend(), waiting,
      [&](const Request& request) { return source_length(request, model.config()); },
      [&](size_t count) { return encode(model, waiting, count); });
}

}  // namespace tolka::decode
