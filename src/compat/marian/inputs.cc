#include "compat/marian/inputs.h"

#include "core/destination.h"

namespace tolka::compat::marian {

std::string input_path(const std::string& word) {
  return word == "stdin" ? "-" : word;
}

// The output and the logs may share a file, such as /dev/stdout.
std::vector<std::string> named_inputs(const Settings& settings, const std::string& except) {
  std::vector<std::string> inputs;
  for (const Option& option : settings.table().supported) {
    const std::string name = option.name;
    if (option.kind != Kind::kPath && option.kind != Kind::kPaths) continue;
    if (name == except || name == "output" || name == "log" || name == "valid-log") continue;
    for (const std::string& word : settings.list(name)) inputs.push_back(input_path(word));
  }
  return inputs;
}

void refuse_if_input(const Settings& settings, const std::string& key) {
  FileSet inputs = ReadLog::files();
  for (const std::string& input : named_inputs(settings, key)) inputs.insert(input);
  if (is_among(settings.text(key), inputs)) settings.refuse(key, "that is also an input");
}

}  // namespace tolka::compat::marian
