// Declares commands and their flags. It keeps the parser's header, which is slow to compile, in one file.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tolka/load_options.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace tolka::cli {

// How to complete a command that lacks a model.
struct Advice {
  std::vector<std::string> words;  // To go after the command's name.
  std::string purpose;             // What the model does, as in "translates English into German".

  Advice with(const std::vector<std::string>& more) const;
};

using Adviser = std::function<Advice()>;

class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  void required() const;
  // For a list: each item needs the flag anew, so that a plain argument may follow.
  Flag one_at_a_time() const;

 private:
  CLI::Option* option_;
};

class Command {
 public:
  Command(CLI::App& app, Adviser& adviser) : app_(&app), adviser_(&adviser) {}

  // A flag with a value, which the help calls `kind`. T is std::string, int, int64_t, float or an optional of
  // one of these, or a vector of strings or floats. A name with no dash lets a plain argument stand for it.
  template <typename T>
  Flag add(const char* names, const char* kind, T& value, const char* help) const;
  void add_switch(const char* names, bool& value, const char* help) const;
  // A flag whose value is one of a few words.
  template <typename T, typename Target>
  Flag add_choice(const char* names, Target& value, const std::vector<std::pair<std::string, T>>& choices,
                  const char* help) const {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& choice : choices) words.push_back(choice.first);
    return add_words(names, words, help, [&value, choices](size_t index) { value = choices[index].second; });
  }

  // --device, --precision and --threads.
  void add_device(LoadOptions& options, const char* precision_help) const;

  // `adviser` is asked if --model is missing, when the other flags have their values.
  void advise_model(Adviser adviser) const { *adviser_ = std::move(adviser); }
  bool is_given(const char* name) const;

 private:
  Flag add_words(const char* names, const std::vector<std::string>& words, const char* help,
                 const std::function<void(size_t)>& choose) const;

  CLI::App* app_;
  Adviser* adviser_;
};

class Program {
 public:
  // `footer` ends the list of commands. It tells of `other_commands`, which the caller runs by itself.
  explicit Program(std::string footer, std::vector<std::string> other_commands = {});
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  // `declare` ties flags to the arguments. If the command is the one given, `check` and then `run` get them.
  // A name of two words is that of a command in a group.
  template <typename Arguments>
  void add(const char* name, const char* help, void (*declare)(const Command&, Arguments&),
           void (*run)(const Arguments&), void (*check)(const Arguments&) = nullptr) {
    const auto arguments = std::make_shared<Arguments>();
    const auto action = [this, arguments, run, check] {
      if (check != nullptr) check(*arguments);
      if (!only_checks_) run(*arguments);
    };
    declare(add_command(name, help, action), *arguments);
  }
  void add_group(const char* name, const char* help);

  // Both take the words after the program's name, and throw an OptionError for wrong usage. The second runs
  // nothing.
  void run(const std::vector<std::string>& arguments);
  void check(std::vector<std::string> arguments);

 private:
  Command add_command(const std::string& name, const char* help, const std::function<void()>& action);
  // The command that the first words name. Throws for a word that should name one and does not.
  const CLI::App& find_command(const std::vector<std::string>& arguments) const;

  bool only_checks_ = false;
  std::unique_ptr<CLI::App> app_;
  std::string footer_;  // CLI11 would reflow it, from 2.5 on.
  std::vector<std::string> other_commands_;
  std::map<const CLI::App*, Adviser> advisers_;
};

}  // namespace tolka::cli
