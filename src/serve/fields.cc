#include "serve/fields.h"

#include <fmt/ranges.h>

#include "core/ascii.h"
#include "text/unicode.h"

namespace tolka::serve {
namespace {

// Before anything is built of it.
void check_depth(std::string_view json) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      require(++depth <= Fields::kMaxDepth, "the JSON is nested more than {} deep", Fields::kMaxDepth);
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
}

Json parse_json(std::string_view json) {
  check_depth(json);
  try {
    return Json::parse(json);
  } catch (const Json::parse_error& error) {
    fail("the body is not JSON in UTF-8, at byte {}", error.byte);
  } catch (const Json::exception&) {
    fail("the body has a number that is too large");
  }
}

std::string text_of(const Json& value, const std::string& name) {
  require(value.is_string(), "'{}' must be text, not {}", name, value.type_name());
  const auto& text = value.get_ref<const std::string&>();
  require(text::is_valid_utf8(text), "'{}' is not UTF-8", name);
  return text;
}

}  // namespace

std::string to_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Reply json_reply(const Json& value, int status) {
  return {status, "application/json", to_text(value)};
}

Fields::Fields(Json object) : object_(std::move(object)) {
  require(object_.is_object(), "a JSON object is needed, not {}", object_.type_name());
}

Fields::Fields(FormFields&& form) : object_(Json::object()), is_form_(true), takes_spelled_values_(true) {
  for (auto& [name, value, file_name] : form) {
    if (ends_with(name, "[]")) {
      object_[name].push_back(std::move(value));
      continue;
    }
    require(!object_.contains(name), "the form has '{}' twice", printable(name));
    object_[name] = std::move(value);
    file_names_[name] = std::move(file_name);
  }
}

Fields Fields::of_body(const Request& request) {
  const std::string type = request.header("content-type");
  const std::string kind = lower_case(trim(type.substr(0, type.find(';'))));
  if (kind == "multipart/form-data") return Fields(parse_multipart(request.body, type));
  // curl calls JSON a form, unless it is told otherwise.
  if (ends_with(kind, "json") || starts_with(trim(request.body), "{"))
    return Fields(parse_json(request.body));
  return Fields(parse_url_encoded(request.body));
}

void Fields::add_query(FormFields&& query) {
  Fields others(std::move(query));
  for (const auto& item : others.object_.items()) object_.emplace(item.key(), std::move(item.value()));
}

const Json& Fields::take(const std::string& name) {
  taken_.insert(name);
  return object_[name];
}

std::string Fields::take_file(const std::string& name) {
  require(is_form_ && !take(name).is_null(), "'{}' is needed, in a multipart form", name);
  return std::move(object_[name].get_ref<std::string&>());
}

Json Fields::typed(const std::string& name) {
  const Json& value = take(name);
  if (!takes_spelled_values_ || !value.is_string()) return value;
  const auto& word = value.get_ref<const std::string&>();
  if (word == "True" || word == "False") return word == "True";
  if (word.empty()) return nullptr;
  check_depth(word);
  Json parsed = Json::parse(word, nullptr, /*allow_exceptions=*/false);
  return parsed.is_discarded() ? value : parsed;
}

std::optional<std::string> Fields::text(const std::string& name) {
  const Json& value = take(name);
  if (value.is_null()) return std::nullopt;
  return text_of(value, name);
}

std::string Fields::required_text(const std::string& name) {
  std::string value = text(name).value_or("");
  require(!value.empty(), "'{}' is needed", name);
  return value;
}

std::vector<std::string> Fields::texts(const std::string& name) {
  const Json& value = take(name);
  if (value.is_null()) return {};
  if (!value.is_array()) return {text_of(value, name)};
  require(value.size() <= kMaxTexts, "'{}' has {} texts, but may have {}", name, value.size(), kMaxTexts);
  std::vector<std::string> all;
  for (const Json& item : value) all.push_back(text_of(item, name));
  return all;
}

std::optional<double> Fields::number(const std::string& name, double least, double most) {
  const Json value = typed(name);
  if (value.is_null()) return std::nullopt;
  require(value.is_number() && value.get<double>() >= least && value.get<double>() <= most,
          "'{}' must be a number from {} to {}", name, least, most);
  return value.get<double>();
}

std::optional<Index> Fields::integer(const std::string& name, Index least, Index most) {
  const Json value = typed(name);
  if (value.is_null()) return std::nullopt;
  const bool fits =
      value.is_number_unsigned() ? value.get<uint64_t>() <= INT64_MAX : value.is_number_integer();
  require(fits && value.get<Index>() >= least && value.get<Index>() <= most,
          "'{}' must be a whole number from {} to {}", name, least, most);
  return value.get<Index>();
}

bool Fields::flag(const std::string& name) {
  const Json value = typed(name);
  require(value.is_null() || value.is_boolean(), "'{}' must be true or false", name);
  return value.is_boolean() && value.get<bool>();
}

std::string Fields::choice(const std::string& name, const std::vector<std::string>& words) {
  std::string word = text(name).value_or("");
  if (word.empty()) return words.front();
  require(std::find(words.begin(), words.end(), word) != words.end(), "'{}' is '{}', but must be one of {}",
          name, printable(word), fmt::format("{}", fmt::join(words, ", ")));
  return word;
}

void Fields::allow_only(const std::string& name, const Json& value) {
  const Json given = typed(name);
  require(given.is_null() || given == value, "'{}' is not supported, except as {}", name, to_text(value));
}

void Fields::refuse_others() const {
  for (const auto& item : object_.items())
    require(item.value().is_null() || taken_.count(item.key()) > 0, "'{}' is not supported",
            printable(item.key()));
}

}  // namespace tolka::serve
