#include "decode/scoring.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "decode/sources.h"
#include "ops/copy_rows.h"
#include "ops/search/logits_processors.h"

namespace tolka::decode {
namespace {

// Gives compute(count) a chunk, by the rows that each request takes, and finishes each with its result.
template <typename Rows, typename Compute>
void finish_chunk(const ops::Backend& backend, Queue& waiting, const Rows& rows_of, const Compute& compute) {
  size_t count = 0;
  const auto is_alike = [&](const Request& request) {
    const Request& first = waiting.front();
    if (!have_like_sources(request, first)) return false;
    if (request.is<ScoreTask>()) return request.scoring().watched == first.scoring().watched;
    return request.encoding().poolings.empty() &&
           request.encoding().keeps_states == first.encoding().keeps_states;
  };
  for (Index rows = 0;
       count < waiting.size() && rows < backend.traits().chunk_tokens && is_alike(waiting[count]); ++count)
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
      const std::vector<int>& target = requests[i].scoring().target;
      std::vector<int> input = prompt_of(requests[i], config, start_token);
      places.insert(places.end(), input.size() - 1, ops::kNone);
      for (size_t j = 0; j < target.size(); ++j) places.push_back(static_cast<int>(targets.size() + j));
      input.insert(input.end(), target.begin(), target.end() - 1);
      if (config.has_encoder()) sources.add(requests[i], config);
      inputs.add(input, config.position_offset(static_cast<Index>(input.size())));
      targets.insert(targets.end(), target.begin(), target.end());
      aligns = aligns || requests[i].scoring().gives_alignments;
    }
  }

  Sources sources;
  model::PackedSequences inputs;
  std::vector<int> targets;
  std::vector<int> places;  // Of each input's target. Within a prompt there is none.
  bool aligns = false;
};

struct Scores {
  std::vector<float> by_target;
  // [inputs, longest source] of each watched head, or of the alignments.
  std::vector<Tensor> attentions;
  Tensor states;  // By target.
};

Scores score_tokens(const model::Transformer& model, const Packed& packed, bool aligns,
                    const std::vector<model::Head>& heads) {
  ops::Backend& backend = model.backend();
  model::Pass pass = packed.inputs.stage(backend);
  std::vector<Tensor> attentions;
  if (model.config().has_encoder()) {
    pass.encoded = packed.sources.encode(model);
    pass.aligned = pass.cross = packed.inputs.attending_to(backend, packed.sources.packed());
    const auto add_attention = [&] {
      return attentions.emplace_back(
          backend.temporary(pass.tokens.rows, pass.cross.max_keys, DType::kFloat32));
    };
    for (const model::Head& head : heads) pass.watched.push_back({head.layer, head.head, add_attention()});
    if (aligns && heads.empty()) pass.alignments = add_attention();
  }
  Scores scores{{}, attentions, model.decode(pass)};
  const auto targets = static_cast<Index>(packed.targets.size());
  if (packed.inputs.rows() > targets) {
    const Tensor wanted =
        backend.temporary(backend.padded_rows(targets), scores.states.cols, scores.states.dtype);
    ops::copy_rows(backend, scores.states, wanted, model::stage_by_row(backend, packed.places, ops::kNone));
    scores.states = wanted;
  }
  const Tensor by_target = ops::token_scores(backend, scores.states, model.output_layer(),
                                             model::stage_by_row(backend, packed.targets, 0));
  scores.by_target = backend.floats_of(by_target.slice(0, targets));
  return scores;
}

std::vector<float> logits_of(const model::Transformer& model, const Tensor& states) {
  constexpr Index kRowsAtOnce = 64;
  const Index vocabulary = model.config().decoder.vocabulary;
  std::vector<float> all;
  all.reserve(states.rows * vocabulary);
  for (Index first = 0; first < states.rows; first += kRowsAtOnce) {
    const Tensor part =
        ops::logits(model.backend(), states.slice(first, std::min(kRowsAtOnce, states.rows - first)),
                    model.output_layer());
    const std::vector<float> values = model.backend().floats_of(part);
    for (auto row = values.begin(); row != values.end(); row += part.cols)
      all.insert(all.end(), row, row + vocabulary);
  }
  return all;
}

// [attentions, rows, keys]. Those of a sound take megabytes, so each is downloaded straight to its place.
std::vector<float> cut_attentions(ops::Backend& backend, const std::vector<Tensor>& attentions,
                                  Index first_row, Index rows, Index keys) {
  const Index cols = attentions.front().cols;
  const Index all_rows = static_cast<Index>(attentions.size()) * rows;
  std::vector<float> values(all_rows * cols);
  for (size_t i = 0; i < attentions.size(); ++i)
    backend.download(&values[i * rows * cols], attentions[i].row(first_row),
                     rows * cols * Index{sizeof(float)});
  for (Index row = 1; keys < cols && row < all_rows; ++row)
    std::copy_n(&values[row * cols], keys, &values[row * keys]);
  values.resize(all_rows * keys);
  return values;
}

std::vector<Result> score(const Ensemble& models, int start_token, const Queue& requests, size_t count) {
  const Packed packed(models.config(), start_token, requests, count);
  Scores scores = score_tokens(models.first(), packed, packed.aligns, requests.front().scoring().watched);
  std::vector<Result> results(count);
  std::vector<float> own = std::exchange(scores.by_target, std::vector<float>(packed.targets.size()));
  for (const Ensemble::Member& member : models.members()) {
    if (&member != &models.members().front()) own = score_tokens(*member.model, packed, false, {}).by_target;
    for (size_t i = 0; i < own.size(); ++i) scores.by_target[i] += member.weight * own[i];
    for (size_t i = 0, first = 0; i < count; first += requests[i++].scoring().target.size()) {
      const float* start = own.data() + first;
      results[i].member_scores.push_back(
          static_cast<float>(std::accumulate(start, start + requests[i].scoring().target.size(), 0.0)));
    }
  }
  auto next = scores.by_target.begin();
  for (size_t i = 0; i < count; ++i) {
    Result& result = results[i];
    result.tokens = requests[i].scoring().target;
    const auto length = static_cast<Index>(result.tokens.size());
    result.token_scores.assign(next, next + length);
    if (requests[i].scoring().gives_logits)
      result.logits = logits_of(models.first(), scores.states.slice(next - scores.by_target.begin(), length));
    next += length;
    result.log_probability = static_cast<float>(std::accumulate(next - length, next, 0.0));
    if (models.config().has_encoder()) result.tokens.pop_back();
    const ops::AttentionSpan& span = packed.inputs.spans()[i];
    if (requests[i].scoring().gives_alignments || !requests[i].scoring().watched.empty()) {
      result.alignments =
          cut_attentions(models.backend(), scores.attentions, span.first_query + span.queries - length,
                         length, packed.sources.packed().spans()[i].keys);
    }
    if (std::isnan(result.log_probability)) result = {{}, 0, false, not_a_number()};
  }
  return results;
}

std::vector<Result> keep_states(const model::Transformer& model, const Sources& sources, KeptStates& kept) {
  const Tensor encoded = sources.encode(model);
  std::vector<Result> results;
  for (const ops::AttentionSpan& span : sources.packed().spans()) {
    auto unused = std::find_if(kept.begin(), kept.end(), [&](const auto& states) {
      return states.use_count() == 1 && states->rows == span.queries;
    });
    if (unused == kept.end()) {
      const Tensor states = model.backend().zeros(span.queries, encoded.cols, encoded.dtype);
      unused = kept.insert(kept.end(), std::make_shared<const Tensor>(states));
    }
    ops::copy_rows(model.backend(), encoded.slice(span.first_query, span.queries), **unused);
    results.emplace_back().kept_states = *unused;
  }
  return results;
}

std::vector<Result> encode(const model::Transformer& model, const Queue& requests, size_t count,
                           KeptStates& kept) {
  Sources sources;
  for (size_t i = 0; i < count; ++i) sources.add(requests[i], model.config());
  if (requests.front().encoding().keeps_states) return keep_states(model, sources, kept);
  const Tensor encoded = sources.encode(model, DType::kFloat32);
  const std::vector<float> all = model.backend().floats_of(encoded.slice(0, sources.packed().rows()));
  std::vector<Result> results(count);
  for (size_t i = 0; i < count; ++i) {
    const ops::AttentionSpan& span = sources.packed().spans()[i];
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
    const auto target = static_cast<Index>(request.prompt.size() + request.scoring().target.size());
    return config.has_encoder() ? std::max(source, target) : source + target - 1;
  };
  finish_chunk(models.backend(), waiting, rows_of,
               [&](size_t count) { return score(models, start_token, waiting, count); });
}

void encode_chunk(const model::Transformer& model, Queue& waiting, KeptStates& kept) {
  finish_chunk(
      model.backend(), waiting,
      [&](const Request& request) { return source_length(request, model.config()); },
      [&](size_t count) { return encode(model, waiting, count, kept); });
}

}  // namespace tolka::decode
