#include "corpus/json_lines.h"

#include "core/error.h"
#include "formats/json_file.h"
#include "text/unicode.h"

namespace tolka::corpus {

JsonLine::JsonLine(const std::string& line, const text::LineReader& reader) : reader_(reader) {
  try {
    object_ = formats::parse_json(line);
    require(object_.is_object(), "found a JSON {}", object_.type_name());
  } catch (const Error& error) {
    fail("{}, line {}: {}; each line must hold one whole JSON object", reader.name(), reader.line_number(),
         error.what());
  }
}

const nlohmann::json& JsonLine::field(const std::string& name) const {
  if (const auto found = object_.find(name); found != object_.end()) return *found;
  std::string names;
  for (const auto& item : object_.items()) names += (names.empty() ? "" : ", ") + item.key();
  fail("{}, line {}: there is no field \"{}\"; the line has {}", reader_.name(), reader_.line_number(),
       printable(name), names.empty() ? "none" : printable(names));
}

const std::string& JsonLine::text(const std::string& name) const {
  const nlohmann::json& value = field(name);
  if (!value.is_string()) refuse(name, "a string");
  return value.get_ref<const std::string&>();
}

void JsonLine::refuse(const std::string& name, const char* wanted) const {
  fail("{}, line {}: \"{}\" is {}, but must be {}", reader_.name(), reader_.line_number(), printable(name),
       printable(field(name).dump()), wanted);
}

bool is_json_object(std::string_view line) {
  line = text::trim(line);
  return line.substr(0, 1) == "{" && nlohmann::json::accept(line.begin(), line.end());
}

}  // namespace tolka::corpus
