// Languages, and the ways to spell them: ISO 639, BCP 47, POSIX locales, models' own codes and English names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tolka::api {

struct Language {
  std::string_view two_letters;    // ISO 639-1, if it has the language.
  std::string_view three_letters;  // ISO 639-3 and 639-2/T.
  std::string_view member;         // For a macrolanguage, the code of the member that is usually meant.
  std::string_view script;         // ISO 15924: the usual one. Empty if none is.
  std::string_view name;           // In English.
  std::string_view aliases = {};   // ISO 639-2/B, withdrawn codes and other names, with commas between.
};

const std::vector<Language>& all_languages();

// By any of its codes or names, in any case. Null if it is not among the languages that we list.
const Language* find_language(std::string_view code);

// A spelling such as "deu_Latn", "zh-Hant-TW" or "sr_RS.UTF-8@latin", taken apart.
struct Locale {
  std::string language;             // Its shortest code. A usual member has its macrolanguage's.
  const Language* known = nullptr;  // Null for a code that we do not list.
  bool is_member = false;           // It was spelled as the usual member: "arb", not "ar".
  std::string script;               // As in "Latn", if it was spelled out or the region implies it.
  std::string region;               // As in "BR" or "419".

  // `script`, or else the language's usual one. Empty if neither is known.
  std::string_view likely_script() const;
  // The shortest BCP 47 tag.
  std::string tag() const;
};

// Empty unless it starts with a language's name, or with two or three letters.
std::optional<Locale> parse_locale(std::string_view code);

// The shortest BCP 47 tag: "de" for "deu_Latn", "zh-Hant" for "zho_Hant", "pt-BR" for "pt_BR". Empty if
// `code` is none of the languages that we list.
std::string language_tag(std::string_view code);

// Those of `codes` that fit `wanted` best. Several fit only if they differ in a script or a region that
// `wanted` leaves open. None fits that has another script than one that `wanted` names or implies.
std::vector<std::string> best_matches(std::string_view wanted, const std::vector<std::string>& codes);

// Whether a model of the one language serves for the other, whatever their scripts and regions.
bool is_same_language(const Locale& wanted, const Locale& offered);

}  // namespace tolka::api
