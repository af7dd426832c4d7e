#include "documents/json/prose.h"

#include "documents/source_text.h"

namespace tolka::documents::json {

bool is_metadata_key(std::string_view key) {
  static const text::Pattern metadata = text::regex_pattern(
      R"(\A(?:@|//|\$(?:schema|id|ref|comment)\z|_{1,2}(?:comments?|meta|metadata)_{0,2}[0-9]{0,3}\z))");
  return has_match(metadata, key);
}

bool is_prose(std::string_view key, std::string_view value) {
  static const text::Pattern data = text::regex_pattern(
      R"(\A(?:true|false|null|ltr|rtl)"
      R"(|#[0-9a-fA-F]{3,8}|(?:rgb|hsl)a?\([^()]*+\)|-?[0-9.]++(?:px|r?em|pt|vh|vw|ms))"  // CSS
      R"(|[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][-+0-9:.]++Z?)"                                   // A time
      R"(|(?=.*(?:yy|YY|MM|mm|dd|DD))(?:(?:[yYMdDEhHmsaA]|Do)(?:(?<=y)y|(?<=Y)Y|(?<=M)M|(?<=d)d|(?<=D)D|(?<=E)E)"
      R"(|(?<=h)h|(?<=H)H|(?<=m)m|(?<=s)s){0,4}(?:[-/.,: T]++|\z))++)"           // A date's format
      R"(|[a-z]{2,3}(?:[-_](?:[A-Z]{2}|[0-9]{3}|Han[st]|Latn|Cyrl|Arab)){1,2})"  // A locale
      R"(|(?=.*[0-9])[-0-9a-fA-F]{7,}|v[0-9][-0-9a-z.]*+)"                       // A hash or a version
      R"(|(?:[a-z][a-z0-9+]*+://|(?:mailto|tel|data|urn):|\.{0,2}/)[!-~]++)"     // A URL or a path
      R"(|(?:application|audio|font|image|text|video)/[-+.a-z0-9]++)"
      R"(|[-+@/\\A-Za-z0-9_]++(?:\.[-@/A-Za-z0-9_]++)*\.[a-z][A-Za-z0-9_]++)"  // A file, a host or a dotted
                                                                               // key
      R"(|[A-Za-z0-9]*+(?:_++[A-Za-z0-9]++)++|[a-z]++(?:[A-Z][a-z0-9]++)++)"   // snake_case and camelCase
      R"()\z)");
  // Under these keys, "Type" or "ID" is a label, but "button" or "en" is a setting.
  static const text::Pattern setting_key = text::regex_pattern(
      R"(\A(?:id|uuid|key|slug|type|kind|icon|class|className|colou?r|variant|href|src|url|path|code|format)"
      R"(|locales?|lang|languages?|dir|currency|time[zZ]one)\z|(?:[a-z]Id|_id|[lL]ocale|Code|_code)\z)");
  static const text::Pattern setting =
      text::regex_pattern(R"(\A(?:[a-z0-9#][!-~]*+|[A-Z][A-Za-z]*+[-/0-9][!-~]*[A-Z0-9][!-~]*+)\z)");
  constexpr size_t kMaxDataBytes = 200;
  if (value.size() > kMaxDataBytes) {
    // Only a URL or encoded bytes are this long in ASCII with no space.
    return std::any_of(value.begin(), value.end(), [](unsigned char c) { return c <= ' ' || c > '~'; });
  }
  if (has_match(data, value)) return false;
  return key.size() > kMaxDataBytes || !has_match(setting, value) || !has_match(setting_key, key);
}

}  // namespace tolka::documents::json
