#include "formats/settings.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "formats/json_file.h"

namespace tolka::formats {
namespace {

std::optional<std::vector<int>> as_tokens(const nlohmann::json& value, int vocabulary) {
  if (value.is_null() || value.is_object()) return std::nullopt;
  std::vector<int> tokens;
  for (const nlohmann::json& id : value) {  // A lone value is a range of one.
    if (!id.is_number_integer() || id.get<double>() < 0 || id.get<double>() >= vocabulary)
      return std::nullopt;
    tokens.push_back(id.get<int>());
  }
  return tokens;
}

}  // namespace

Settings::Settings(Path file, nlohmann::json values) : file_(std::move(file)), values_(std::move(values)) {
  require(values_.is_object(), "{} holds a JSON {}, but must hold an object", file_.string(),
          values_.type_name());
}

Settings Settings::read(const Path& file) {
  return {file, read_json(file)};
}

Settings Settings::read_optional(const Path& file) {
  std::error_code ignored;
  // A broken link is read, and so reported.
  const bool present = std::filesystem::exists(std::filesystem::symlink_status(file, ignored));
  return present ? read(file) : Settings(file, nlohmann::json::object());
}

Settings Settings::section(const std::string& key) const {
  if (!has(key)) return {file_, nlohmann::json::object()};
  if (!values_[key].is_object()) refuse(key, "must be an object");
  return {file_, values_[key]};
}

std::vector<Settings> Settings::sections(const std::string& key) const {
  std::vector<Settings> items;
  if (!has(key)) return items;
  for (const nlohmann::json& item : values_[key]) {
    if (!values_[key].is_array() || !item.is_object()) refuse(key, "must be a list of objects");
    items.emplace_back(file_, item);
  }
  return items;
}

int Settings::integer(const std::string& key, int least, int most, std::optional<int> fallback) const {
  if (!has(key) && fallback) return *fallback;
  if (!has(key) || !values_[key].is_number_integer() || values_[key].get<double>() < least ||
      values_[key].get<double>() > most) {
    refuse(key, fmt::format("must be a whole number from {} to {}", least, most));
  }
  return values_[key].get<int>();
}

float Settings::number(const std::string& key, float least, float most, float fallback) const {
  if (!has(key)) return fallback;
  if (!values_[key].is_number() || !(values_[key].get<double>() >= least) ||
      values_[key].get<double>() > most) {
    refuse(key, fmt::format("must be a number from {} to {}", least, most));
  }
  return values_[key].get<float>();
}

bool Settings::flag(const std::string& key, bool fallback) const {
  if (!has(key)) return fallback;
  if (!values_[key].is_boolean()) refuse(key, "must be true or false");
  return values_[key].get<bool>();
}

std::string Settings::text(const std::string& key, const std::optional<std::string>& fallback) const {
  if (!has(key) && fallback) return *fallback;
  if (!has(key) || !values_[key].is_string()) refuse(key, "must be a string");
  return values_[key].get<std::string>();
}

std::vector<int> Settings::tokens(const std::string& key, int vocabulary) const {
  if (!has(key)) return {};
  std::optional<std::vector<int>> tokens = as_tokens(values_[key], vocabulary);
  if (!tokens) refuse(key, fmt::format("must hold token ids from 0 to {}", vocabulary - 1));
  return std::move(*tokens);
}

std::vector<std::vector<int>> Settings::token_lists(const std::string& key, int vocabulary) const {
  std::vector<std::vector<int>> lists;
  if (!has(key)) return lists;
  for (const nlohmann::json& item : values_[key]) {
    std::optional<std::vector<int>> tokens = as_tokens(item, vocabulary);
    if (!values_[key].is_array() || !tokens)
      refuse(key, fmt::format("must be a list of lists of token ids from 0 to {}", vocabulary - 1));
    lists.push_back(std::move(*tokens));
  }
  return lists;
}

std::vector<std::string> Settings::texts(const std::string& key) const {
  if (!has(key)) return {};
  const nlohmann::json& list = values_[key];
  const auto is_text = [](const nlohmann::json& item) { return item.is_string(); };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_text))
    refuse(key, "must be a list of strings");
  return list.get<std::vector<std::string>>();
}

std::vector<float> Settings::numbers(const std::string& key) const {
  if (!has(key)) return {};
  const nlohmann::json& list = values_[key];
  const auto is_number = [](const nlohmann::json& item) {
    return item.is_number() && std::fabs(item.get<double>()) < 1e38;
  };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_number))
    refuse(key, "must be a list of numbers");
  return list.get<std::vector<float>>();
}

void Settings::refuse(const std::string& key, const std::string& reason) const {
  fail("{}: {} is {}, but {}", file_.string(), printable(key),
       has(key) ? printable(values_[key].dump(-1, ' ', false, nlohmann::json::error_handler_t::replace))
                : "missing",
       reason);
}

}  // namespace tolka::formats
