#include "formats/language_tokens.h"

#include <algorithm>

namespace tolka::formats {
namespace {

// In a pattern, "a" stands for any small letter and "A" for any capital.
bool matches(std::string_view piece, std::string_view pattern) {
  return std::equal(piece.begin(), piece.end(), pattern.begin(), pattern.end(), [](char c, char wanted) {
    return wanted == '_' ? c == '_' : c >= wanted && c <= wanted + ('z' - 'a');
  });
}

}  // namespace

std::string_view language_of_token(std::string_view piece) {
  if (matches(piece, "aa_AA") || matches(piece, "aaa_Aaaa")) return piece;
  if (matches(piece, "__aa__") || matches(piece, "__aaa__")) return piece.substr(2, piece.size() - 4);
  return {};
}

}  // namespace tolka::formats
