// JSON as the places of its values in a text.
#pragma once

#include <map>

#include "documents/source_text.h"

namespace tolka::documents::json {

struct Node {
  enum Kind { kObject, kArray, kString, kOther };

  Kind kind = kOther;
  TextRange range;  // Of a string, with its quotation marks.
  std::string key;  // Of an object's member.
  std::vector<Node> children;

  // Null if there is none.
  const Node* member(std::string_view name) const;
};

// Accepts comments and trailing commas. Throws an Error that names the line of anything else that is invalid.
Node parse_tree(std::string_view text);

std::string string_value(std::string_view text, const Node& string);

// Spells strings with the optional escapes that a file's own strings have.
class StringDecoder {
 public:
  StringDecoder(std::string_view text, const Node& root);

  std::string quoted(const std::string& value) const;

 private:
  void study(std::string_view text, const Node& node, std::vector<bool>& seen_unescaped);

  std::map<char32_t, std::string> escapes_;
  bool ascii_only_ = false;
  bool capital_digits_ = false;
};

}  // namespace tolka::documents::json
