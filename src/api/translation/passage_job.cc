#include "api/translation/passage_job.h"

#include <utility>

#include "api/translation/placing.h"
#include "api/translation/reranking.h"
#include "api/translation/sentences.h"
#include "core/ascii.h"
#include "text/segments.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

bool is_copy(const std::vector<Word>& words, std::string_view text, Span sentence) {
  size_t at = sentence.start;
  const auto goes_on_with = [&](std::string_view piece) {
    at += piece.size();
    return at <= sentence.end && text.substr(at - piece.size(), piece.size()) == piece;
  };
  for (const Word& word : words) {
    if (!goes_on_with(word.gap) || (!word.copy.empty() && word.copy.start != at)) return false;
    if (!goes_on_with(word.copy.empty() ? word.text : word.copy.of(text))) return false;
  }
  return at == sentence.end;
}

}  // namespace

std::string text_of(const Inlines& inlines) {
  std::string text;
  for (const Inline& item : inlines) text += item.kind == Inline::kWrap ? " " : item.text;
  return text;
}

PassageJob::PassageJob(std::shared_ptr<const Searcher> searcher, documents::Passage passage)
    : searcher_(std::move(searcher)), passage_(std::move(passage)), message_(passage_.content) {
  for (const Inlines& inlines : message_.parts()) {
    PreparedText& part = parts_.emplace_back(inlines, searcher_->options().glossary);
    if (searcher_->prompt() != nullptr) part.sentences = as_paragraphs(part.text, part.sentences);
    // A text that is no document has line 0, and its own line feeds count.
    Index line = std::max<Index>(passage_.line, 1);
    size_t counted = 0;
    for (const Span& span : part.sentences) {
      const std::string_view before = Span{std::exchange(counted, span.start), span.start}.of(part.text);
      if (passage_.line == 0) line += std::count(before.begin(), before.end(), '\n');
      sentences_.push_back({parts_.size() - 1, span, line});
    }
  }
  if (!searcher_->options().prefix.empty() && !sentences_.empty()) share_prefix();
}

// Each sentence of the prefix starts the translation of one of the source. What the model does not see is
// left out.
void PassageJob::share_prefix() {
  std::string prefix = searcher_->options().prefix;
  const PreparedText& first = parts_[sentences_.front().part];
  for (const Element& element : first.elements) {
    for (const std::string& tag : {element.open.text, element.close.text}) {
      const size_t at = element.open.kind == Inline::kOpen ? prefix.find(tag) : std::string::npos;
      if (at != std::string::npos) prefix.erase(at, tag.size());
    }
  }
  const std::string_view lead =
      text::trim(std::string_view(first.text).substr(0, sentences_.front().span.start));
  std::string_view rest = text::trim(prefix);
  if (starts_with(rest, lead)) rest = text::trim(rest.substr(lead.size()));
  for (const std::string_view sentence : text::split_sentences(rest)) {
    const bool is_last = prefixes_.size() + 1 == sentences_.size() || searcher_->prompt() != nullptr;
    prefixes_.emplace_back(is_last ? rest.substr(span_of(sentence, rest).start) : sentence);
    if (is_last) break;
  }
}

SentenceJob PassageJob::job_for(size_t sentence) const {
  const Sentence& own = sentences_[sentence];
  const bool branches =
      searcher_->options().alternatives && sentence + 1 == std::max<size_t>(prefixes_.size(), 1);
  return {searcher_, parts_[own.part], own.span, sentence < prefixes_.size() ? prefixes_[sentence] : "",
          branches};
}

void PassageJob::set_results(size_t sentence, std::vector<TranslatedSentence> results) {
  for (TranslatedSentence& result : results) {
    for (Finding& finding : result.findings) {
      finding.line = sentences_[sentence].line;
      finding.part = passage_.part;
    }
    for (Rating& rating : result.ratings) {
      rating.line = sentences_[sentence].line;
      rating.part = passage_.part;
    }
  }
  sentences_[sentence].results = std::move(results);
}

TranslatedPassage PassageJob::assemble(const std::vector<size_t>& ranks, bool is_last) {
  TranslatedPassage whole;
  std::vector<Inlines> translations;
  bool is_unchanged = true;
  size_t next = 0;
  for (size_t i = 0; i < parts_.size(); ++i) {
    const PreparedText& part = parts_[i];
    std::vector<std::vector<Word>> words;
    bool is_same = true;
    for (const Span& span : part.sentences) {
      TranslatedSentence& result = sentences_[next].results[ranks[next]];
      ++next;
      add_figures(result, whole);
      is_same = is_same && is_copy(result.words, part.text, span);
      is_last ? words.push_back(std::move(result.words)) : words.push_back(result.words);
    }
    translations.push_back(is_same ? message_.parts()[i]
                                   : place_marks(part, part.sentences, std::move(words)));
    is_unchanged = is_unchanged && is_same;
  }
  whole.content = is_unchanged ? passage_.content : message_.assemble(std::move(translations));
  whole.text = text_of(whole.content);
  return whole;
}

TranslatedPassage PassageJob::finish() {
  // One fault outweighs any difference between scores.
  constexpr double kScorePerCost = -1e4;
  std::vector<std::vector<double>> scores;
  for (const Sentence& sentence : sentences_) {
    std::vector<double>& own = scores.emplace_back();
    for (const TranslatedSentence& result : sentence.results)
      own.push_back((result.ratings.empty() ? result.score : merit_of(result.ratings[0])) +
                    kScorePerCost * result.cost);
  }
  const std::vector<std::vector<size_t>> combinations =
      combine(scores, !searcher_->samples() && !searcher_->options().alternatives);
  TranslatedPassage best = assemble(combinations.front(), combinations.size() == 1);
  for (size_t i = 1; i < combinations.size(); ++i)
    best.others.push_back(assemble(combinations[i], i + 1 == combinations.size()));
  return best;
}

}  // namespace tolka::api
