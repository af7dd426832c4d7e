// What one of Marian's programs takes. The table drives the parser, --help and --dump-config.
#pragma once

#include <string>
#include <vector>

namespace tolka::compat::marian {

// Paths are subject to relative-paths and interpolate-env-vars. Among them, a number, true, false, none,
// stdin, stdout and - stay as they are.
enum class Kind { kSwitch, kValue, kList, kPath, kPaths };

struct Option {
  const char* name;  // Without its dashes.
  Kind kind = Kind::kSwitch;
  const char* fallback = "";   // The default. A list's words are separated by spaces; a switch's "" is false.
  const char* help = "";       // Of a refused option: what to do instead, if anything.
  char letter = 0;             // The short flag.
  const char* bare = nullptr;  // The value of the flag when it has none. Without this, a value is needed.
};

// `key: value` stands for the options in `yaml`. They rank with the place where it was given, and lose to the
// options that are spelled out there.
struct Preset {
  std::string key;
  std::string value;
  std::string yaml;
};

struct OptionTable {
  std::vector<Option> supported = {};
  std::vector<Option> ignored = {};  // They only tune Marian's internals, and get one notice in all.
  std::vector<Option> refused = {};  // Unless at their default.
  std::vector<Preset> presets = {};
  // Options that a dump has only if they were given: Marian lacks them, or giving them means something.
  std::vector<std::string> unlisted = {};

  // Adds the rows of `other` whose names are not here yet, so that a program can overrule a shared row.
  OptionTable& include(const OptionTable& other);
};

// Tolka's own, for the programs that read text.
constexpr Option kEncodingOption{"encoding", Kind::kValue, "",
                                 "The text's encoding, if neither UTF-8 nor marked by a BOM"};

// config, relative-paths, interpolate-env-vars, dump-config, log, log-level, log-time-zone, quiet,
// quiet-translation, seed, devices, cpu-threads, fp16, precision, build-info and encoding; and workspace,
// data-threads and check-nan, which are ignored.
OptionTable general_options();
// Marian's "Model options", without `model` and `models`. The supported ones are for formats/marian, which
// refuses the values that it cannot run.
OptionTable model_options();
// `task`, and its presets. Their keys must be in the program's table.
OptionTable task_options();

}  // namespace tolka::compat::marian
