#pragma once

#include "api/chat/reasoning.h"
#include "api/chat/stop_texts.h"

namespace tolka::api {

// Turns one request's tokens into its Continuation as they come. It lives on the scheduler's thread.
class TextStream {
 public:
  TextStream(const formats::StoredModel& model, const Prompt& prompt, const GenerateOptions& options);

  std::future<Continuation> future() { return promise_.get_future(); }

  // As decode::SearchTask's callbacks.
  void take_likeliest(const ops::Candidate* likeliest);
  bool add(int token, float log_probability);
  void finish(const decode::Result& result);

 private:
  template <typename Action>
  bool attempt(const Action& action);
  std::string_view bytes_of(int token) const;
  void emit(size_t bytes);
  void give(const ReasoningSplitter::Parts& parts, bool is_last);

  const formats::StoredModel& model_;
  const GenerateOptions options_;
  const ReasoningTags* tags_;
  bool starts_text_;  // The next token does.
  ReasoningSplitter splitter_;
  StopTexts stops_;
  std::string pending_;  // Bytes of a character that is not yet whole.
  std::vector<ScoredToken> likeliest_;
  bool wanted_ = true;
  std::exception_ptr error_;
  Continuation continuation_;
  std::promise<Continuation> promise_;
};

}  // namespace tolka::api
