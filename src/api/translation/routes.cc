#include "api/translation/routes.h"

#include "api/languages.h"
#include "core/ascii.h"
#include "core/error.h"

namespace tolka::api {
namespace {

constexpr const char* kPivot = "en";

std::string script_of(const std::string& code) {
  const std::optional<Locale> locale = parse_locale(code);
  const std::string script(locale ? locale->likely_script() : "");
  return script == "Hant" ? "Hans" : script;
}

std::string only_code(const std::vector<Pairs>& all, Pairs::Codes Pairs::*side) {
  std::set<std::string> codes;
  for (const Pairs& pairs : all) {
    for (const auto& code : pairs.*side) codes.insert(code.first);
  }
  return codes.size() == 1 ? *codes.begin() : "";
}

}  // namespace

bool Wish::detects() const {
  return lower_case(from) == "auto";
}

Routes::Routes(std::vector<Model> models) : models_(std::move(models)) {
  for (const Model& model : models_) {
    for (const Pairs& pairs : model.pairs) {
      for (const auto& target : pairs.targets) {
        targets_[target.first];
        for (const auto& source : pairs.sources) targets_[source.first].insert(target.first);
      }
    }
  }
  const auto pivot = targets_.find(kPivot);
  const std::set<std::string> beyond = pivot == targets_.end() ? std::set<std::string>() : pivot->second;
  for (auto& [source, targets] : targets_) {
    if (targets.count(kPivot) > 0) targets.insert(beyond.begin(), beyond.end());
    targets.erase(source);
    codes_.push_back(source);
  }
}

std::string Routes::listed_code(const std::string& code) const {
  return code.empty() || targets_.count(code) > 0 ? code : api::listed_code(code, codes_);
}

std::string Routes::source_of(const Wish& wish) const {
  if (!wish.from.empty() && !wish.detects()) return wish.from;
  return wish.model ? only_code(models_[*wish.model].pairs, &Pairs::sources) : "";
}

std::string Routes::target_of(const Wish& wish) const {
  return wish.to.empty() && wish.model ? only_code(models_[*wish.model].pairs, &Pairs::targets) : wish.to;
}

std::optional<Leg> Routes::leg(const std::string& from, const std::string& to,
                               std::optional<size_t> only) const {
  for (size_t i = only.value_or(0); i < (only ? *only + 1 : models_.size()); ++i) {
    for (const Pairs& pairs : models_[i].pairs) {
      const auto source =
          from.empty() && pairs.sources.size() == 1 ? pairs.sources.begin() : pairs.sources.find(from);
      const auto target = pairs.targets.find(to);
      if (target == pairs.targets.end()) continue;
      if (source != pairs.sources.end()) return Leg{i, source->second, target->second};
      if (pairs.takes_any_source) return Leg{i, "", target->second};
    }
  }
  return std::nullopt;
}

std::optional<std::vector<Leg>> Routes::legs(const std::string& from, const std::string& to,
                                             std::optional<size_t> only) const {
  if (const std::optional<Leg> direct = leg(from, to, only)) return std::vector{*direct};
  const std::optional<Leg> first = only ? std::nullopt : leg(from, kPivot, {});
  const std::optional<Leg> second = first ? leg(kPivot, to, {}) : std::nullopt;
  if (!second) return std::nullopt;
  return std::vector{*first, *second};
}

Route Routes::find(const Wish& wish, std::string_view text) const {
  if (wish.detects()) return detect(wish, text);
  if (wish.model && (wish.is_direct || models_[*wish.model].pairs.empty() || wish.to.empty()))
    return {{{*wish.model, wish.from, wish.to}}};
  const std::string source = listed_code(wish.from);
  const std::string target = listed_code(wish.to);
  if (!wish.model && source == target && targets_.count(source) > 0) return {};
  if (std::optional<std::vector<Leg>> found = legs(source, target, wish.model)) return {std::move(*found)};
  fail<OptionError>("{} from '{}' to '{}'",
                    wish.model ? models_[*wish.model].name + " does not translate" : "no model translates",
                    printable(wish.from), printable(wish.to));
}

Route Routes::detect(const Wish& wish, std::string_view text) const {
  require<OptionError>(!wish.model || !models_[*wish.model].pairs.empty(),
                       "the source language cannot be detected for a model that does not tell its languages");
  const std::string target = listed_code(target_of(wish));
  require<OptionError>(!target.empty(), "to detect the source language, name the target language (--to)");
  std::vector<std::string> sources;
  for (const auto& [source, targets] : targets_) {
    if (targets.count(target) > 0 && (!wish.model || leg(source, target, wish.model)))
      sources.push_back(source);
  }
  require<OptionError>(!sources.empty(), "no model translates into '{}'", printable(target));
  const auto from = [&](Detection detected) -> Route {
    if (detected.language == target) return {{}, std::move(detected)};
    const std::optional<std::vector<Leg>> found = legs(detected.language, target, wish.model);
    return {found.value_or(std::vector<Leg>()), std::move(detected), !found};
  };
  if (sources.size() == 1 && !can_detect_languages()) return from({sources.front()});

  std::vector<Detection> guesses = detect_languages(text, sources);
  for (Detection& guess : guesses) {
    guess.language = listed_code(guess.language);
    if (guess.is_sure || std::count(sources.begin(), sources.end(), guess.language) > 0) return from(guess);
  }
  // A word or two tell little more than their script.
  const std::string script = script_of(guesses.front().language);
  std::stable_partition(sources.begin(), sources.end(),
                        [](const std::string& code) { return code == kPivot; });
  const auto alike = std::find_if(sources.begin(), sources.end(),
                                  [&](const std::string& code) { return script_of(code) == script; });
  return from({alike == sources.end() ? sources.front() : *alike});
}

}  // namespace tolka::api
