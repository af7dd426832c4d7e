#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tolka::text::jinja {

struct Lexeme {
  enum class Kind {
    kData,  // Text between tags, without the white space that they strip.
    kOpenOutput,
    kOpenStatement,
    kClose,
    kName,
    kString,  // With its escapes undone.
    kNumber,
    kOperator,
    kEnd,
  };

  Kind kind;
  std::string text;
  int line;
};

// Python's str.isspace().
bool is_python_space(char32_t code);

// The last is of kind kEnd. Comments are dropped.
std::vector<Lexeme> lex(std::string_view source);

}  // namespace tolka::text::jinja
