#pragma once

#include <map>
#include <string>
#include <string_view>

#include "documents/source_text.h"

namespace tolka::documents::html {

// A source with parts replaced. Parts may be nested, as an attribute is in a paragraph.
class Splicer {
 public:
  explicit Splicer(std::string_view source) : source_(source) {}

  // Supersedes the replacements within `span`, so those come first.
  void replace(TextRange span, std::string text) {
    parts_.erase(parts_.lower_bound(span.begin), parts_.lower_bound(span.end));
    parts_[span.begin] = {span.end, std::move(text)};
  }

  // With the replacements that lie within it.
  std::string text_of(TextRange span) const {
    std::string text;
    for (auto part = parts_.lower_bound(span.begin); part != parts_.end() && part->first < span.end; ++part) {
      text.append(TextRange{span.begin, part->first}.of(source_)).append(part->second.text);
      span.begin = part->second.end;
    }
    return text.append(span.of(source_));
  }

  std::string text() const { return text_of({0, source_.size()}); }

 private:
  struct Part {
    size_t end;
    std::string text;
  };

  std::string_view source_;
  std::map<size_t, Part> parts_;  // By their first byte.
};

}  // namespace tolka::documents::html
