#include "documents/po/locale_name.h"

#include <algorithm>

#include "core/ascii.h"
#include "text/split.h"
#include "text/unicode.h"

namespace tolka::documents::po {
namespace {

bool is_lower_word(std::string_view part) {
  return std::all_of(part.begin(), part.end(), [](char c) { return c >= 'a' && c <= 'z'; });
}

std::string capitalised(std::string part, size_t count) {
  for (size_t i = 0; i < count; ++i) part[i] = static_cast<char>(text::upper_case(part[i]));
  return part;
}

std::string_view current_code(std::string_view language) {
  constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
      {"no", "nb"}, {"iw", "he"}, {"in", "id"}, {"ji", "yi"}, {"tl", "fil"}, {"kmr", "ku"}};
  for (const auto& [old_code, code] : kSynonyms) {
    if (language == old_code) return code;
  }
  return language;
}

// Chinese locales tell their script by their region.
std::string script_of(const LocaleName& name) {
  if (name.language != "zh" || !name.script.empty()) return name.script;
  return name.region == "TW" || name.region == "HK" || name.region == "MO" ? "Hant" : "Hans";
}

}  // namespace

std::string LocaleName::posix() const {
  if (language == "zh" && !script.empty()) {
    return "zh_" + (!region.empty() ? region : script == "Hant" ? "TW" : "CN");
  }
  const bool has_two_scripts = language == "sr" || language == "be" || language == "uz";
  const std::string_view usual_script = language == "uz" ? "Latn" : "Cyrl";
  std::string name = region.empty() ? language : language + "_" + region;
  if (!has_two_scripts || script.empty() || script == usual_script) return name;
  return name + (script == "Latn" ? "@latin" : script == "Cyrl" ? "@cyrillic" : "");
}

bool LocaleName::conflicts_with(const LocaleName& other) const {
  const auto differ = [](const std::string& a, const std::string& b) {
    return !a.empty() && !b.empty() && a != b;
  };
  return current_code(language) != current_code(other.language) || differ(region, other.region) ||
         differ(script_of(*this), script_of(other));
}

std::optional<LocaleName> parse_locale_name(std::string_view name) {
  std::string lower = lower_case(name);
  if (const size_t charset = lower.find('.'); charset != std::string::npos) {
    lower.erase(charset, lower.find('@', charset) - charset);
  }
  std::replace_if(
      lower.begin(), lower.end(), [](char c) { return c == '_' || c == '@'; }, '-');
  const std::vector<std::string> parts = text::split(lower, '-');
  if (parts.empty() || parts[0].size() < 2 || parts[0].size() > 3 || !is_lower_word(parts[0])) return {};
  LocaleName locale{parts[0], "", ""};
  for (size_t i = 1; i < parts.size() && parts[i].size() > 1; ++i) {
    const std::string& part = parts[i];
    if (part == "latin" || part == "cyrillic") {
      locale.script = part == "latin" ? "Latn" : "Cyrl";
    } else if (part.size() == 4 && is_lower_word(part)) {
      locale.script = capitalised(part, 1);
    } else if (part.size() == 2 ? is_lower_word(part) : part.size() == 3 && parse_count(part)) {
      locale.region = capitalised(part, part.size());
    }
  }
  return locale;
}

}  // namespace tolka::documents::po
