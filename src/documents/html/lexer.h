// Cuts HTML into tokens and changes none. A parser would mend the markup, which has to come back as it was.
#pragma once

#include <vector>

#include "documents/html/splicer.h"

namespace tolka::documents::html {

struct Token {
  enum Kind {
    kText,   // With no white space at either end.
    kSpace,  // White space.
    kOpen,
    kClose,
    kEmpty,  // A tag that needs no closing tag.
    kComment,
    kObject,  // An unknown entity, or Markdown's inline code.
    kWrap,    // Markdown's soft line break.
    kBreak,   // A declaration, a script's source, or markup that never ends.
  };

  Kind kind;
  TextRange span;
  std::string text = {};     // What a reader sees, or a tag's name in lower case.
  bool is_markdown = false;  // It is in Markdown's syntax, and only stands for this HTML.
};

struct Attribute {
  std::string name;  // In lower case.
  TextRange whole;
  TextRange value;  // Within the quotation marks.
  char quote = 0;   // 0 if it has none.
};

// Each takes a few hundred bytes on its way to a passage.
constexpr size_t kMaxTokens = 5'000'000;

// Throws an Error past kMaxTokens.
void add_token(Token token, std::vector<Token>& tokens);
// Adds tokens that make up all of `span`. Linear in time.
void lex(std::string_view source, TextRange span, bool is_xml, std::vector<Token>& tokens);
// Adds tokens for text, with its entities decoded.
void lex_text(std::string_view source, TextRange span, bool is_attribute, std::vector<Token>& tokens);
// Adds `text`, which `span` spells, to the last token or as a new one.
void add_text(std::string_view text, TextRange span, std::vector<Token>& tokens);

// Empty unless the token is an opening tag.
std::vector<Attribute> attributes_of(std::string_view source, const Token& token);
const Attribute* find_attribute(const std::vector<Attribute>& attributes, std::string_view name);
// Trimmed and in lower case. Empty if it is missing.
std::string keyword_of(std::string_view source, const std::vector<Attribute>& attributes,
                       std::string_view name);

// `names` has a space before and after each.
inline bool is_among(std::string_view names, std::string_view name) {
  for (size_t at = names.find(name, 1); at != std::string_view::npos && !name.empty();
       at = names.find(name, at + 1)) {
    if (names[at - 1] == ' ' && names.substr(at + name.size(), 1) == " ") return true;
  }
  return false;
}

}  // namespace tolka::documents::html
