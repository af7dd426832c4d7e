#include "api/language_pairs.h"

#include <algorithm>

#include "api/directions.h"
#include "api/languages.h"
#include "core/ascii.h"
#include "text/split.h"

namespace tolka::api {
namespace {

bool is_language(const std::string& code) {
  return !language_tag(code).empty();
}

// Of several that have one usual code, such as fr and fr_CA, all but the best keep their own.
Pairs::Codes codes_of(const std::vector<std::string>& own) {
  std::map<std::string, std::vector<std::string>> groups;
  for (const std::string& code : own) groups[usual_code(code)].push_back(code);
  Pairs::Codes codes;
  for (const auto& [usual, group] : groups) {
    const std::vector<std::string> best = best_matches(usual, group);
    for (const std::string& code : group) {
      std::string key = best.size() == 1 && best.front() == code ? usual : code;
      std::replace(key.begin(), key.end(), '_', '-');
      codes.emplace(key, code);
    }
  }
  return codes;
}

std::string name_of_subtag(const std::string& subtag) {
  static const std::map<std::string, std::string> names{
      {"Arab", "Arabic script"}, {"BR", "Brazil"},       {"Beng", "Bengali script"}, {"CA", "Canada"},
      {"Cyrl", "Cyrillic"},      {"Deva", "Devanagari"}, {"Hans", "Simplified"},     {"Hant", "Traditional"},
      {"Latn", "Latin script"},  {"Tfng", "Tifinagh"}};
  const auto found = names.find(subtag);
  return found == names.end() ? subtag : found->second;
}

}  // namespace

std::string usual_code(std::string_view code) {
  std::optional<Locale> locale = parse_locale(code);
  if (!locale) return lower_case(code);
  if (locale->language == "zh") return "zh-" + std::string(locale->likely_script());
  if (locale->language != "pt" || locale->region != "BR") locale->region.clear();
  return locale->tag();
}

std::string listed_code(std::string_view code, const std::vector<std::string>& listed) {
  const std::vector<std::string> best = best_matches(code, listed);
  return best.size() == 1 ? best.front() : usual_code(code);
}

std::string language_name(const std::string& code) {
  const std::optional<Locale> locale = parse_locale(code);
  if (!locale || locale->known == nullptr) return code;
  std::string details = locale->is_member ? std::string(locale->known->member) : "";
  for (const std::string& subtag : {locale->script, locale->region}) {
    if (!subtag.empty()) details += (details.empty() ? "" : ", ") + name_of_subtag(subtag);
  }
  return std::string(locale->known->name) + (details.empty() ? "" : " (" + details + ")");
}

std::vector<Pairs> pairs_of(const formats::StoredModel& model, const std::string& name) {
  const Directions directions(model);
  const formats::Languages& known = model.languages;
  const std::vector<std::string> words = text::split(name, '-');
  const auto is_code = [&](size_t back) {
    return words.size() >= back && words[words.size() - back].size() <= 3 &&
           is_language(words[words.size() - back]);
  };
  const std::string named_source = is_code(2) ? words[words.size() - 2] : "";
  const std::string named_target = is_code(1) ? words.back() : "";
  if (words.size() == 2 && is_code(2) && is_code(1)) {
    directions.find(named_source, named_target);  // Refuses a name that the model contradicts.
    return {{codes_of({named_source}), codes_of({named_target})}};
  }
  if (!model.config.has_encoder()) {
    std::vector<std::string> all{"zh-Hant", "pt-BR"};
    for (const Language& language : all_languages()) {
      if (!language.two_letters.empty()) all.emplace_back(language.two_letters);
    }
    return {{codes_of(all), codes_of(all), /*takes_any_source=*/true}};
  }
  const Pairs::Codes tagged = codes_of(directions.tagged_languages());
  if (directions.takes_any_source()) return {{tagged, tagged, /*takes_any_source=*/true}};
  if (known.chosen_by_prefix) {
    std::vector<Pairs> all;
    all.reserve(known.tasks.size());
    for (const formats::Task& task : known.tasks) all.push_back({codes_of({task.from}), codes_of({task.to})});
    return all;
  }
  if (known.tokens != formats::LanguageTokens::kNone) return {{tagged, tagged}};
  const std::string source = is_language(known.source) ? known.source : named_source;
  const std::string target = is_language(known.target) ? known.target : named_target;
  if (source.empty() || (tagged.empty() && target.empty())) return {};
  return {{codes_of({source}), tagged.empty() ? codes_of({target}) : tagged}};
}

}  // namespace tolka::api
