#pragma once

#include <set>

#include "documents/markdown/syntax.h"

namespace tolka::documents::markdown {

// Where a block's text stands.
struct Context {
  bool starts_line = true;  // But for the markers of its containers.
  bool is_heading = false;
  bool is_cell = false;
  bool spells_nbsp = false;                       // The file writes no-break spaces as entities.
  const std::set<std::string>* labels = nullptr;  // The keys of the file's link definitions.
};

// A block's Markdown, in which new text is not yet escaped.
struct Draft {
  enum Origin : char {
    kNew,      // Text from a translation.
    kOld,      // Text as the file spells it, or a delimiter of emphasis.
    kSealed,   // Code, a tag, a link's target or the like, whose delimiters pair with none outside.
    kLineEnd,  // With the next line's markers and indentation.
  };

  std::string text;
  std::vector<Origin> origins;   // By byte.
  std::vector<TextRange> links;  // The texts of links and images.

  void append(std::string_view more, Origin origin) {
    text += more;
    origins.resize(text.size(), origin);
  }
};

// With a backslash before each character of new text that would otherwise be read as markup.
std::string escaped(const Draft& draft, const Context& context);

// Of a link, given the character that ends it.
std::string escaped_title(std::string_view title, char quote);

}  // namespace tolka::documents::markdown
