#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tolka::formats::marian {

// Marian's options, from untrusted YAML. Each is a list of words, and a single word is a list of one. A null
// counts as absent. A value of the wrong kind throws an error that names its origin and key.
class Options {
 public:
  static constexpr size_t kMaxBytes = 256 << 10;

  Options() = default;
  // `origin` is for messages.
  Options(std::string_view yaml, const std::string& origin);

  // Takes over the options of `other` that these lack.
  void fall_back_on(const Options& other) { values_.insert(other.values_.begin(), other.values_.end()); }

  void set(const std::string& key, std::vector<std::string> words, const std::string& origin) {
    values_[key] = {std::move(words), origin};
  }

  std::vector<std::string> keys() const;
  bool has(const std::string& key) const { return values_.count(key) != 0; }
  std::vector<std::string> list(const std::string& key) const;
  std::string text(const std::string& key, const std::string& fallback) const;
  bool flag(const std::string& key) const;
  // Of the list's item `index`.
  int integer(const std::string& key, int least, int most, int fallback, size_t index = 0) const;
  float number(const std::string& key, float least, float most, float fallback, size_t index = 0) const;

  // Throws: "ORIGIN: KEY is VALUE, but `reason`". The key must be there.
  [[noreturn]] void refuse(const std::string& key, const std::string& reason) const;
  // Refuses any of these that is there and is not false, 0 or empty.
  void refuse_if_set(std::initializer_list<const char*> keys) const;

 private:
  struct Value {
    std::vector<std::string> words;
    std::string origin;
  };

  std::map<std::string, Value> values_;
};

}  // namespace tolka::formats::marian
