#pragma once

#include <optional>

#include "api/translation/restoring.h"
#include "api/translation/search.h"

namespace tolka::api {

// One translation of a sentence. Its `text` is set only for a metric, and its findings have no line.
struct TranslatedSentence : Translation {
  std::vector<Word> words;
  int cost = 0;  // Of its faults.
};

// The searches for one sentence. The first is free, since a good model needs no help and constraints are
// slow. Each further one is constrained against the faults of the best translation so far.
class SentenceJob {
 public:
  SentenceJob(std::shared_ptr<const Searcher> searcher, const PreparedText& passage, Span sentence,
              std::string prefix, bool gives_alternatives);

  // Whether to call search() once more.
  bool wants_search() const { return wants_search_; }
  void search(Searcher::Done done) const;
  // Takes what the search gave.
  void receive(std::vector<Hypothesis> hypotheses);
  // For a metric. Empty if the model has had nothing to translate.
  std::string source() const { return best_.empty() ? "" : passage_.shown(sentence_); }
  // As many as the searcher has candidates, best first.
  std::vector<TranslatedSentence> results() const;

 private:
  bool can_choose() const;
  bool constrain_against(const Candidate& candidate);
  bool require_phrase(Span source, const std::string& spelling);
  Tokenizers tokenizers() const;
  void check_phrases(Candidate& candidate) const;

  std::shared_ptr<const Searcher> searcher_;
  const PreparedText& passage_;
  Span sentence_;
  ModelInput input_;
  Constraints constraints_;
  std::vector<Span> abandoned_;  // The sources of phrases that the model would not put in their places.
  bool wants_search_;
  int searches_ = 0;
  std::vector<Candidate> best_;
  NumberChanges first_numbers_;  // Of the first search.
};

}  // namespace tolka::api
