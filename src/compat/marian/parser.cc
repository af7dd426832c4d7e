#include "compat/marian/parser.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "compat/marian/build_info.h"
#include "compat/marian/log.h"
#include "compat/marian/words.h"
#include "console/nearest_word.h"
#include "core/error.h"
#include "text/input_file.h"

namespace tolka::compat::marian {
namespace {

using Words = Settings::Words;

const char* const kCommandLine = "the command line";

// The options of one place.
struct Layer {
  std::string origin;
  std::map<std::string, Words> values;
  Path folder = {};  // Of a file.

  bool turns_on(const std::string& key) const {
    const auto found = values.find(key);
    return found != values.end() && found->second.size() == 1 && truth_of(found->second[0]).value_or(false);
  }
};

void print(const std::string& text) {
  write_all(STDOUT_FILENO, text, "standard output");
}

std::string help_text(const std::string& program, const OptionTable& table) {
  std::string text = fmt::format("Usage: tolka {} [OPTIONS]\n\nOptions:\n", program);
  for (const Option& option : table.supported) {
    const std::string letter = option.letter != 0 ? fmt::format("-{},", option.letter) : "";
    const char* const kinds[] = {"", " VALUE", " VALUE...", " PATH", " PATH..."};
    const std::string flags = letter + "--" + option.name + kinds[static_cast<int>(option.kind)];
    const bool has_default = *option.fallback != '\0';
    text += fmt::format("  {:<42} {}{}\n", flags, option.help,
                        has_default ? fmt::format(" [{}]", option.fallback) : "");
  }
  const auto list = [&](const char* heading, const std::vector<Option>& options) {
    if (options.empty()) return;
    text += fmt::format("\n{}:\n ", heading);
    for (const Option& option : options) {
      if (text.size() - text.rfind('\n') + std::string_view(option.name).size() > 108) text += "\n ";
      text += fmt::format(" --{}", option.name);
    }
    text += '\n';
  };
  list("Accepted, and of no effect", table.ignored);
  list("Not supported, and refused unless at their defaults", table.refused);
  return text;
}

bool is_flag(const std::string& word) {
  return word.size() > 1 && word[0] == '-' && !number_of(word);
}

const Option* by_letter(const OptionTable& table, char letter) {
  for (const auto* group : {&table.supported, &table.ignored, &table.refused}) {
    for (const Option& option : *group) {
      if (option.letter == letter) return &option;
    }
  }
  return nullptr;
}

// The option of --name, --name=value, -n or -nvalue. A value goes to `words`.
const Option& option_of(const Settings& settings, const std::string& flag, Words& words) {
  require<OptionError>(is_flag(flag), "\"{}\" follows no option that takes it; see --help", printable(flag));
  const bool is_long = flag[1] == '-';
  const size_t end = is_long ? flag.find('=') : 2;
  const Option* option =
      is_long ? settings.find(flag.substr(2, end - 2)) : by_letter(settings.table(), flag[1]);
  if (option == nullptr) {
    std::vector<std::string> flags;
    for (const Option& known : settings.table().supported) flags.push_back(std::string("--") + known.name);
    const std::string guess = cli::did_you_mean(flag.substr(0, end), flags);
    fail<OptionError>("there is no option {}{}", printable(flag.substr(0, end)),
                      guess.empty() ? "; see --help" : guess);
  }
  if (end < flag.size()) words.push_back(flag.substr(flag[end] == '=' ? end + 1 : end));
  return *option;
}

Layer read_flags(const Settings& settings, const Words& arguments) {
  Layer layer{kCommandLine, {}};
  for (auto next = arguments.begin(); next != arguments.end();) {
    Words words;
    const Option& option = option_of(settings, *next++, words);
    const bool is_list = option.kind == Kind::kList || option.kind == Kind::kPaths;
    while (next != arguments.end() && !is_flag(*next) && (is_list || words.empty())) words.push_back(*next++);
    // The value of sentencepiece-options, for one, is itself made of flags.
    if (words.empty() && option.kind == Kind::kValue && option.bare == nullptr && next != arguments.end() &&
        starts_with(*next, "--") && !settings.find(next->substr(2, next->find('=') - 2))) {
      words.push_back(*next++);
    }
    if (words.empty()) {
      const char* bare = option.kind == Kind::kSwitch ? "true" : option.bare;
      require<OptionError>(bare != nullptr, "--{} needs a value", option.name);
      words = split(bare, ' ');
    }
    // A list's flag may be repeated, and "[]" empties it. Of another option's values, the last holds.
    Words& value = layer.values[option.name];
    const bool empties = is_list && words == Words{"[]"};
    if (!is_list || empties) value.clear();
    if (!empties) value.insert(value.end(), words.begin(), words.end());
  }
  return layer;
}

Layer read_yaml(const Settings& settings, std::string_view yaml, const std::string& origin) {
  Layer layer{origin, {}};
  const formats::marian::Options options(yaml, origin);
  for (const std::string& key : options.keys()) {
    if (settings.find(key) != nullptr) {
      layer.values[key] = options.list(key);
    } else {
      // Marian leaves these two in the files that it writes.
      require<OptionError>(key == "version" || key == "special-vocab",
                           "{}: there is no option {}; see --help", origin, printable(key));
    }
  }
  require<OptionError>(layer.values.count("config") == 0 || layer.values["config"].empty(),
                       "{}: a config file cannot name others; give them all to --config", origin);
  return layer;
}

std::string interpolated(std::string path, const std::string& origin) {
  for (size_t start = path.find("${"); start != std::string::npos; start = path.find("${", start)) {
    const size_t end = path.find('}', start);
    require<OptionError>(end != std::string::npos, "{}: the path {} has a ${{ with no }}", origin,
                         printable(path));
    const std::string name = path.substr(start + 2, end - start - 2);
    const std::string value = environment(name.c_str());
    require<OptionError>(!value.empty(), "{}: a path uses the environment variable {}, which is not set",
                         origin, printable(name));
    path.replace(start, end + 1 - start, value);
    start += value.size();
  }
  return path;
}

bool is_path(const std::string& word) {
  const std::string lower = lower_case(word);
  for (const char* other : {"", "-", "stdin", "stdout", "none", "true", "false"}) {
    if (lower == other) return false;
  }
  return !number_of(word);
}

void resolve_paths(const Settings& settings, bool interpolates, bool is_relative, Layer& layer) {
  for (auto& [key, words] : layer.values) {
    if (const Kind kind = settings.find(key)->kind; kind != Kind::kPath && kind != Kind::kPaths) continue;
    for (std::string& word : words) {
      if (interpolates) word = interpolated(word, layer.origin);
      if (is_relative && is_path(word)) word = (layer.folder / word).string();
    }
  }
}

// A config may be a pipe, as from a shell's <(...).
std::string read_config(const std::string& path) {
  text::InputFile file(path);
  while (file.pending().size() <= formats::marian::Options::kMaxBytes && file.fill()) {
  }
  return std::string(file.pending());
}

// The files' layers and then that of the flags.
std::vector<Layer> read_layers(const Settings& settings, const Words& arguments) {
  Layer flags = read_flags(settings, arguments);
  bool interpolates = flags.turns_on("interpolate-env-vars");
  std::vector<Layer> layers;
  for (std::string path : flags.values.count("config") != 0 ? flags.values["config"] : Words()) {
    if (flags.turns_on("interpolate-env-vars")) path = interpolated(path, kCommandLine);
    Layer& file = layers.emplace_back(read_yaml(settings, read_config(path), path));
    file.folder = std::filesystem::absolute(path).parent_path();
    interpolates = interpolates || file.turns_on("interpolate-env-vars");
  }
  for (Layer& file : layers) {
    resolve_paths(settings, interpolates, file.turns_on("relative-paths") || flags.turns_on("relative-paths"),
                  file);
  }
  resolve_paths(settings, interpolates, false, flags);
  layers.push_back(std::move(flags));
  return layers;
}

void apply(const Layer& layer, Settings& settings) {
  for (const auto& [key, words] : layer.values) settings.set(key, words, layer.origin);
}

// Only the presets that are chosen in the end count, each at the last place that names its key.
void apply_presets(const Layer& layer, const Settings& chosen, Settings& settings) {
  for (const auto& [key, words] : layer.values) {
    Words known;
    for (const Preset& preset : settings.table().presets) {
      if (preset.key == key) known.push_back(preset.value);
    }
    if (known.empty()) continue;
    for (const std::string& word : chosen.list(key)) {
      bool found = false;
      for (const Preset& preset : chosen.table().presets) {
        if (preset.key != key || preset.value != word) continue;
        found = true;
        if (std::count(words.begin(), words.end(), word) != 0)
          apply(read_yaml(settings, preset.yaml, fmt::format("the {} {}", key, word)), settings);
      }
      if (!found && settings.find(key)->kind != Kind::kSwitch)
        chosen.refuse(key, fmt::format("must be one of {}", fmt::join(known, ", ")));
    }
  }
}

}  // namespace

std::optional<Settings> parse_settings(const std::string& program, const OptionTable& table,
                                       const std::vector<std::string>& arguments) {
  for (const std::string& word : arguments) {
    if (word != "--help" && word != "-h" && word != "--version") continue;
    print(word == "--version" ? version_text() + '\n' : help_text(program, table));
    return std::nullopt;
  }
  Settings spelled_out(table);
  Settings settings(table);
  const std::vector<Layer> layers = read_layers(settings, arguments);
  for (const Layer& layer : layers) apply(layer, spelled_out);
  for (const Layer& layer : layers) {
    apply_presets(layer, spelled_out, settings);
    apply(layer, settings);
  }
  for (const Option& option : table.refused) {
    if (settings.is_default(option.name)) continue;
    settings.refuse(option.name, std::string("this option is not supported") +
                                     (*option.help != '\0' ? "; " : "") + option.help);
  }
  const auto asked = [&](const std::string& key) {
    return settings.find(key) == nullptr || settings.text(key) == "false" ? "" : settings.text(key);
  };
  if (const std::string level = asked("build-info"); !level.empty()) {
    write_all(STDERR_FILENO, build_info(level == "all"), "standard error");
    return std::nullopt;
  }
  const std::string key = "dump-config";
  const std::string dump = asked(key);
  if (dump.empty()) return settings;
  if (dump != "full" && dump != "minimal" && dump != "expand")
    settings.refuse(key, "must be full, minimal or expand");
  print((dump == "minimal" ? spelled_out : settings).yaml(dump != "full"));
  return std::nullopt;
}

}  // namespace tolka::compat::marian
