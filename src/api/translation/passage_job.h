#pragma once

#include "api/translation/message.h"
#include "api/translation/sentence_job.h"

namespace tolka::api {

// Its text is that of its content, with no marks.
struct TranslatedPassage : Translation {
  Inlines content;
};

std::string text_of(const Inlines& inlines);

// A passage as its sentences, and their translations as the passage's.
class PassageJob {
 public:
  PassageJob(std::shared_ptr<const Searcher> searcher, documents::Passage passage);

  size_t sentence_count() const { return sentences_.size(); }
  // Several threads may call these two at once, for different sentences. The job lasts no longer than this.
  SentenceJob job_for(size_t sentence) const;
  void set_results(size_t sentence, std::vector<TranslatedSentence> results);
  // Once each sentence has its results.
  TranslatedPassage finish();

 private:
  struct Sentence {
    size_t part;  // Of the message.
    Span span;
    Index line;
    std::vector<TranslatedSentence> results = {};
  };

  void share_prefix();
  TranslatedPassage assemble(const std::vector<size_t>& ranks, bool is_last);

  std::shared_ptr<const Searcher> searcher_;
  documents::Passage passage_;
  Message message_;
  std::vector<PreparedText> parts_;
  std::vector<Sentence> sentences_;
  std::vector<std::string> prefixes_;  // Of the first sentences.
};

}  // namespace tolka::api
