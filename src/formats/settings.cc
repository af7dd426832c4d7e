#include "formats/settings.h"

#include "core/error.h"
#include "formats/json_file.h"

namespace tolka::formats {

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
  if (!values_[key].is_number() || values_[key].get<double>() < least || values_[key].get<double>() > most) {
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

void Settings::refuse(const std::string& key, const std::string& reason) const {
  fail("{}: {} is {}, but {}", file_.string(), printable(key),
       has(key) ? printable(values_[key].dump()) : "missing", reason);
}

}  // namespace tolka::formats
