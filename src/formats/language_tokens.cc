#include "formats/language_tokens.h"

#include <algorithm>

#include "core/ascii.h"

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

std::string_view language_of_opus_tag(std::string_view piece) {
  const bool is_tag = piece.size() > 4 && starts_with(piece, ">>") && ends_with(piece, "<<");
  return is_tag ? piece.substr(2, piece.size() - 4) : std::string_view();
}

std::string_view language_of_madlad_tag(std::string_view piece) {
  if (!starts_with(piece, "<2") || !ends_with(piece, ">")) return {};
  const std::string_view code = piece.substr(2, piece.size() - 3);
  const std::string_view language = code.substr(0, code.find('_'));
  if (!matches(language, "aa") && !matches(language, "aaa")) return {};
  for (const std::string_view subtags : {"", "_Aaaa", "_AA", "_Aaaa_AA"}) {
    if (matches(code.substr(language.size()), subtags)) return code;
  }
  return {};
}

}  // namespace tolka::formats
