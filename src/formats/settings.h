#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/files.h"

namespace tolka::formats {

// A JSON object of settings from an untrusted file. A key whose value is null counts as absent. A value of
// the wrong type or out of range, and a missing one with no fallback, throw an error that names file and key.
class Settings {
 public:
  // `file` is for messages.
  Settings(Path file, nlohmann::json values);
  static Settings read(const Path& file);
  // Empty settings if there is no such file.
  static Settings read_optional(const Path& file);

  const Path& file() const { return file_; }
  const nlohmann::json& values() const { return values_; }
  bool has(const std::string& key) const { return values_.contains(key) && !values_[key].is_null(); }
  Settings section(const std::string& key) const;
  // A list of objects.
  std::vector<Settings> sections(const std::string& key) const;

  int integer(const std::string& key, int least, int most, std::optional<int> fallback = std::nullopt) const;
  float number(const std::string& key, float least, float most, float fallback) const;
  bool flag(const std::string& key, bool fallback) const;
  std::string text(const std::string& key, const std::optional<std::string>& fallback = std::nullopt) const;

  // Token ids below `vocabulary`: a list of them, or one alone. Empty if the key is absent.
  std::vector<int> tokens(const std::string& key, int vocabulary) const;
  // A list of such lists.
  std::vector<std::vector<int>> token_lists(const std::string& key, int vocabulary) const;
  // Lists, which are empty if the key is absent.
  std::vector<float> numbers(const std::string& key) const;
  std::vector<std::string> texts(const std::string& key) const;

  // Throws: "FILE: KEY is VALUE, but `reason`".
  [[noreturn]] void refuse(const std::string& key, const std::string& reason) const;

 private:
  Path file_;
  nlohmann::json values_;
};

}  // namespace tolka::formats
