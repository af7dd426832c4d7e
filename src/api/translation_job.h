#pragma once

#include <atomic>

#include "api/directions.h"
#include "api/joining.h"
#include "decode/scheduler.h"

namespace tolka::api {

// One text on its way through the scheduler: split into parts that the model takes, and joined again.
class TranslationJob : public std::enable_shared_from_this<TranslationJob> {
 public:
  // Throws an OptionError for options that no text could be translated with.
  TranslationJob(const formats::StoredModel& model, Direction direction, TranslateOptions options);

  std::future<Translation> future() { return promise_.get_future(); }
  void start(decode::Scheduler& scheduler, std::string_view text);
  // For what start() threw.
  void fail_with(const std::exception_ptr& error) { promise_.set_exception(error); }

 private:
  struct Part {
    text::Tokens tokens;
    size_t offset;  // In the text.
  };
  using Parts = std::vector<Part>;

  // The tokens of text that fit in a source.
  Index room() const;
  Parts split(std::string_view text) const;
  int add_terms(const Parts& parts, size_t index, model::SearchOptions& search) const;
  decode::Request request_for(const Parts& parts, size_t index) const;
  void submit(const Parts& parts);
  void receive(size_t part, decode::Result result);
  bool start_over_in_parts();

  const formats::StoredModel& model_;
  decode::Scheduler* scheduler_ = nullptr;
  Direction direction_;
  TranslateOptions options_;
  text::Tokens prefix_;
  std::vector<Glossary::Match> terms_;
  std::string text_;          // Kept if it has terms.
  std::string unsplit_text_;  // Kept while the text is tried whole.
  std::vector<TranslatedPart> parts_;
  std::atomic<size_t> missing_{0};
  std::promise<Translation> promise_;
};

// A text's tokens with all that the model and the direction put around a source.
text::Tokens framed(const formats::StoredModel& model, const Direction& direction,
                    const text::Tokens& tokens);

}  // namespace tolka::api
