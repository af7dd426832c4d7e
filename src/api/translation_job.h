#pragma once

#include <atomic>

#include "api/directions.h"
#include "decode/scheduler.h"
#include "tolka/translator.h"

namespace tolka::api {

// One text on its way through the scheduler: split into parts that the model takes, and joined again.
class TranslationJob : public std::enable_shared_from_this<TranslationJob> {
 public:
  TranslationJob(const formats::StoredModel& model, decode::Scheduler& scheduler, Direction direction)
      : model_(model), scheduler_(scheduler), direction_(std::move(direction)) {}

  std::future<Translation> start(std::string_view text, bool split_sentences);

 private:
  using Parts = std::vector<text::Tokens>;

  // The tokens that fit between the prefix and the end token.
  Index room() const {
    return model_.config.max_positions - static_cast<Index>(direction_.prefix.size()) - 1;
  }
  Parts split(std::string_view text) const;
  void submit(const Parts& parts);
  void receive(size_t part, decode::Result result);
  bool start_over_in_parts();
  Translation join() const;

  const formats::StoredModel& model_;
  decode::Scheduler& scheduler_;
  Direction direction_;
  std::string unsplit_text_;  // Kept while the text is tried whole.
  std::vector<decode::Result> results_;
  std::atomic<size_t> missing_{0};
  std::promise<Translation> promise_;
};

// The prefix, the tokens and the end token.
text::Tokens framed(const text::Tokens& prefix, const text::Tokens& tokens, int end_token);

}  // namespace tolka::api
