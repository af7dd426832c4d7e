#pragma once

#include <map>
#include <set>

#include "core/files.h"

namespace tolka::distill {

// The settings of a distillation, from untrusted YAML. A key is "from", or "teacher.steps" in a section, and
// its value is a list of words. All errors name the file, and are OptionErrors.
class Config {
 public:
  using Words = std::vector<std::string>;

  explicit Config(const Path& file);

  // Empty if the key is absent. Each key that is asked for counts as known.
  Words list(const std::string& key) const;
  std::string word(const std::string& key) const;
  bool flag(const std::string& key, bool fallback) const;
  // From the config's folder.
  Words paths(const std::string& key) const;
  // The same for those that exist; the others are names on the hub.
  Words models(const std::string& key) const;

  [[noreturn]] void refuse(const std::string& key, const std::string& reason) const;
  // Refuses a key that was never asked for.
  void refuse_unused() const;

 private:
  Path file_;
  std::map<std::string, Words> values_;
  mutable std::set<std::string> asked_;
};

}  // namespace tolka::distill
