#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "serve/exchange.h"
#include "serve/forms.h"

namespace tolka::serve {

using Json = nlohmann::json;

// Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& value);
Reply json_reply(const Json& value, int status = kOk);

// A request's named values, whether they came as JSON or as a form. Null counts as absent, and a wrong
// type is an Error that names the field.
class Fields {
 public:
  static constexpr int kMaxDepth = 32;
  static constexpr size_t kMaxTexts = 4096;

  explicit Fields(Json object);
  // A name that ends in [] is a list, and may come several times.
  explicit Fields(FormFields&& form);
  static Fields of_body(const Request& request);
  // Those that the body lacks.
  void add_query(FormFields&& query);
  // From here on, a number or a flag may come as text, as LibreTranslate takes them.
  void allow_spelled_values() { takes_spelled_values_ = true; }

  // Null if it is absent.
  const Json& take(const std::string& name);
  // The same for what is not text, which a form spells as JSON does.
  Json typed(const std::string& name);
  // Any bytes, which are moved out.
  std::string take_file(const std::string& name);
  // As the client gave it. It may be empty.
  std::string file_name(const std::string& name) { return file_names_[name]; }
  std::optional<std::string> text(const std::string& name);
  std::string required_text(const std::string& name);
  // One text, or a list. None if it is absent.
  std::vector<std::string> texts(const std::string& name);
  std::optional<double> number(const std::string& name, double least, double most);
  std::optional<Index> integer(const std::string& name, Index least, Index most);
  bool flag(const std::string& name);
  // The first word is the default.
  std::string choice(const std::string& name, const std::vector<std::string>& words);

  // For an option that is not supported, but that clients send with a value that changes nothing.
  void allow_only(const std::string& name, const Json& value);
  // Refuses, by name, a field that nothing has asked for.
  void refuse_others() const;

 private:
  Json object_;
  bool is_form_ = false;
  bool takes_spelled_values_ = false;
  std::map<std::string, std::string> file_names_;
  std::set<std::string> taken_;
};

}  // namespace tolka::serve
