#include "api/chat/reasoning.h"

#include <utility>

#include "core/ascii.h"
#include "text/unicode.h"

namespace tolka::api {

ReasoningSplitter::ReasoningSplitter(const ReasoningTags* tags, bool is_open)
    : tags_(tags),
      stage_(tags == nullptr ? Stage::kAnswer
             : is_open       ? Stage::kBeforeReasoning
                             : Stage::kStart) {}

// Holds back what may be the closing tag's start, and the white space before that.
void ReasoningSplitter::take_reasoning(Parts& parts) {
  const std::string_view held = held_;
  const size_t close = held.find(tags_->close);
  size_t end = close;
  if (close == std::string::npos) {
    end = held.size() - std::min(held.size(), tags_->close.size());
    while (!starts_with(tags_->close, held.substr(end))) ++end;
  }
  parts.reasoning = text::trim_right(held.substr(0, end));
  held_.erase(0, close == std::string::npos ? parts.reasoning.size() : close + tags_->close.size());
  if (close != std::string::npos) stage_ = Stage::kBeforeAnswer;
}

ReasoningSplitter::Parts ReasoningSplitter::add(std::string_view piece) {
  held_ += piece;
  const auto skip_spaces = [&](Stage next) {
    held_.erase(0, held_.size() - text::trim_left(held_).size());
    if (!held_.empty()) stage_ = next;
  };
  Parts parts;
  if (stage_ == Stage::kStart) {
    const std::string_view start = text::trim_left(held_);
    if (starts_with(start, tags_->open)) {
      held_.erase(0, held_.size() - start.size() + tags_->open.size());
      stage_ = Stage::kBeforeReasoning;
    } else if (!starts_with(tags_->open, start)) {
      stage_ = Stage::kAnswer;
    }
  }
  if (stage_ == Stage::kBeforeReasoning) skip_spaces(Stage::kReasoning);
  if (stage_ == Stage::kReasoning) take_reasoning(parts);
  if (stage_ == Stage::kBeforeAnswer) skip_spaces(Stage::kAnswer);
  if (stage_ == Stage::kAnswer) parts.answer = std::exchange(held_, "");
  return parts;
}

ReasoningSplitter::Parts ReasoningSplitter::rest() {
  Parts parts;
  (stage_ == Stage::kReasoning ? parts.reasoning : parts.answer) = std::exchange(held_, "");
  return parts;
}

}  // namespace tolka::api
