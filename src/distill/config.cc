#include "distill/config.h"

#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include "core/ascii.h"
#include "core/error.h"

namespace tolka::distill {
namespace {

constexpr Index kMaxBytes = 256 << 10;

}  // namespace

Config::Config(const Path& file) : file_(file) {
  Index bytes = 0;
  const auto word_of = [&](const YAML::Node& node, const std::string& key) {
    if (!node.IsScalar() || node.Scalar().empty() || node.Scalar().find('\0') != std::string::npos)
      refuse(key, "must be a word, or a list of words");
    bytes += static_cast<Index>(key.size() + node.Scalar().size());
    require<OptionError>(bytes <= 4 * kMaxBytes, "{} repeats itself too often through aliases",
                         file.string());
    return node.Scalar();
  };
  const auto add = [&](const std::string& key, const YAML::Node& value) {
    if (value.IsNull()) return;
    if (values_.count(key) != 0) refuse(key, "is there twice");
    Words& words = values_[key];
    if (!value.IsSequence()) return words.push_back(word_of(value, key));
    for (const YAML::Node& item : value) words.push_back(word_of(item, key));
  };
  try {
    const YAML::Node root = YAML::Load(read_file(file, kMaxBytes));
    require<OptionError>(root.IsMap(), "{} does not hold a YAML map of settings", file.string());
    for (const auto& entry : root) {
      const std::string name = word_of(entry.first, "a key");
      if (!entry.second.IsMap()) add(name, entry.second);
      for (auto inner = entry.second.begin(); entry.second.IsMap() && inner != entry.second.end(); ++inner)
        add(name + "." + word_of(inner->first, name), inner->second);
    }
  } catch (const YAML::Exception& error) {
    fail<OptionError>("{} is not valid YAML at line {}: {}", file.string(), error.mark.line + 1,
                      printable(error.msg));
  }
}

Config::Words Config::list(const std::string& key) const {
  asked_.insert(key);
  const auto found = values_.find(key);
  return found != values_.end() ? found->second : Words();
}

std::string Config::word(const std::string& key) const {
  const Words words = list(key);
  if (words.size() > 1) refuse(key, "must be a single value");
  return words.empty() ? "" : words.front();
}

bool Config::flag(const std::string& key, bool fallback) const {
  const std::string value = lower_case(word(key));
  if (value.empty()) return fallback;
  if (value != "true" && value != "false") refuse(key, "must be true or false");
  return value == "true";
}

Config::Words Config::paths(const std::string& key) const {
  Words words = list(key);
  for (std::string& path : words) path = (file_.has_parent_path() ? file_.parent_path() : ".") / path;
  return words;
}

Config::Words Config::models(const std::string& key) const {
  Words words = list(key);
  const Words near = paths(key);
  for (size_t i = 0; i < words.size(); ++i) {
    if (std::error_code ignored; std::filesystem::exists(near[i], ignored)) words[i] = near[i];
  }
  return words;
}

void Config::refuse(const std::string& key, const std::string& reason) const {
  fail<OptionError>("{}: {} {}", file_.string(), printable(key), reason);
}

void Config::refuse_unused() const {
  const auto section_of = [](const std::string& key) { return key.substr(0, key.find('.')); };
  for (const auto& entry : values_) {
    const std::string& key = entry.first;
    if (asked_.count(key) != 0) continue;
    std::set<std::string> sections;
    std::vector<std::string> siblings;
    for (const std::string& known : asked_) {
      sections.insert(section_of(known));
      if (starts_with(known, section_of(key) + ".")) siblings.push_back(known.substr(known.find('.') + 1));
    }
    refuse(key, siblings.empty() ? fmt::format("is unknown, or belongs to no stage of this run; there are {}",
                                               fmt::join(sections, ", "))
                                 : fmt::format("is unknown, or of no use in this run; its section takes {}",
                                               fmt::join(siblings, ", ")));
  }
}

}  // namespace tolka::distill
