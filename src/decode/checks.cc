#include "decode/checks.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "decode/sources.h"

namespace tolka::decode {
namespace {

constexpr float kMaxPatience = 16;

void check_known(const char* what, const std::vector<int>& tokens, int vocabulary) {
  for (const int token : tokens) {
    require(token >= 0 && token < vocabulary, "the {} has token {}, but the model knows only {}", what, token,
            vocabulary);
  }
}

void check_tokens(const char* what, const std::vector<int>& tokens, int vocabulary, int max_positions) {
  require(!tokens.empty() && static_cast<Index>(tokens.size()) <= max_positions,
          "the {} has {} tokens, but the model takes from 1 to {}", what, tokens.size(), max_positions);
  check_known(what, tokens, vocabulary);
}

void check_controls(const model::SearchOptions& search) {
  const model::Controls& controls = search.controls;
  require<OptionError>(controls.repetition_penalty >= 0.01F && controls.repetition_penalty <= 100,
                       "the repetition penalty is {}, but must be from 0.01 to 100",
                       controls.repetition_penalty);
  require<OptionError>(std::fabs(controls.presence_penalty) <= 2,
                       "the presence penalty is {}, but must be from -2 to 2", controls.presence_penalty);
  require<OptionError>(std::fabs(controls.frequency_penalty) <= 2,
                       "the frequency penalty is {}, but must be from -2 to 2", controls.frequency_penalty);
  for (const auto& [token, bias] : controls.biases) {
    require<OptionError>(std::fabs(bias) <= 100, "the bias of token {} is {}, but must be from -100 to 100",
                         token, bias);
  }
  require<OptionError>(controls.no_repeat_ngram >= 0,
                       "the size of n-grams that may not repeat is {}, but must be 0 (no limit) or more",
                       controls.no_repeat_ngram);
  require(controls.forgotten >= 0, "{} tokens cannot be forgotten", controls.forgotten);
  require<OptionError>(controls.prefix_bias >= 0 && controls.prefix_bias < 1,
                       "the prefix's bias is {}, but must be from 0 to below 1", controls.prefix_bias);
  require<OptionError>(controls.required.empty() || search.sampling.temperature == 0,
                       "required phrases need beam search, not sampling");
  size_t demanded = controls.prefix.size();
  for (const std::vector<int>& phrase : controls.required) demanded += phrase.size();
  require(demanded <= static_cast<size_t>(search.max_length),
          "the prefix and the required phrases have {} tokens, but the maximum length is {}", demanded,
          search.max_length);
}

void check_control_tokens(const model::Controls& controls, const model::Config& config) {
  const int vocabulary = config.decoder.vocabulary;
  check_known("prefix", controls.prefix, vocabulary);
  check_known("list of suppressed first tokens", controls.suppressed_first, vocabulary);
  for (const auto& bias : controls.biases) check_known("list of biases", {bias.first}, vocabulary);
  check_known("shortlist", controls.shortlist, vocabulary);
  require(std::adjacent_find(controls.shortlist.begin(), controls.shortlist.end(), std::greater_equal<>()) ==
              controls.shortlist.end(),
          "the shortlist's tokens must rise");
  for (const std::vector<int>& sequence : controls.suppressed)
    check_tokens("suppressed sequence", sequence, vocabulary, INT32_MAX);
  for (const std::vector<int>& phrase : controls.required)
    check_tokens("required phrase", phrase, vocabulary, config.max_positions);
  const model::TimestampRules& timestamps = controls.timestamps;
  require(timestamps.first >= 0 && timestamps.first < vocabulary && timestamps.latest_start < vocabulary,
          "the timestamps lie outside the model's {} tokens", vocabulary);
}

void check_source(const Request& request, const model::Config& config) {
  if (request.kept_states) return;
  if (request.encoded) {
    const int length = source_length(request, config);
    return require(config.has_encoder() && length >= 1 && length <= config.source_positions() &&
                       request.encoded->size() % config.width == 0,
                   "the encoder's output must be from 1 to {} rows of {}", config.source_positions(),
                   config.width);
  }
  require(request.position_rows.empty() || request.position_rows.size() == request.source.size(),
          "the source has {} tokens, but {} positions", request.source.size(), request.position_rows.size());
  check_known("list of positions", request.position_rows, config.token_types * config.max_positions);
  if (config.mel_bins == 0) {
    require(!request.sound, "this model reads text, not sound");
    return check_tokens(config.has_encoder() ? "source" : "prompt", request.source,
                        (config.has_encoder() ? config.encoder : config.decoder).vocabulary,
                        config.max_positions);
  }
  const Index values = request.sound ? static_cast<Index>(request.sound->size()) : 0;
  require(
      values > 0 && values % config.mel_bins == 0 && values / config.mel_bins <= 2 * config.sound_positions,
      "this model reads sound, as up to {} frames of {} bins", 2 * config.sound_positions, config.mel_bins);
}

void check_search(const Request& request, const model::Config& config) {
  const SearchTask& search = request.search();
  check_options(search, config.max_positions);
  check_control_tokens(search.controls, config);
  if (search.ends) check_known("list of end tokens", *search.ends, config.decoder.vocabulary);
  for (const model::Hint& hint : search.controls.hints) {
    check_tokens("hint", hint.phrase, config.decoder.vocabulary, config.max_positions);
    require(hint.first_source >= 0 && hint.source_length >= 0 &&
                Index{hint.first_source} + hint.source_length <= source_length(request, config),
            "a hint lies outside the source");
  }
  require<OptionError>(config.has_encoder() || !search.needs_alignments(),
                       "alignments and coverage need a model with an encoder");
  require<OptionError>(!search.on_token || (search.beam == 1 && !search.needs_alignments()),
                       "tokens can be streamed only from a search with a beam of 1 and no alignments");
  require<OptionError>(!search.lists_likeliest || (search.beam == 1 && search.on_likeliest),
                       "the likeliest tokens can be listed only by a search with a beam of 1");
}

void check_scoring(const ScoreTask& scoring, const model::Config& config) {
  check_tokens("target", scoring.target, config.decoder.vocabulary, config.max_positions);
  require<OptionError>(config.has_encoder() || !scoring.gives_alignments,
                       "alignments need a model with an encoder");
  for (const model::Head& head : scoring.watched) {
    require(config.has_encoder() && head.layer >= 0 && head.layer < config.decoder.layers && head.head >= 0 &&
                head.head < config.decoder.heads,
            "the model has no head {} in layer {} that attends to a source", head.head, head.layer);
  }
}

}  // namespace

void check_options(const model::SearchOptions& search, int max_positions) {
  require<OptionError>(search.beam >= 1 && search.beam <= ops::kMaxBeam,
                       "the beam is {}, but must be from 1 to {}", search.beam, ops::kMaxBeam);
  require<OptionError>(search.max_length >= 1 && search.max_length <= max_positions,
                       "the maximum length is {}, but must be from 1 to {}", search.max_length,
                       max_positions);
  require<OptionError>(search.min_length >= 0 && search.min_length <= search.max_length,
                       "the minimum length is {}, but must be from 0 to the maximum of {}", search.min_length,
                       search.max_length);
  require<OptionError>(std::fabs(search.length_penalty) <= 8,
                       "the length penalty is {}, but must be from -8 to 8", search.length_penalty);
  const model::Sampling& sampling = search.sampling;
  require<OptionError>(sampling.temperature >= 0 && sampling.temperature <= model::kMaxTemperature,
                       "the temperature is {}, but must be from 0 to {}", sampling.temperature,
                       model::kMaxTemperature);
  require<OptionError>(sampling.top_k >= 0, "top-k is {}, but must be 0 (no limit) or more", sampling.top_k);
  require<OptionError>(sampling.top_p >= 0 && sampling.top_p <= 1, "top-p is {}, but must be from 0 to 1",
                       sampling.top_p);
  require<OptionError>(sampling.min_p >= 0 && sampling.min_p <= 1, "min-p is {}, but must be from 0 to 1",
                       sampling.min_p);
  require<OptionError>(sampling.temperature == 0 || search.beam == 1,
                       "the beam is {}, but sampling needs a beam of 1", search.beam);
  require<OptionError>(search.finish.patience > 0 && search.finish.patience <= kMaxPatience,
                       "the patience is {}, but must be above 0 and at most {}", search.finish.patience,
                       kMaxPatience);
  require<OptionError>(search.finish.patience == 1 || search.finish.stop == ops::StopRule::kWhenFull ||
                           search.finish.stop == ops::StopRule::kWhenBestEnded,
                       "patience needs a rule that stops when enough hypotheses have ended");
  require<OptionError>(!search.ends || search.ends->size() <= ops::kMaxEnds,
                       "there may be at most {} end tokens", ops::kMaxEnds);
  require<OptionError>(std::fabs(search.finish.word_penalty) <= 1000,
                       "the word penalty is {}, but must be from -1000 to 1000", search.finish.word_penalty);
  require<OptionError>(search.hypotheses >= 1 && search.hypotheses <= search.enough_ended(),
                       "{} hypotheses are asked for, but a beam of {} gives from 1 to {}", search.hypotheses,
                       search.beam, search.enough_ended());
  require<OptionError>(search.coverage_penalty >= 0 && search.coverage_penalty <= 100,
                       "the coverage penalty is {}, but must be from 0 to 100", search.coverage_penalty);
  check_controls(search);
}

void check_request(const Request& request, const model::Config& config) {
  if (request.is<EncodeTask>() && !request.encoding().texts.empty()) {
    require(config.estimator.is_comet(), "this model is no learned metric");
    for (const std::vector<int>& text : request.encoding().texts)
      check_tokens("text", text, config.encoder.vocabulary, config.max_positions);
    return;
  }
  check_source(request, config);
  const bool has_encoder = config.has_encoder();
  if (request.is<EncodeTask>()) return require(has_encoder, "this model has no encoder");
  require(config.has_decoder(), "this model has no decoder");
  const bool searches = request.is<SearchTask>();
  searches ? check_search(request, config) : check_scoring(request.scoring(), config);
  const bool starts_from_zero = !request.prompt.empty() && request.prompt.front() == ops::kZeroEmbedding;
  check_known("prompt", {request.prompt.begin() + (starts_from_zero ? 1 : 0), request.prompt.end()},
              has_encoder ? config.decoder.vocabulary : 0);
  const size_t prompt = has_encoder ? std::max<size_t>(request.prompt.size(), 1) : request.source.size();
  const size_t following = searches ? request.search().max_length : request.scoring().target.size();
  require(static_cast<Index>(prompt + following) - 1 <= config.max_positions,
          "the prompt has {} tokens, and with {} more it outgrows the model's {} positions", prompt,
          following, config.max_positions);
}

}  // namespace tolka::decode
