#pragma once

#include "api/chat/chat_template.h"

namespace tolka::api {

// Parts a text that comes piece by piece into reasoning and answer. Only a tag at the very start opens the
// reasoning. The tags, and the white space around them, belong to neither.
class ReasoningSplitter {
 public:
  struct Parts {
    std::string reasoning;
    std::string answer;
  };

  // With no tags, all is answer.
  ReasoningSplitter(const ReasoningTags* tags, bool is_open);

  Parts add(std::string_view piece);
  // At the end of the text.
  Parts rest();

 private:
  enum class Stage { kStart, kBeforeReasoning, kReasoning, kBeforeAnswer, kAnswer };

  void take_reasoning(Parts& parts);

  const ReasoningTags* tags_;
  Stage stage_;
  std::string held_;
};

}  // namespace tolka::api
