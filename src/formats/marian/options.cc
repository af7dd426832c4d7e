#include "formats/marian/options.h"

#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <cmath>
#include <cstdlib>

#include "core/ascii.h"
#include "core/error.h"

namespace tolka::formats::marian {
namespace {

bool is_false(const std::string& word) {
  return word == "false" || word == "no" || word == "off" || word == "0";
}

}  // namespace

Options::Options(std::string_view yaml, const std::string& origin) {
  require(yaml.size() <= kMaxBytes, "{} has {} bytes, but the limit for Marian's options is {}", origin,
          yaml.size(), kMaxBytes);
  size_t total = 0;
  const auto word_of = [&](const YAML::Node& node) {
    std::string word = node.IsScalar() ? node.Scalar() : "...";
    total += word.size() + 1;
    require(total <= 4 * kMaxBytes, "{} repeats itself too often through aliases", origin);
    return word;
  };
  try {
    const YAML::Node root = YAML::Load(std::string(yaml));
    require(root.IsMap(), "{} does not hold a YAML map of Marian's options", origin);
    for (const auto& entry : root) {
      if (entry.second.IsNull()) continue;
      Value& value = values_[word_of(entry.first)] = {{}, origin};
      if (entry.second.IsSequence()) {
        for (const YAML::Node& item : entry.second) value.words.push_back(word_of(item));
      } else {
        value.words.push_back(word_of(entry.second));
      }
    }
  } catch (const YAML::Exception& error) {
    fail("{} is not valid YAML at line {}: {}", origin, error.mark.line + 1, printable(error.msg));
  }
}

std::vector<std::string> Options::keys() const {
  std::vector<std::string> keys;
  keys.reserve(values_.size());
  for (const auto& entry : values_) keys.push_back(entry.first);
  return keys;
}

std::vector<std::string> Options::list(const std::string& key) const {
  return has(key) ? values_.at(key).words : std::vector<std::string>();
}

std::string Options::text(const std::string& key, const std::string& fallback) const {
  if (!has(key)) return fallback;
  const std::vector<std::string>& words = values_.at(key).words;
  if (words.size() != 1) refuse(key, "must be a single value");
  return words.front();
}

bool Options::flag(const std::string& key) const {
  const std::string word = lower_case(text(key, "false"));
  if (is_false(word)) return false;
  if (word != "true" && word != "yes" && word != "on" && word != "1") refuse(key, "must be true or false");
  return true;
}

int Options::integer(const std::string& key, int least, int most, int fallback, size_t index) const {
  const std::vector<std::string> words = list(key);
  if (index >= words.size()) return fallback;
  const Index value = parse_count(words[index]).value_or(-1);
  if (value < least || value > most)
    refuse(key, fmt::format("must be a whole number from {} to {}", least, most));
  return static_cast<int>(value);
}

float Options::number(const std::string& key, float least, float most, float fallback, size_t index) const {
  const std::vector<std::string> words = list(key);
  if (index >= words.size()) return fallback;
  char* end = nullptr;
  const float value = std::strtof(words[index].c_str(), &end);
  if (words[index].empty() || *end != '\0' || std::isnan(value) || value < least || value > most) {
    refuse(key, fmt::format("must be a number from {} to {}", least, most));
  }
  return value;
}

void Options::refuse(const std::string& key, const std::string& reason) const {
  const Value& value = values_.at(key);
  fail("{}: {} is \"{}\", but {}", value.origin, key,
       printable(fmt::format("{}", fmt::join(value.words, " "))), reason);
}

void Options::refuse_if_set(std::initializer_list<const char*> keys) const {
  for (const char* key : keys) {
    for (const std::string& word : list(key)) {
      if (!word.empty() && !is_false(lower_case(word))) refuse(key, "this option is not supported");
    }
  }
}

}  // namespace tolka::formats::marian
