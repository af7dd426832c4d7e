#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "text/line_reader.h"

namespace tolka::corpus {

// One line of a JSON Lines file. Its errors name the file and the line.
class JsonLine {
 public:
  // `line` is the one that `reader` last returned, and must hold an object.
  JsonLine(const std::string& line, const text::LineReader& reader);

  // Null and an empty list count as absent.
  bool has(const std::string& name) const { return object_.contains(name) && !object_[name].empty(); }
  const nlohmann::json& field(const std::string& name) const;
  const std::string& text(const std::string& name) const;
  // Throws: "FILE, line N: NAME is VALUE, but must be `wanted`".
  [[noreturn]] void refuse(const std::string& name, const char* wanted) const;

 private:
  const text::LineReader& reader_;
  nlohmann::json object_;
};

bool is_json_object(std::string_view line);

}  // namespace tolka::corpus
