#include "api/translation/sentence_job.h"

#include "api/search_options.h"
#include "api/translation/characters.h"
#include "api/translation/findings.h"
#include "api/translation/remarks.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

constexpr int kMaxSearches = 3;
// More would not fit in the beam, or in the translation.
constexpr size_t kMaxPhraseTokens = 48;
// A fragment of fewer tokens has lost its sense.
constexpr Index kFewestPartTokens = 8;

// The best decides, and then the others.
std::pair<int, int> cost_of(const std::vector<Candidate>& candidates) {
  int sum = 0;
  for (const Candidate& candidate : candidates) sum += candidate.faults.cost();
  return {candidates.front().faults.cost(), sum};
}

}  // namespace

SentenceJob::SentenceJob(std::shared_ptr<const Searcher> searcher, const PreparedText& passage, Span sentence,
                         std::string prefix, bool gives_alternatives)
    : searcher_(std::move(searcher)),
      passage_(passage),
      sentence_(sentence),
      input_(passage, sentence, searcher_->model(), /*keeps_capitals=*/searcher_->prompt() != nullptr),
      wants_search_(input_.needs_model) {
  size_t done = 0;
  for (const Demand& demand : input_.demands) {
    require<OptionError>(demand.term.empty() || !searcher_->samples(),
                         "a glossary needs beam search, not sampling");
    if (prefix.empty() || !demand.has_stand_in) continue;
    const std::string_view result = demand.term.empty() ? demand.span.of(passage.text) : demand.term;
    size_t at = prefix.find(result, done);
    if (at == std::string::npos && result.size() > 1) at = prefix.find(result);
    if (at == std::string::npos) continue;
    prefix.replace(at, result.size(), demand.spelling);
    done = at + demand.spelling.size();
  }
  constraints_.prefix = std::move(prefix);
  constraints_.gives_alternatives = gives_alternatives;
  constraints_.gives_whole_beam = can_choose() && (!input_.demands.empty() || has_digit(input_.text));
  constraints_.gives_alignments =
      !input_.demands.empty() || !input_.capitals.empty() || passage.has_mark_within(sentence);
  constraints_.part_tokens =
      searcher_->room() / 2;  // The translation may well be longer, and has to fit too.
  for (const Demand& demand : input_.demands) {
    if (searcher_->options().alternatives && !demand.term.empty())
      require_phrase(demand.seen, demand.spelling);
    if (searcher_->prompt() != nullptr && !demand.has_stand_in)
      constraints_.terms.emplace_back(demand.seen, demand.term);
  }
  if (searcher_->prompt() != nullptr) constraints_.marks = input_.marks_of(passage, sentence);
}

// Samples and alternatives are what the caller asked for, whatever their faults.
bool SentenceJob::can_choose() const {
  return !searcher_->samples() && !searcher_->options().alternatives;
}

void SentenceJob::search(Searcher::Done done) const {
  api::search(searcher_, input_.text, input_.tokens, constraints_, std::move(done));
}

Tokenizers SentenceJob::tokenizers() const {
  const formats::StoredModel& model = searcher_->model();
  return {*model.source_tokenizer, *model.target_tokenizer, searcher_->leading_tokens()};
}

// A model that will not have a phrase in its place tacks it on elsewhere, or puts it beside a wrong number.
void SentenceJob::check_phrases(Candidate& candidate) const {
  constexpr float kLeastAttention = 0.1F;
  const std::string& text = candidate.text;
  Faults& faults = candidate.faults;
  const auto is_still_there = [&](const std::string& wrong) {
    return text.find(wrong) != std::string::npos && input_.text.find(wrong) == std::string::npos;
  };
  if (faults.numbers.lost.empty() &&
      std::any_of(first_numbers_.added.begin(), first_numbers_.added.end(), is_still_there))
    faults.numbers = first_numbers_;
  if (candidate.links) return;
  std::vector<Word> words = words_of(text);
  align(words, input_.text, candidate, tokenizers());
  for (const Phrase& phrase : constraints_.phrases) {
    const std::string spelling(text::trim(tokenizers().target.decode(phrase.tokens)));
    const auto is_part = [&](const Word& word) {
      return spelling.find(word.text) != std::string::npos || word.text.find(spelling) != std::string::npos;
    };
    const auto is_in_place = [&](const Word& word) {
      return is_part(word) && share_within(word, phrase.source) >= kLeastAttention;
    };
    const auto is_twin = [&](const Phrase& other) {
      return &other != &phrase && other.tokens == phrase.tokens;
    };
    const size_t at = text.find(spelling);
    const bool runs_into_word = at != std::string::npos && has_digit(spelling) &&
                                is_small_letter(code_at(text, at + spelling.size())) &&
                                !text::is_letter(code_at(input_.text, phrase.source.end));
    if (at != std::string::npos &&
        (runs_into_word || std::none_of(words.begin(), words.end(), is_in_place)) &&
        std::none_of(constraints_.phrases.begin(), constraints_.phrases.end(), is_twin))
      faults.misplaced.push_back(phrase.source);
  }
}

void SentenceJob::receive(std::vector<Hypothesis> hypotheses) {
  const TranslateOptions& options = searcher_->options();
  const Checker checker(input_, searcher_->model(), searcher_->engine().missing_capitals,
                        searcher_->direction().search.controls.prefix.size());
  // What the caller's own limit has cut short lacks much, and no search can mend that.
  const bool is_limited = options.max_length && hypotheses.front().reached_limit && searches_ == 0;
  const bool chooses = can_choose() && !is_limited;
  std::vector<Candidate> candidates;
  for (size_t i = 0, good = 0; i < hypotheses.size() && good < static_cast<size_t>(searcher_->candidates());
       ++i) {
    Candidate& candidate = candidates.emplace_back(checker.check(std::move(hypotheses[i])));
    if (searches_ > 0 && !constraints_.phrases.empty()) check_phrases(candidate);
    candidate.faults.is_reply = candidate.links && !text::is_blank(candidate.text) &&
                                is_reply(candidate.text, input_.text, searcher_->direction().target);
    if (options.min_length) candidate.faults.is_long = false;
    good += !chooses || candidate.faults.cost() == 0 ? 1 : 0;
  }
  if (chooses) {
    std::stable_sort(candidates.begin(), candidates.end(), [](const Candidate& a, const Candidate& b) {
      return a.faults.cost() < b.faults.cost();
    });
  }
  candidates.resize(std::min<size_t>(candidates.size(), searcher_->candidates()));
  if (searches_ == 0) first_numbers_ = candidates.front().faults.numbers;
  wants_search_ = false;
  constraints_.is_retry = true;
  if (++searches_ < kMaxSearches && chooses) {
    for (size_t i = 0; i < std::min<size_t>(candidates.size(), options.n_best); ++i)
      wants_search_ = constrain_against(candidates[i]) || wants_search_;
  }
  if (best_.empty() || cost_of(candidates) < cost_of(best_)) best_ = std::move(candidates);
}

// Returns whether it is new, and can be met.
bool SentenceJob::require_phrase(Span source, const std::string& spelling) {
  std::vector<Phrase>& phrases = constraints_.phrases;
  const text::Tokenizer& tokenizer = *searcher_->model().target_tokenizer;
  const text::Tokens tokens = phrase_tokens(tokenizer, spelling);
  if (std::any_of(abandoned_.begin(), abandoned_.end(), [&](Span other) { return other.overlaps(source); }))
    return false;
  size_t total = tokens.size() + tokenizer.encode(constraints_.prefix).size() +
                 searcher_->direction().search.controls.prefix.size();
  for (const Phrase& phrase : phrases) {
    if (phrase.source.overlaps(source)) return false;
    total += phrase.tokens.size();
  }
  const auto is_unknown = [&](int32_t token) { return tokenizer.is_special(token); };
  if (spelling.empty() || std::any_of(tokens.begin(), tokens.end(), is_unknown) ||
      total > std::min<size_t>(kMaxPhraseTokens, searcher_->direction().search.max_length))
    return false;
  const auto is_before = [&](const Phrase& phrase) { return phrase.source.start < source.start; };
  phrases.insert(std::partition_point(phrases.begin(), phrases.end(), is_before), {source, tokens});
  return true;
}

// Returns whether that has changed the constraints.
bool SentenceJob::constrain_against(const Candidate& candidate) {
  const Faults& faults = candidate.faults;
  // A translation is often among the runners-up of a reply.
  if (constexpr int kBeam = 4; faults.is_reply && constraints_.least_beam < kBeam) {
    constraints_.least_beam = kBeam;
    return constraints_.gives_whole_beam = true;
  }
  bool is_changed = !faults.misplaced.empty();
  for (const Span& source : faults.misplaced) {
    std::vector<Phrase>& phrases = constraints_.phrases;
    const auto is_it = [&](const Phrase& phrase) { return phrase.source.overlaps(source); };
    phrases.erase(std::remove_if(phrases.begin(), phrases.end(), is_it), phrases.end());
    abandoned_.push_back(source);
  }
  std::vector<text::Tokens> unwanted = faults.unknown;
  if (!faults.loop.empty()) unwanted.push_back(faults.loop);
  for (const text::Tokens& sequence : unwanted) {
    std::vector<text::Tokens>& suppressed = constraints_.suppressed;
    if (std::count(suppressed.begin(), suppressed.end(), sequence) > 0) continue;
    suppressed.push_back(sequence);
    is_changed = true;
  }
  const bool runs_on =
      !faults.loop.empty() || faults.is_long || (faults.is_cut && constraints_.max_length > 0);
  if (runs_on && constraints_.no_repeat_ngram == 0) {
    // Words of a vocabulary of characters have many tokens in common.
    constraints_.no_repeat_ngram = 2 * input_.tokens.size() > input_.text.size() ? 12 : 3;
    is_changed = true;
  }
  // A model that leaves out a clause does translate it alone.
  const auto size = static_cast<Index>(input_.tokens.size());
  const Index part_tokens = std::min(size * 2 / 3, constraints_.part_tokens * 2 / 3);
  const bool is_split =
      (faults.is_short || (faults.lacks_a_clause && searches_ == 1) || (faults.is_cut && !runs_on)) &&
      part_tokens >= kFewestPartTokens;
  if (is_split) {
    constraints_.part_tokens = part_tokens;
    return true;
  }
  if (!faults.missing.empty() || faults.blemishes > 0 || !faults.numbers.lost.empty()) {
    for (const Demand& demand : input_.demands)
      is_changed = require_phrase(demand.seen, demand.spelling) || is_changed;
    for (const NumberChanges::Lost& lost : faults.numbers.lost)
      is_changed = require_phrase(lost.span, lost.spelling) || is_changed;
  }
  // Where a phrase is unlikely, the length penalty would reward any padding around it.
  if (!constraints_.phrases.empty() && constraints_.max_length == 0) {
    constexpr Index kSlack = 6;
    constraints_.max_length = (runs_on ? 2 * size : std::max(candidate.token_count, size)) + kSlack;
    constraints_.gives_whole_beam = constraints_.gives_alignments = true;
  }
  // With no constraint left, it would be the first search again.
  return is_changed && (!constraints_.phrases.empty() || !constraints_.suppressed.empty() ||
                        constraints_.no_repeat_ngram > 0);
}

std::vector<TranslatedSentence> SentenceJob::results() const {
  const TranslateOptions& options = searcher_->options();
  const Restorer restorer{passage_, sentence_, input_, tokenizers(), searcher_->direction().target};
  std::vector<TranslatedSentence> results;
  const auto add = [&](const Candidate& candidate) {
    TranslatedSentence& result = results.emplace_back();
    add_figures(candidate, result);
    result.words = text::is_blank(candidate.text) ? restorer.words_of_source() : restorer.words(candidate);
    result.findings = findings_of(candidate, restorer, result.words);
    result.cost = candidate.faults.cost();
    if (searcher_->engine().metric != nullptr) result.text = text_of(result.words, passage_);
    if (options.alignments) return;
    // Alignments that were only for the restoring are far larger than the words.
    result.source_pieces = {};
    if (!options.token_scores) result.tokens = {};
    for (Token& token : result.tokens) token = {std::move(token.piece), token.log_probability, {}, 0};
  };
  for (const Candidate& candidate : best_) add(candidate);
  if (best_.empty()) add({});
  return results;
}

}  // namespace tolka::api
