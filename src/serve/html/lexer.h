// Cuts HTML into pieces and changes none. A parser would mend the markup, which has to come back as it was.
#pragma once

#include <string_view>
#include <vector>

namespace tolka::serve::html {

struct Piece {
  enum Kind {
    kText,  // With its known entities still in it.
    kOpen,  // Of an inline element, whose close follows before any break. These pairs are well nested.
    kClose,
    kObject,  // Stands within a sentence and is not translated, as an image, a comment or <code> with its
              // text.
    kBreak,   // Any other markup. No sentence crosses it.
  };
  Kind kind;
  std::string_view source;
};

// Inline tags that lie deeper are breaks.
constexpr size_t kMaxInlineDepth = 32;

// The pieces make up all of `html`. Linear in time.
std::vector<Piece> cut(std::string_view html);

}  // namespace tolka::serve::html
