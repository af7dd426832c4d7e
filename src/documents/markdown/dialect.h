#pragma once

#include "documents/markdown/syntax.h"

namespace tolka::documents::markdown {

// A copy of a file, changed so that md4c finds the structure that GitHub finds in the file itself. md4c knows
// no front matter and no footnotes, is stricter about tables, and takes "$5 or $6" for math.
class Md4cInput {
 public:
  explicit Md4cInput(std::string_view source);

  const std::string& text() const { return text_; }
  // The place in the file of a place in the copy.
  size_t source_offset(size_t offset) const;

 private:
  struct Change {
    TextRange copy;
    TextRange source;
  };

  void replace(std::string_view masked, TextRange span, std::string_view text);

  std::string text_;
  std::vector<Change> changes_{1};  // In order.
};

}  // namespace tolka::documents::markdown
