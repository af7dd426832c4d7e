#include "api/translation/search.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <utility>

#include "api/language_pairs.h"
#include "api/search_options.h"
#include "api/translation/inline_tags.h"
#include "api/translation/remarks.h"
#include "api/translation/reranking.h"
#include "core/error.h"
#include "decode/alternatives.h"
#include "text/segments.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

// Translators learn from single sentences, and drop words from an endless one long before their positions run
// out. So a sentence that has to be cut is cut to about the longest that they have seen often.
constexpr Index kFragmentTokens = 64;

// Hypotheses that have come different ways into the phrases each need room in the beam.
constexpr int kBeamPerPhraseToken = 1;

void append(text::Tokens& tokens, const text::Tokens& more) {
  tokens.insert(tokens.end(), more.begin(), more.end());
}

model::SearchOptions amended(model::SearchOptions search, const TranslateOptions& options, int candidates,
                             const formats::StoredModel& model) {
  // A beam that is asked for overrules a model that samples by itself.
  if (options.beam.value_or(1) > 1) search.sampling = {};
  amend_controls(search, options, *model.target_tokenizer);
  const bool one_search = !options.alternatives && search.sampling.temperature == 0;
  search.beam = options.beam.value_or(one_search ? std::max(search.beam, std::min(candidates, ops::kMaxBeam))
                                                 : search.beam);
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
  if (one_search) search.hypotheses = candidates;
  decode::check_options(search, model.config.max_positions);
  return search;
}

class Search : public std::enable_shared_from_this<Search> {
 public:
  Search(std::shared_ptr<const Searcher> searcher, std::string_view text, Constraints constraints,
         Searcher::Done done)
      : searcher_(std::move(searcher)),
        model_(searcher_->model()),
        options_(searcher_->options()),
        text_(text),
        constraints_(std::move(constraints)),
        done_(std::move(done)) {}

  void start(text::Tokens tokens) {
    const Index room = searcher_->room();
    require(room >= 2,
            "the task's prefix or prompt leaves no room for a text; the model takes only {} tokens in all",
            model_.config.max_positions);
    if (text::is_blank(text_)) return submit({});
    // No token is that long, so a longer text need not be tokenized whole to know that it does not fit.
    constexpr Index kMaxTokenBytes = 64;
    const bool splits = options_.raw && options_.split_sentences;
    if (splits || static_cast<Index>(text_.size()) > room * kMaxTokenBytes) return submit(split());
    if (tokens.empty()) tokens = model_.source_tokenizer->encode(text_);
    const auto count = static_cast<Index>(tokens.size());
    if (count > (constraints_.part_tokens > 0 ? constraints_.part_tokens : room)) return submit(split());
    may_start_over_ = count > room / 2;
    Parts whole;
    if (count > 0) whole.push_back({std::move(tokens), 0, text_.size()});
    submit(whole);
  }

 private:
  struct Part {
    text::Tokens tokens;
    size_t offset;  // In the text.
    size_t size;
  };
  using Parts = std::vector<Part>;

  Parts split() const {
    const text::Tokenizer& tokenizer = *model_.source_tokenizer;
    const auto count = [&](std::string_view piece) {
      return static_cast<Index>(tokenizer.encode(piece).size());
    };
    // The translation may well be longer, and has to fit too.
    const Index longest = constraints_.part_tokens > 0 ? constraints_.part_tokens : searcher_->room() / 2;
    Parts parts;
    const auto add = [&](std::string_view piece, text::Tokens tokens) {
      if (!tokens.empty()) parts.push_back({std::move(tokens), span_of(piece, text_).start, piece.size()});
    };
    for (const std::string_view sentence : text::split_sentences(text_)) {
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

  // Returns the number of tokens that they demand. A phrase belongs to the part that its source starts in.
  int add_phrases(const Parts& parts, size_t index, model::SearchOptions& search) const {
    const Part& part = parts[index];
    const std::vector<Phrase>& phrases = constraints_.phrases;
    const auto first_in = [&](size_t other) {
      if (other == 0 || other == parts.size()) return other == 0 ? phrases.begin() : phrases.end();
      return std::partition_point(phrases.begin(), phrases.end(), [&](const Phrase& phrase) {
        return phrase.source.start < parts[other].offset;
      });
    };
    const auto position_of = [&](size_t offset) {
      const std::string_view before = Span{part.offset, std::max(offset, part.offset)}.of(text_);
      const size_t count =
          std::min(model_.source_tokenizer->encode(text::trim(before)).size(), part.tokens.size());
      return static_cast<int>(searcher_->leading_tokens() + count);
    };
    model::Controls& controls = search.controls;
    int demanded = 0;
    for (auto phrase = first_in(index), end = first_in(index + 1); phrase != end; ++phrase) {
      const text::Tokens& tokens = phrase->tokens;
      const auto times =
          std::count_if(first_in(index), end, [&](const Phrase& other) { return other.tokens == tokens; });
      const int first = position_of(phrase->source.start);
      if (searcher_->prompt() == nullptr) {
        controls.hints.push_back(
            {tokens, first, std::max(position_of(phrase->source.end) - first, 0), static_cast<int>(times)});
      }
      if (std::find(controls.required.begin(), controls.required.end(), tokens) != controls.required.end())
        continue;
      demanded += static_cast<int>(tokens.size());
      controls.required.push_back(tokens);
    }
    search.beam = std::min(search.beam + kBeamPerPhraseToken * demanded, ops::kMaxBeam);
    return demanded;
  }

  decode::Request request_for(const Parts& parts, size_t index) const {
    const Direction& direction = searcher_->direction();
    decode::Request request{framed(model_, direction, parts[index].tokens),
                            decode::SearchTask{direction.search}};
    request.prompt = direction.prompt;
    request.search().is_urgent = constraints_.is_retry;
    request.is_cancelled = options_.is_cancelled;
    model::SearchOptions& search = request.search();
    model::Controls& controls = search.controls;
    if (index == 0 && !constraints_.prefix.empty())
      append(controls.prefix, model_.target_tokenizer->encode(constraints_.prefix));
    if (model_.shortlist)
      controls.shortlist = model_.shortlist->tokens_for(request.source, model_.config.decoder.vocabulary);
    controls.suppressed.insert(controls.suppressed.end(), constraints_.suppressed.begin(),
                               constraints_.suppressed.end());
    if (controls.no_repeat_ngram == 0) controls.no_repeat_ngram = constraints_.no_repeat_ngram;
    search.alignments =
        search.alignments || (constraints_.gives_alignments && searcher_->prompt() == nullptr);
    search.beam = std::max(search.beam, constraints_.least_beam);
    if (constraints_.gives_whole_beam) search.hypotheses = std::max(search.hypotheses, search.enough_ended());

    const auto forced = static_cast<double>(controls.prefix.size()) + add_phrases(parts, index, search);
    const auto limit_to = [&](double length) {
      search.max_length =
          static_cast<int>(std::clamp<double>(length + forced, search.min_length, search.max_length));
    };
    if (search.max_length_factor > 0)
      limit_to(std::ceil(search.max_length_factor * static_cast<double>(request.source.size())));
    if (constraints_.max_length > 0) limit_to(static_cast<double>(constraints_.max_length));
    if (options_.alternatives ? constraints_.gives_alternatives && index == 0 : searcher_->samples())
      search.hypotheses = searcher_->candidates();
    if (searcher_->prompt() != nullptr) {
      // Some scripts take a token for each byte.
      if (!options_.max_length)
        limit_to(4 * static_cast<double>(parts[index].tokens.size() + 8) +
                 static_cast<double>(parts[index].size));
      ask_language_model(parts[index], request);
    }
    return request;
  }

  void ask_language_model(const Part& part, decode::Request& request) const {
    const Span span{part.offset, part.offset + part.size};
    std::vector<Glossary::Term> terms;
    for (const auto& [source, target] : constraints_.terms) {
      const auto is_it = [&, source = source](const Glossary::Term& term) {
        return term.source == source.of(text_);
      };
      if (source.overlaps(span) && std::none_of(terms.begin(), terms.end(), is_it))
        terms.push_back({std::string(source.of(text_)), target});
    }
    Prompt prompt = searcher_->prompt()->for_text(with_tags(text_, span, constraints_.marks), terms);
    request.source = std::move(prompt.tokens);
    const auto length = static_cast<int>(request.source.size());
    decode::SearchTask& search = request.search();
    search.max_length = std::clamp(model_.config.max_positions + 1 - length, 1, search.max_length);
    search.min_length = std::min(search.min_length, search.max_length);
    search.cache_key = options_.cache_key;
    search.controls.forgotten = length;  // A translation may well repeat its source's names.
    search.ends = end_tokens(prompt.end.value_or(model_.rules.end), model_.rules);
    const text::Tokenizer& tokenizer = *model_.target_tokenizer;
    // After a label, a word starts with a space.
    if (!search.controls.prefix.empty() && !text::is_blank(tokenizer.bytes_of(request.source.back())))
      search.controls.prefix = phrase_tokens(tokenizer, constraints_.prefix);
    if (!options_.raw) keep_to_one_line(search);
    if (search.beam == 1 && !options_.alternatives && !options_.raw)
      search.on_token = line_follower(span.of(text_));
  }

  void keep_to_one_line(decode::SearchTask& search) const {
    const text::Tokenizer& tokenizer = *model_.target_tokenizer;
    std::vector<int>& ends = *search.ends;
    // Neither a required phrase nor the minimum length may be met in a remark.
    const bool bans_line_ends = !search.controls.required.empty() || search.min_length > 0;
    if (searcher_->prompt()->starts_answer()) {
      // No introduction can come, so a line's end is the text's, and no beam is spent on what follows.
      search.min_length = std::max(search.min_length, 1);
      for (const char* line_end : {"\n", "\n\n"}) {
        const text::Tokens tokens = tokenizer.encode(line_end);
        if (!tokens.empty() && tokenizer.bytes_of(tokens.back()) == line_end && ends.size() < ops::kMaxEnds)
          ends.push_back(tokens.back());
      }
    }
    for (int token = 0; bans_line_ends && token < model_.config.decoder.vocabulary; ++token) {
      if (tokenizer.bytes_of(token).find('\n') != std::string_view::npos &&
          std::count(ends.begin(), ends.end(), token) == 0)
        search.controls.suppressed.push_back({token});
    }
  }

  // Gets a language model's tokens, and gives false at the one that ends the translation's line.
  std::function<bool(int, float)> line_follower(std::string_view source) const {
    return [&tokenizer = *model_.target_tokenizer, source = std::string(source), answer = std::string()](
               int token, float /*score*/) mutable {
      answer += tokenizer.bytes_of(token);
      return tokenizer.bytes_of(token).find('\n') == std::string_view::npos ||
             !has_translation(answer, source);
    };
  }

  // What follows the line is no fault of the translation's.
  void cut_after_line(decode::Result& result, std::string_view source) const {
    for (decode::Result& other : result.runners_up) cut_after_line(other, source);
    const std::function<bool(int, float)> goes_on = line_follower(source);
    size_t count = 0;
    while (count < result.tokens.size() && goes_on(result.tokens[count], 0)) ++count;
    if (count++ == result.tokens.size()) return;
    result.tokens.resize(count);
    result.token_scores.resize(count);
    result.reached_limit = false;
    result.log_probability = std::accumulate(result.token_scores.begin(), result.token_scores.end(), 0.0F);
    result.score = result.log_probability /
                   std::pow(static_cast<float>(count), searcher_->direction().search.length_penalty);
  }

  void submit(const Parts& parts) {
    parts_.assign(parts.size(), {});
    sources_.clear();
    for (const Part& part : parts) sources_.push_back(Span{part.offset, part.offset + part.size}.of(text_));
    missing_ = parts.size();
    if (parts.empty()) return done_({{}}, nullptr);
    decode::Scheduler& scheduler = searcher_->engine().replicas.least_busy();
    for (size_t i = 0; i < parts.size(); ++i) {
      decode::Request request = request_for(parts, i);
      if (request.search().alignments) parts_[i].source = request.source;
      if (model_.replaces_unknowns) {
        request.search().alignments = true;
        parts_[i].copied_source.emplace(*model_.source_tokenizer,
                                        text_.substr(parts[i].offset, parts[i].size), parts[i].tokens,
                                        searcher_->leading_tokens(), request.source.size());
      }
      request.finish = [search = shared_from_this(), i](decode::Result result) mutable {
        // The scheduler keeps a request for another step, and should not be the one to free the search.
        std::exchange(search, nullptr)->receive(i, std::move(result));
      };
      if (constraints_.gives_alternatives && i == 0) {
        decode::submit_alternatives(scheduler, std::move(request));
      } else if (searcher_->samples()) {
        decode::submit_samples(scheduler, std::move(request));
      } else {
        scheduler.submit(std::move(request));
      }
    }
  }

  void receive(size_t part, decode::Result result) {
    parts_[part].result = std::move(result);
    if (--missing_ > 0) return;
    const Engine& engine = searcher_->engine();
    if (engine.helpers == nullptr || !engine.replicas.is_busy()) return finish();
    engine.helpers->add([search = shared_from_this()] { search->finish(); });
  }

  void finish() {
    std::vector<Hypothesis> hypotheses;
    try {
      throw_any_error();
      // A long text that fitted may have a translation that does not. That is a reason to split it, unless it
      // was a lower limit of the caller's that ended it.
      const bool is_out_of_positions =
          searcher_->direction().search.max_length + 2 >= model_.config.max_positions;
      if (std::exchange(may_start_over_, false) && parts_.front().result.reached_limit && is_out_of_positions)
        return submit(split());
      for (size_t i = 0; i < parts_.size() && searcher_->prompt() != nullptr; ++i) {
        if (!options_.raw) cut_after_line(parts_[i].result, sources_[i]);
        parts_[i].clean = [this, i](const std::string& answer) {
          return options_.raw
                     ? std::string(text::trim(answer))
                     : translation_in(answer, sources_[i], language_name(searcher_->direction().target));
        };
      }
      const bool is_by_score = !options_.alternatives && !searcher_->samples();
      hypotheses = join(model_, parts_, is_by_score, options_.token_scores || !parts_.front().source.empty());
      if (searcher_->prompt() != nullptr && !options_.raw) link(hypotheses, is_by_score);
    } catch (...) {
      return done_({}, std::current_exception());
    }
    done_(std::move(hypotheses), nullptr);
  }

  // Those that differed only in their remarks or tags count once.
  void link(std::vector<Hypothesis>& hypotheses, bool drops_twins) const {
    for (auto own = hypotheses.begin(); own != hypotheses.end();) {
      own->links = take_tags(own->text, text_, constraints_.marks);
      const auto is_twin = [&](const Hypothesis& other) { return other.text == own->text; };
      own = drops_twins && std::any_of(hypotheses.begin(), own, is_twin) ? hypotheses.erase(own) : own + 1;
    }
  }

  void throw_any_error() const {
    try {
      for (const TranslatedPart& part : parts_) {
        if (part.result.error) std::rethrow_exception(part.result.error);
      }
    } catch (const decode::KvCacheTooSmall&) {
      throw;
    } catch (const Error& error) {
      throw SearchFailed(error.what());
    }
  }

  std::shared_ptr<const Searcher> searcher_;
  const formats::StoredModel& model_;
  const TranslateOptions& options_;
  std::string text_;
  Constraints constraints_;
  Searcher::Done done_;
  bool may_start_over_ = false;
  std::vector<TranslatedPart> parts_;
  std::vector<std::string_view> sources_;  // Of the parts.
  std::atomic<size_t> missing_{0};
};

}  // namespace

Searcher::Searcher(Engine& engine, Direction direction, TranslateOptions options)
    : engine_(engine),
      direction_(std::move(direction)),
      options_(std::move(options)),
      candidates_(count_candidates(engine, options_)) {
  direction_.search = amended(direction_.search, options_, candidates_, engine.stored);
  require<OptionError>(text::is_valid_utf8(options_.prefix), "the prefix is not UTF-8");
  if (model().config.has_encoder()) {
    require<OptionError>(options_.prompt.empty(), "only a language model takes a prompt");
    return;
  }
  prompt_.emplace(engine.stored, engine.chat_template(), engine.name, direction_, options_.prompt);
  require<OptionError>(!direction_.search.needs_alignments(),
                       "alignments and coverage need a model with an encoder");
  prompt_tokens_ = static_cast<Index>(prompt_->for_text("", {}).tokens.size());
}

Index Searcher::room() const {
  // A language model's positions hold the translation too.
  if (prompt_) return (model().config.max_positions - prompt_tokens_) / 2;
  const size_t frame = leading_tokens() + direction_.suffix.size() + (model().source_has_end ? 1 : 0);
  return model().config.max_positions - static_cast<Index>(frame);
}

void search(std::shared_ptr<const Searcher> searcher, std::string_view text, text::Tokens tokens,
            Constraints constraints, Searcher::Done done) {
  std::make_shared<Search>(std::move(searcher), text, std::move(constraints), std::move(done))
      ->start(std::move(tokens));
}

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

}  // namespace tolka::api
