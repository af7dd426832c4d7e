#include "compat/ct2/search.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>

#include "compat/ct2/logits.h"
#include "decode/alternatives.h"

namespace tolka::compat::ct2 {
namespace {

std::atomic<std::uint64_t>& next_seed() {
  static std::atomic<std::uint64_t> seed{std::uint64_t{std::random_device()()} << 32};
  return seed;
}

Ids listed_ids(const Vocabulary& vocabulary, const Tokens& tokens, const char* option) {
  for (const std::string& token : tokens) {
    require<OptionError>(vocabulary.find(token).has_value(), "{} has '{}', which is not in the vocabulary",
                         option, printable(token));
  }
  return vocabulary.ids_of(tokens);
}

Ids ends_of(const Model& model, const std::variant<Tokens, Ids>& given) {
  const Tokens* tokens = std::get_if<Tokens>(&given);
  Ids ends = tokens != nullptr ? listed_ids(model.target(), *tokens, "end_token") : std::get<Ids>(given);
  std::sort(ends.begin(), ends.end());
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  for (const int end : ends) {
    require<OptionError>(end >= 0 && end < model.config().decoder.vocabulary,
                         "end_token has the id {}, which is not in the vocabulary", end);
  }
  return ends;
}

void check(const DecodingOptions& options, bool samples) {
  require<OptionError>(options.num_hypotheses >= 1 && options.num_hypotheses <= 16 * ops::kMaxBeam,
                       "num_hypotheses is {}, but must be from 1 to {}", options.num_hypotheses,
                       16 * ops::kMaxBeam);
  require<OptionError>(options.max_length >= 1 && options.min_length >= 0,
                       "the decoding lengths are from {} to {}, but must be at least 0 and 1",
                       options.min_length, options.max_length);
  require<OptionError>(options.min_length <= options.max_length,
                       "the minimum decoding length, {}, is greater than the maximum, {}", options.min_length,
                       options.max_length);
  require<OptionError>(options.sampling_topp > 0 && options.sampling_topp <= 1,
                       "sampling_topp is {}, but must be above 0 and at most 1", options.sampling_topp);
  require<OptionError>(
      options.min_alternative_expansion_prob >= 0 && options.min_alternative_expansion_prob <= 1,
      "min_alternative_expansion_prob is {}, but must be from 0 to 1",
      options.min_alternative_expansion_prob);
  require<OptionError>(!options.return_alternatives || options.prefix_bias_beta == 0,
                       "return_alternatives cannot go with prefix_bias_beta");
  require<OptionError>(
      !samples || options.beam_size == 1,
      "sampling (sampling_topk is {}) within a beam search is not supported; set beam_size to 1",
      options.sampling_topk);
  require<OptionError>(!options.gives_steps || (options.beam_size == 1 && options.prefix_bias_beta == 0 &&
                                                !options.return_alternatives),
                       "a callback needs beam_size 1, no prefix_bias_beta and no return_alternatives");
}

// With the end token. `forced` went into the prompt, and so is not in the result.
Ids steps_of(const decode::Result& result, Ids forced) {
  forced.insert(forced.end(), result.tokens.begin(), result.tokens.end());
  if (result.end_token != ops::kNone) forced.push_back(result.end_token);
  return forced;
}

Hypothesis hypothesis_of(const Model& model, const decode::Result& result, Ids forced,
                         const Ids& hidden_ends) {
  Hypothesis hypothesis;
  hypothesis.ids = steps_of(result, std::move(forced));
  while (!hypothesis.ids.empty() &&
         std::count(hidden_ends.begin(), hidden_ends.end(), hypothesis.ids.back()) > 0)
    hypothesis.ids.pop_back();
  hypothesis.tokens = model.target().tokens_of(hypothesis.ids);
  hypothesis.score = result.score;
  if (result.alignments.empty()) return hypothesis;
  const auto width = static_cast<Index>(result.alignments.size() / result.token_scores.size());
  for (auto row = result.alignments.begin(); hypothesis.attention.size() < hypothesis.ids.size();
       row += width)
    hypothesis.attention.emplace_back(row, row + width);
  return hypothesis;
}

}  // namespace

void set_random_seed(std::uint64_t seed) {
  // Far apart, so that neighbouring seeds share no sample.
  next_seed() = seed << 32 | seed >> 32;
}

Search::Search(const Model& model, const DecodingOptions& options)
    : model_(model), gives_steps_(options.gives_steps), gives_logits_(options.return_logits_vocab) {
  const bool samples = options.sampling_topk != 1 && options.sampling_temperature != 0;
  check(options, samples);
  search.beam = options.beam_size;
  search.finish.patience = options.patience;
  search.length_penalty = options.length_penalty;
  search.coverage_penalty = options.coverage_penalty;
  const bool ranks_raw_scores = options.length_penalty == 0 && options.coverage_penalty == 0;
  search.finish.stop = ranks_raw_scores ? ops::StopRule::kWhenBestEnded : ops::StopRule::kWhenFull;
  search.alignments = options.return_attention || options.replace_unknowns;
  if (samples)
    search.sampling = {options.sampling_temperature, options.sampling_topk, options.sampling_topp, 0};
  if (options.end_token) search.ends = ends_of(model, *options.end_token);
  if (!options.return_end_token) hidden_ends_ = search.ends.value_or(Ids{model.target().end});

  model::Controls& controls = search.controls;
  controls.repetition_penalty = options.repetition_penalty;
  controls.no_repeat_ngram = options.no_repeat_ngram_size;
  controls.prefix_bias = options.prefix_bias_beta;
  if (options.disable_unk) controls.suppressed.push_back({model.target().unknown});
  for (const Tokens& sequence : options.suppress_sequences) {
    if (!sequence.empty())
      controls.suppressed.push_back(listed_ids(model.target(), sequence, "suppress_sequences"));
  }

  if (options.return_alternatives) {
    least_alternative_ = options.min_alternative_expansion_prob;
  } else if (options.beam_size == 1 && options.sampling_topk != 1) {
    samples_ = options.num_hypotheses;
  } else {
    search.hypotheses = options.num_hypotheses;
  }
  search.max_length = 1;
  decode::check_options(search, 1);
  search.min_length = options.min_length;
  search.max_length = options.max_length;
  if (least_alternative_) search.hypotheses = options.num_hypotheses;
}

Search::Reader Search::start(Call& call, decode::Request request, Ids prefix) const {
  // The caller may have set these for this input.
  model::SearchOptions& own = request.search();
  model::Controls& controls = own.controls;
  Ids& prompt = model_.config().has_encoder() ? request.prompt : request.source;
  const int room = model_.config().max_positions + 1 - static_cast<int>(prompt.size());
  require(room > static_cast<int>(prefix.size()) || (room > 0 && own.max_length <= room),
          "the prompt has {} tokens, but the model takes at most {}", prompt.size() + prefix.size(),
          model_.config().max_positions);
  own.max_length = std::min(own.max_length, room);
  own.min_length = std::min(own.min_length, own.max_length);
  prefix.resize(std::min<size_t>(prefix.size(), own.max_length));
  const auto length = static_cast<int>(prefix.size());
  controls.forgotten = static_cast<int>(prompt.size()) + (least_alternative_ ? length + 1 : 0);
  controls.shuns_weak_end = length > 0 && own.beam > 1 && controls.prefix_bias == 0 && !least_alternative_;

  const auto searched = gives_logits_ ? std::make_shared<const decode::Request>(request) : nullptr;

  // A prefix is read in one pass, as part of the prompt, unless its steps matter.
  Ids forced;
  if (controls.prefix_bias > 0 ||
      (own.needs_alignments() && !(least_alternative_ && length == own.max_length))) {
    controls.prefix = std::move(prefix);
  } else {
    forced = std::move(prefix);
    prompt.insert(prompt.end(), forced.begin(), forced.end());
    own.finish.added_length = length;
    own.min_length = std::max(own.min_length - length, 0);
    own.max_length -= length;
  }

  Call::Replay replay;
  if (searched) {
    replay = [&model = model_, searched, forced, length](const decode::Result& result) {
      return logits_of_steps(model, *searched, steps_of(result, forced), length);
    };
  }

  const int count = std::max(samples_, 1);
  for (int i = 0; i < count && own.max_length > 0; ++i) {
    if (own.sampling.temperature > 0) own.sampling.seed = next_seed()++;
    if (least_alternative_) {
      call.submit(request, [&](decode::Request sent) {
        decode::submit_alternatives(model_.scheduler(), std::move(sent), *least_alternative_);
      });
    } else if (gives_steps_) {
      call.submit_streaming(request, forced, replay);
    } else {
      call.submit(request);
    }
  }
  return [&model = model_, forced, replay, ends = hidden_ends_, is_sorted = samples_ == 0,
          wanted = std::max(samples_, own.hypotheses), power = own.length_penalty,
          streams = gives_steps_](std::vector<decode::Result> results) {
    if (results.empty()) results.resize(wanted);
    std::vector<Hypothesis> all;
    const auto add = [&](const decode::Result& result) {
      all.push_back(hypothesis_of(model, result, forced, ends));
      if (replay) all.back().logits = replay(result);
    };
    for (decode::Result& result : results) {
      const bool was_stopped = streams && !result.reached_limit && result.end_token == ops::kNone;
      if (was_stopped)
        result.score = result.log_probability /
                       std::pow(static_cast<float>(forced.size() + result.tokens.size()), power);
      add(result);
      for (const decode::Result& other : result.runners_up) add(other);
    }
    const auto is_better = [](const Hypothesis& a, const Hypothesis& b) { return a.score > b.score; };
    if (!is_sorted) std::stable_sort(all.begin(), all.end(), is_better);
    return all;
  };
}

void start_scoring(Call& call, const Model& model, decode::Request request, int offset) {
  require<OptionError>(offset >= 0, "the offset is {}, but must be 0 or more", offset);
  const Ids target = request.scoring().target;
  if (!request.source.empty() && !target.empty()) call.submit(std::move(request));
  call.add_input(
      [&model, target, first = std::min<size_t>(offset, target.size())](std::vector<decode::Result> results) {
        const std::vector<float> scores =
            results.empty() ? std::vector<float>(target.size()) : std::move(results[0].token_scores);
        Output output;
        Hypothesis& scored = output.hypotheses.emplace_back();
        scored.tokens = model.target().tokens_of({target.begin() + static_cast<Index>(first), target.end()});
        scored.token_scores.assign(scores.begin() + static_cast<Index>(first), scores.end());
        return output;
      });
}

}  // namespace tolka::compat::ct2
