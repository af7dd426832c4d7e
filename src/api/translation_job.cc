#include "api/translation_job.h"

#include <algorithm>
#include <utility>

#include "api/search_options.h"
#include "core/error.h"
#include "decode/alternatives.h"
#include "text/segments.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

// Translators learn from single sentences, and drop words from an endless one long before their positions run
// out. So a sentence that has to be cut is cut to about the longest that they have seen often.
constexpr Index kFragmentTokens = 64;

// Hypotheses that have come different ways into the terms each need room in the beam.
constexpr int kBeamPerTermToken = 2;

void append(text::Tokens& tokens, const text::Tokens& more) {
  tokens.insert(tokens.end(), more.begin(), more.end());
}

model::SearchOptions amended(model::SearchOptions search, const TranslateOptions& options,
                             const formats::StoredModel& model) {
  // A beam that is asked for overrules a model that samples by itself.
  if (options.beam.value_or(1) > 1) search.sampling = {};
  amend_controls(search, options, *model.target_tokenizer);
  const bool one_search = !options.alternatives && search.sampling.temperature == 0;
  search.beam = options.beam.value_or(
      one_search ? std::max(search.beam, std::min(options.n_best, ops::kMaxBeam)) : search.beam);
  search.length_penalty = options.length_penalty.value_or(search.length_penalty);
  search.coverage_penalty = options.coverage_penalty.value_or(search.coverage_penalty);
  search.alignments = options.alignments;
  // One bound that is given overrules the model's default for the other.
  const int longest =
      options.max_length.value_or(std::max(search.max_length, options.min_length.value_or(0)));
  search.max_length = std::min(longest, model.config.max_positions);
  search.min_length = options.min_length.value_or(std::min(search.min_length, search.max_length));
  if (options.max_length) search.max_length_factor = 0;
  require<OptionError>(options.n_best >= 1 && options.n_best <= ops::kMaxBeam,
                       "n-best is {}, but must be from 1 to {}", options.n_best, ops::kMaxBeam);
  if (one_search) search.hypotheses = options.n_best;
  decode::check_options(search, model.config.max_positions);
  return search;
}

}  // namespace

text::Tokens framed(const formats::StoredModel& model, const Direction& direction,
                    const text::Tokens& tokens) {
  text::Tokens all = model.source_prefix;
  all.reserve(all.size() + direction.prefix.size() + tokens.size() + 1 + direction.suffix.size());
  append(all, direction.prefix);
  append(all, tokens);
  if (model.source_has_end) all.push_back(model.rules.end);
  append(all, direction.suffix);
  return all;
}

TranslationJob::TranslationJob(const formats::StoredModel& model, Direction direction,
                               TranslateOptions options)
    : model_(model), direction_(std::move(direction)), options_(std::move(options)) {
  direction_.search = amended(direction_.search, options_, model);
  options_.temperature = direction_.search.sampling.temperature;
  require<OptionError>(text::is_valid_utf8(options_.prefix), "the prefix is not UTF-8");
  if (!options_.prefix.empty()) prefix_ = model.target_tokenizer->encode(options_.prefix);
}

Index TranslationJob::room() const {
  const size_t frame = model_.source_prefix.size() + direction_.prefix.size() + direction_.suffix.size();
  return model_.config.max_positions - static_cast<Index>(frame) - (model_.source_has_end ? 1 : 0);
}

void TranslationJob::start(decode::Scheduler& scheduler, std::string_view text) {
  scheduler_ = &scheduler;
  require(room() >= 2, "the task's prefix has {} tokens, but the model takes only {} in all",
          direction_.prefix.size(), model_.config.max_positions);
  if (text::is_blank(text)) return submit({});
  terms_ = options_.glossary.find(text);
  if (!terms_.empty()) text_ = text;
  // No token is that long, so a longer text need not be tokenized whole to know that it does not fit.
  constexpr Index kMaxTokenBytes = 64;
  if (!options_.split_sentences && static_cast<Index>(text.size()) <= room() * kMaxTokenBytes) {
    text::Tokens tokens = model_.source_tokenizer->encode(text);
    if (static_cast<Index>(tokens.size()) <= room()) {
      if (static_cast<Index>(tokens.size()) > room() / 2) unsplit_text_ = text;
      Parts whole;
      if (!tokens.empty()) whole.push_back({std::move(tokens), 0});
      return submit(whole);
    }
  }
  submit(split(text));
}

TranslationJob::Parts TranslationJob::split(std::string_view text) const {
  const text::Tokenizer& tokenizer = *model_.source_tokenizer;
  const auto count = [&](std::string_view piece) {
    return static_cast<Index>(tokenizer.encode(piece).size());
  };
  const Index longest = room() / 2;  // The translation may well be longer, and has to fit too.
  Parts parts;
  const auto add = [&](std::string_view piece, text::Tokens tokens) {
    if (!tokens.empty())
      parts.push_back({std::move(tokens), static_cast<size_t>(piece.data() - text.data())});
  };
  for (const std::string_view sentence : text::split_sentences(text)) {
    if (sentence.size() <= text::kMaxPieceBytes) {
      text::Tokens tokens = tokenizer.encode(sentence);
      if (static_cast<Index>(tokens.size()) <= longest) {
        add(sentence, std::move(tokens));
        continue;
      }
    }
    for (const std::string_view piece :
         text::split_to_fit(sentence, std::min(longest, kFragmentTokens), count))
      add(piece, tokenizer.encode(piece));
  }
  return parts;
}

// Returns the number of tokens that they demand. A term belongs to the part that it starts in.
int TranslationJob::add_terms(const Parts& parts, size_t index, model::SearchOptions& search) const {
  const Part& part = parts[index];
  const auto first_in = [&](size_t other) {
    if (other == 0 || other == parts.size()) return other == 0 ? terms_.begin() : terms_.end();
    return std::partition_point(terms_.begin(), terms_.end(), [&](const Glossary::Match& term) {
      return term.offset < parts[other].offset;
    });
  };
  const auto position_of = [&](size_t offset) {
    const std::string_view before =
        std::string_view(text_).substr(part.offset, offset - std::min(offset, part.offset));
    const size_t count =
        std::min(model_.source_tokenizer->encode(text::trim(before)).size(), part.tokens.size());
    return static_cast<int>(model_.source_prefix.size() + direction_.prefix.size() + count);
  };
  model::Controls& controls = search.controls;
  int demanded = 0;
  for (auto term = first_in(index), end = first_in(index + 1); term != end; ++term) {
    const text::Tokens phrase = phrase_tokens(*model_.target_tokenizer, term->target);
    const auto times = std::count_if(
        first_in(index), end, [&](const Glossary::Match& other) { return other.target == term->target; });
    const int first = position_of(term->offset);
    controls.hints.push_back({phrase, first, std::max(position_of(term->offset + term->size) - first, 0),
                              static_cast<int>(times)});
    if (std::find(controls.required.begin(), controls.required.end(), phrase) != controls.required.end())
      continue;
    demanded += static_cast<int>(phrase.size());
    controls.required.push_back(phrase);
  }
  if (demanded == 0) return 0;
  require<OptionError>(search.sampling.temperature == 0, "a glossary needs beam search, not sampling");
  search.beam = std::min(search.beam + kBeamPerTermToken * demanded, ops::kMaxBeam);
  return demanded;
}

decode::Request TranslationJob::request_for(const Parts& parts, size_t index) const {
  decode::Request request{framed(model_, direction_, parts[index].tokens), {}, direction_.search, {}};
  request.prompt = direction_.prompt;
  request.is_cancelled = options_.is_cancelled;
  model::SearchOptions& search = request.search;
  model::Controls& controls = search.controls;
  if (index == 0) append(controls.prefix, prefix_);
  if (model_.shortlist)
    controls.shortlist = model_.shortlist->tokens_for(request.source, model_.config.decoder.vocabulary);

  const int term_tokens = add_terms(parts, index, search);
  if (search.max_length_factor > 0) {
    const double limit = std::ceil(search.max_length_factor * static_cast<double>(request.source.size())) +
                         static_cast<double>(controls.prefix.size()) + term_tokens;
    search.max_length = static_cast<int>(std::clamp<double>(limit, search.min_length, search.max_length));
  }
  if (options_.alternatives ? index == 0 : search.sampling.temperature > 0)
    search.hypotheses = options_.n_best;
  return request;
}

void TranslationJob::submit(const Parts& parts) {
  parts_.assign(parts.size(), {});
  missing_ = parts.size();
  if (parts.empty()) promise_.set_value({});
  for (size_t i = 0; i < parts.size(); ++i) {
    decode::Request request = request_for(parts, i);
    if (options_.alignments) parts_[i].source = request.source;
    request.finish = [job = shared_from_this(), i](decode::Result result) {
      job->receive(i, std::move(result));
    };
    if (options_.alternatives && i == 0) {
      decode::submit_alternatives(*scheduler_, std::move(request));
    } else if (request.search.sampling.temperature > 0) {
      decode::submit_samples(*scheduler_, std::move(request));
    } else {
      scheduler_->submit(std::move(request));
    }
  }
}

void TranslationJob::receive(size_t part, decode::Result result) {
  parts_[part].result = std::move(result);
  if (--missing_ > 0) return;
  try {
    if (!start_over_in_parts()) promise_.set_value(join(model_, parts_, options_));
  } catch (...) {
    promise_.set_exception(std::current_exception());
  }
}

// A long text that fitted may have a translation that does not. That is a reason to split it, unless it was a
// lower limit of the caller's that ended it.
bool TranslationJob::start_over_in_parts() {
  const bool out_of_positions = direction_.search.max_length + 2 >= model_.config.max_positions;
  if (unsplit_text_.empty() || !parts_.front().result.reached_limit || !out_of_positions) return false;
  submit(split(std::exchange(unsplit_text_, {})));
  return true;
}

}  // namespace tolka::api
