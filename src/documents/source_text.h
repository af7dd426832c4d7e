// For the readers that find ranges in a file's text, and put new text in their place.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "documents/passage.h"
#include "text/stages/pattern.h"
#include "text/unicode.h"

namespace tolka::documents {

// In bytes.
struct TextRange {
  size_t begin = 0;
  size_t end = 0;

  bool empty() const { return begin == end; }
  std::string_view of(std::string_view text) const { return text.substr(begin, end - begin); }
};

struct Replacement {
  TextRange range;
  std::string text;
};

// The replacements are in order, and do not overlap.
inline std::string with_replacements(std::string_view text, const std::vector<Replacement>& replacements) {
  std::string result;
  size_t done = 0;
  for (const Replacement& replacement : replacements) {
    result.append(text.substr(done, replacement.range.begin - done)).append(replacement.text);
    done = replacement.range.end;
  }
  return result.append(text.substr(done));
}

inline std::vector<TextRange> find_matches(const text::Pattern& pattern, std::string_view text) {
  std::vector<TextRange> found;
  if (!text.empty()) pattern(text, [&](size_t begin, size_t end) { found.push_back({begin, end}); });
  return found;
}

inline bool has_match(const text::Pattern& pattern, std::string_view text) {
  return !find_matches(pattern, text).empty();
}

// Whether there is anything to translate.
inline bool has_letters(const Inlines& inlines) {
  for (const Inline& item : inlines) {
    for (size_t at = 0; item.kind == Inline::kText && at < item.text.size();) {
      const text::Character c = text::character_at(item.text, at);
      if (text::is_letter(c.code)) return true;
      at += c.size;
    }
  }
  return false;
}

// After any byte-order mark.
inline size_t text_start(std::string_view text) {
  return text.substr(0, 3) == "\xEF\xBB\xBF" ? 3 : 0;
}

// Gives the line numbers of positions that never decrease.
class LineCounter {
 public:
  explicit LineCounter(std::string_view text) : text_(text) {}

  Index line_at(size_t position) {
    for (; done_ < std::min(position, text_.size()); ++done_) {
      if (text_[done_] == '\n' || (text_[done_] == '\r' && text_.substr(done_ + 1, 1) != "\n")) ++line_;
    }
    return line_;
  }

 private:
  std::string_view text_;
  size_t done_ = 0;
  Index line_ = 1;
};

}  // namespace tolka::documents
