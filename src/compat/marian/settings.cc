#include "compat/marian/settings.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "compat/marian/words.h"
#include "core/error.h"
#include "formats/marian/vocabulary.h"

namespace tolka::compat::marian {
namespace {

bool is_list(const Option& option) {
  return option.kind == Kind::kList || option.kind == Kind::kPaths;
}

Settings::Words default_of(const Option& option) {
  Settings::Words words = split(option.fallback, ' ');
  if (words.empty() && option.kind == Kind::kSwitch) return {"false"};
  return words;
}

std::optional<double> value_of(const std::string& word) {
  if (const std::optional<double> number = number_of(word)) return number;
  if (const std::optional<bool> truth = truth_of(word)) return *truth ? 1 : 0;
  return std::nullopt;
}

std::optional<Period> period_of(std::string word) {
  Period period;
  if (const size_t unit = std::string_view("ute").find(word.back()); unit != std::string_view::npos) {
    period.unit = static_cast<Period::Unit>(unit);
    word.pop_back();
  }
  double multiplier = 1;
  const char last = word.empty() ? ' ' : word.back() == 'K' ? 'k' : word.back();
  if (const size_t power = std::string_view("kMGT").find(last); power != std::string_view::npos) {
    multiplier = std::pow(1000.0, static_cast<double>(power + 1));
    word.pop_back();
  }
  const double count = number_of(word).value_or(-1) * multiplier;
  if (count < 0 || count > 1e18 || std::fabs(count - std::round(count)) > 1e-6) return std::nullopt;
  period.count = std::llround(count);
  return period;
}

std::string yaml_word(const std::string& word) {
  const auto is_plain = [](char c) {
    return is_word_character(c) || c == '.' || c == '/' || c == '-' || c == '+';
  };
  const bool is_special = word.empty() || word == "-" || lower_case(word) == "null";
  if (!is_special && std::all_of(word.begin(), word.end(), is_plain)) return word;
  return formats::marian::yaml_quoted(word);
}

}  // namespace

Settings::Settings(OptionTable table) : table_(std::move(table)) {
  for (const auto* group : {&table_.supported, &table_.ignored, &table_.refused}) {
    for (const Option& option : *group) entries_.emplace(option.name, Entry{option, default_of(option), ""});
  }
}

const Option* Settings::find(const std::string& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second.option;
}

const Settings::Entry& Settings::entry(const std::string& key) const {
  require<OptionError>(find(key) != nullptr, "this program has no option {}", printable(key));
  return entries_.at(key);
}

bool Settings::is_default(const std::string& key) const {
  const Words& words = list(key);
  const Words usual = default_of(entry(key).option);
  return std::equal(words.begin(), words.end(), usual.begin(), usual.end(), [](const auto& a, const auto& b) {
    return a == b || (value_of(a) && value_of(a) == value_of(b));
  });
}

const std::string& Settings::word(const std::string& key, size_t index) const {
  if (index >= list(key).size())
    refuse(key, index == 0 ? "needs a value" : fmt::format("needs {} values", index + 1));
  return list(key)[index];
}

std::string Settings::text(const std::string& key) const {
  if (list(key).size() > 1) refuse(key, "must be a single value");
  return list(key).empty() ? "" : list(key).front();
}

bool Settings::flag(const std::string& key) const {
  const std::optional<bool> truth = truth_of(text(key));
  if (!truth) refuse(key, "must be true or false");
  return *truth;
}

Index Settings::integer(const std::string& key, Index least, Index most, size_t index) const {
  std::optional<Index> value = parse_count(word(key, index));
  if (const std::optional<double> number = value_of(word(key, index));
      !value && number && std::fabs(*number) < 1e15 && *number == std::floor(*number)) {
    value = static_cast<Index>(*number);
  }
  if (!value || *value < least || *value > most)
    refuse(key, fmt::format("must be a whole number from {} to {}", least, most));
  return *value;
}

double Settings::number(const std::string& key, double least, double most, size_t index) const {
  const std::optional<double> value = value_of(word(key, index));
  if (!value || *value < least || *value > most)
    refuse(key, fmt::format("must be a number from {} to {}", least, most));
  return *value;
}

std::vector<Period> Settings::periods(const std::string& key) const {
  std::vector<Period> result;
  for (const std::string& item : list(key)) {
    for (const std::string& part : split(item, ',')) {
      const std::optional<Period> period = period_of(part);
      if (!period)
        refuse(key, "must be a count, then perhaps k, M, G or T, then u (updates), t (labels) or e (epochs)");
      result.push_back(*period);
    }
  }
  return result;
}

void Settings::refuse(const std::string& key, const std::string& reason) const {
  const Entry& found = entry(key);
  fail<OptionError>("{}{} is \"{}\", but {}", found.origin.empty() ? "" : found.origin + ": ", key,
                    printable(fmt::format("{}", fmt::join(found.words, " "))), reason);
}

void Settings::set(const std::string& key, Words words, const std::string& origin) {
  const Option option = entry(key).option;
  if (words.size() == 1 && words.front().empty()) words.clear();
  Entry& changed = entries_[key] = {option, std::move(words), origin};
  if (option.kind == Kind::kSwitch) changed.words = {flag(key) ? "true" : "false"};
  if (!is_list(option)) text(key);
}

std::string Settings::yaml(bool only_given) const {
  std::string result;
  for (const auto& [key, item] : entries_) {
    // They have had their effect, which must not be repeated.
    const bool is_spent = key == "config" || key == "dump-config" || key == "relative-paths";
    const bool is_listed =
        !only_given && std::count(table_.unlisted.begin(), table_.unlisted.end(), key) == 0;
    if (is_spent || (!is_listed && item.origin.empty())) continue;
    result += key + ":";
    if (!is_list(item.option)) {
      result += " " + yaml_word(text(key));
    } else if (item.words.empty()) {
      result += " []";
    } else {
      for (const std::string& value : item.words) result += "\n  - " + yaml_word(value);
    }
    result += '\n';
  }
  return result;
}

formats::marian::Options Settings::given_options() const {
  formats::marian::Options options;
  for (const auto& [key, item] : entries_) {
    if (item.origin.empty()) continue;
    options.set(key, is_list(item.option) ? item.words : Words{text(key)}, item.origin);
  }
  return options;
}

}  // namespace tolka::compat::marian
