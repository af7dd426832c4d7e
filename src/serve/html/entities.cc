#include "serve/html/entities.h"

#include <algorithm>
#include <array>

#include "formats/ascii.h"
#include "text/unicode.h"

namespace tolka::serve::html {
namespace {

// From U+00A0 on.
constexpr std::array<std::string_view, 96> kLatin1{
    "nbsp",   "iexcl",  "cent",   "pound",  "curren", "yen",    "brvbar", "sect",   "uml",    "copy",
    "ordf",   "laquo",  "not",    "shy",    "reg",    "macr",   "deg",    "plusmn", "sup2",   "sup3",
    "acute",  "micro",  "para",   "middot", "cedil",  "sup1",   "ordm",   "raquo",  "frac14", "frac12",
    "frac34", "iquest", "Agrave", "Aacute", "Acirc",  "Atilde", "Auml",   "Aring",  "AElig",  "Ccedil",
    "Egrave", "Eacute", "Ecirc",  "Euml",   "Igrave", "Iacute", "Icirc",  "Iuml",   "ETH",    "Ntilde",
    "Ograve", "Oacute", "Ocirc",  "Otilde", "Ouml",   "times",  "Oslash", "Ugrave", "Uacute", "Ucirc",
    "Uuml",   "Yacute", "THORN",  "szlig",  "agrave", "aacute", "acirc",  "atilde", "auml",   "aring",
    "aelig",  "ccedil", "egrave", "eacute", "ecirc",  "euml",   "igrave", "iacute", "icirc",  "iuml",
    "eth",    "ntilde", "ograve", "oacute", "ocirc",  "otilde", "ouml",   "divide", "oslash", "ugrave",
    "uacute", "ucirc",  "uuml",   "yacute", "thorn",  "yuml"};

constexpr std::pair<std::string_view, char32_t> kOthers[] = {
    {"amp", 0x26},     {"lt", 0x3c},      {"gt", 0x3e},       {"quot", 0x22},     {"apos", 0x27},
    {"OElig", 0x152},  {"oelig", 0x153},  {"Scaron", 0x160},  {"scaron", 0x161},  {"Yuml", 0x178},
    {"ensp", 0x2002},  {"emsp", 0x2003},  {"thinsp", 0x2009}, {"ndash", 0x2013},  {"mdash", 0x2014},
    {"lsquo", 0x2018}, {"rsquo", 0x2019}, {"sbquo", 0x201a},  {"ldquo", 0x201c},  {"rdquo", 0x201d},
    {"bdquo", 0x201e}, {"bull", 0x2022},  {"hellip", 0x2026}, {"lsaquo", 0x2039}, {"rsaquo", 0x203a},
    {"euro", 0x20ac},  {"trade", 0x2122}};

char32_t code_of(std::string_view name) {
  if (name.size() > 1 && name[0] == '#') {
    const bool is_hexadecimal = name[1] == 'x' || name[1] == 'X';
    const char* end = name.data() + name.size();
    uint32_t code = 0;
    if (std::from_chars(name.data() + (is_hexadecimal ? 2 : 1), end, code, is_hexadecimal ? 16 : 10).ptr !=
        end)
      return 0;
    // Browsers give the second block of controls other meanings.
    const bool is_character = (code >= ' ' && code < 0x7f) || (code >= 0xa0 && code < 0xd800) ||
                              (code >= 0xe000 && code <= 0x10ffff);
    return is_character ? code : 0;
  }
  for (const auto& [known, code] : kOthers) {
    if (known == name) return code;
  }
  const auto index = static_cast<size_t>(std::find(kLatin1.begin(), kLatin1.end(), name) - kLatin1.begin());
  return index < kLatin1.size() ? static_cast<char32_t>(0xa0 + index) : 0;
}

}  // namespace

Entity entity_at(std::string_view text) {
  constexpr size_t kLongest = 34;
  size_t end = text.substr(1, 1) == "#" ? 2 : 1;
  while (end < std::min(text.size(), kLongest) && formats::is_word_character(text[end])) ++end;
  if (end == 1 || text.substr(end, 1) != ";") return {};
  return {end + 1, code_of(text.substr(1, end - 1))};
}

}  // namespace tolka::serve::html
