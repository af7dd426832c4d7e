#pragma once

#include <map>
#include <optional>

#include "compat/marian/option_table.h"
#include "core/dtype.h"
#include "formats/marian/options.h"

namespace tolka::compat::marian {

// A point or a span of a training schedule, such as 2ku, 10Gt or 5e.
struct Period {
  enum class Unit { kUpdates, kLabels, kEpochs };
  Index count = 0;  // 0 is Marian's "never" or "none".
  Unit unit = Unit::kUpdates;
};

// The value of every option in a program's table. Each is a list of words; a single value is a list of one,
// or of none if it is empty. A bad value throws an OptionError that says where it was given.
class Settings {
 public:
  using Words = std::vector<std::string>;

  // All at their defaults.
  explicit Settings(OptionTable table);

  const OptionTable& table() const { return table_; }
  // Null if the table has none of this name. Elsewhere, such a key is an error.
  const Option* find(const std::string& key) const;
  // Whether a flag, a file or a preset set it, even to its default.
  bool given(const std::string& key) const { return !entry(key).origin.empty(); }
  bool is_default(const std::string& key) const;

  const Words& list(const std::string& key) const { return entry(key).words; }
  std::string text(const std::string& key) const;
  bool flag(const std::string& key) const;
  // Of the list's item `index`, which must be there. As in Marian, true is the number 1 and false is 0.
  Index integer(const std::string& key, Index least, Index most, size_t index = 0) const;
  double number(const std::string& key, double least, double most, size_t index = 0) const;
  // Every period of a list, or of a value with commas.
  std::vector<Period> periods(const std::string& key) const;

  // Throws: "ORIGIN: KEY is VALUE, but `reason`".
  [[noreturn]] void refuse(const std::string& key, const std::string& reason) const;

  // `origin` is a file's name or "the command line".
  void set(const std::string& key, Words words, const std::string& origin);
  // Every option, or only the given ones, as a config file. Marian reads it too.
  std::string yaml(bool only_given = false) const;
  // The given options, for formats/marian.
  formats::marian::Options given_options() const;

 private:
  struct Entry {
    Option option;
    Words words;
    std::string origin;  // Empty for a default.
  };

  const Entry& entry(const std::string& key) const;
  const std::string& word(const std::string& key, size_t index) const;

  OptionTable table_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tolka::compat::marian
