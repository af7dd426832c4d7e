#include "api/language_pairs.h"

#include "api/directions.h"
#include "api/languages.h"
#include "formats/ascii.h"
#include "text/split.h"

namespace tolka::api {
namespace {

const Language* language_of(std::string_view code) {
  return find_language(code.substr(0, code.find_first_of("_-")));
}

bool is_language(const std::string& code) {
  return language_of(usual_code(code)) != nullptr;
}

// Of two scripts of a language, the second keeps its whole code.
Pairs::Codes codes_of(const std::vector<std::string>& own) {
  Pairs::Codes codes;
  for (const std::string& code : own) {
    if (!codes.emplace(usual_code(code), code).second) codes.emplace(formats::lower_case(code), code);
  }
  return codes;
}

}  // namespace

std::string usual_code(std::string_view code) {
  std::string lower = formats::lower_case(code);
  const size_t mark = lower.find_first_of("_-");
  const std::string variant = mark == std::string::npos ? "" : lower.substr(mark + 1);
  const Language* language = language_of(lower);
  const std::string_view usual = language != nullptr ? language->two_letters : "";
  if (lower == "pb" || (usual == "pt" && variant == "br")) return "pt-BR";
  if (lower == "zt" || (usual == "zh" && (variant == "hant" || variant == "tw" || variant == "hk")))
    return "zh-Hant";
  if (usual == "zh") return "zh-Hans";
  return usual.empty() ? lower : std::string(usual);
}

std::string language_name(const std::string& code) {
  const Language* language = language_of(code);
  if (language == nullptr) return code;
  const size_t mark = code.find_first_of("_-");
  return std::string(language->name) + (mark == std::string::npos ? "" : " (" + code.substr(mark + 1) + ")");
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
  if (known.chosen_by_prefix) {
    std::vector<Pairs> all;
    all.reserve(known.tasks.size());
    for (const formats::Task& task : known.tasks) all.push_back({codes_of({task.from}), codes_of({task.to})});
    return all;
  }
  const Pairs::Codes tagged = codes_of(directions.tagged_languages());
  if (known.tokens != formats::LanguageTokens::kNone) return {{tagged, tagged}};
  const std::string source = is_language(known.source) ? known.source : named_source;
  const std::string target = is_language(known.target) ? known.target : named_target;
  if (source.empty() || (tagged.empty() && target.empty())) return {};
  return {{codes_of({source}), tagged.empty() ? codes_of({target}) : tagged}};
}

}  // namespace tolka::api
