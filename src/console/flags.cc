#include "console/flags.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "console/nearest_word.h"
#include "core/error.h"
#include "core/process.h"

namespace tolka::cli {
namespace {

template <typename T>
CLI::Option* add_option(CLI::App& app, const char* names, T& value, const char* help) {
  return app.add_option(names, value, help);
}

template <typename T>
CLI::Option* add_option(CLI::App& app, const char* names, std::optional<T>& value, const char* help) {
  const auto take = [&value](const T& given) { value = given; };
  return app.add_option_function<T>(names, take, help);
}

bool is_flag(const std::string& word) {
  return word.size() > 1 && word.front() == '-' && word != "--";
}

// The parser would take -output for -o utput.
void refuse_single_dashes(const CLI::App& command, const std::vector<std::string>& arguments) {
  for (size_t i = 1; i < arguments.size() && arguments[i] != "--"; ++i) {
    const std::string& word = arguments[i];
    const CLI::Option* before =
        is_flag(arguments[i - 1]) ? command.get_option_no_throw(arguments[i - 1]) : nullptr;
    const bool is_value = before != nullptr && before->get_items_expected_min() > 0;
    require<OptionError>(is_value || !is_flag(word) || command.get_option_no_throw("-" + word) == nullptr,
                         "there is no flag {0}; did you mean -{0}?", word);
  }
}

// A mistyped flag is the cause of whatever else the parser finds wrong.
void refuse_unknown_flag(const CLI::App& command, const std::vector<std::string>& unparsed) {
  const auto unknown = std::find_if(unparsed.begin(), unparsed.end(), is_flag);
  if (unknown == unparsed.end()) return;
  const std::string flag = unknown->substr(0, unknown->find('='));
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
    for (const std::string& name : option->get_snames()) flags.push_back("-" + name);
  }
  if (std::count(flags.begin(), flags.end(), flag) > 0) return;  // It came after "--".
  const std::string guess = did_you_mean(flag, flags);
  fail<OptionError>("there is no flag {}{}", printable(flag), guess.empty() ? "; see --help" : guess);
}

[[noreturn]] void ask_for_model(const Advice& advice, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin() + 1, advice.words.begin(), advice.words.end());
  std::string line = "tolka";
  for (const std::string& word : arguments) line += " " + shell_word(word);
  fail<OptionError>("--model is required. This one {}. It is downloaded on first use:\n\n  {}\n",
                    advice.purpose, line);
}

}  // namespace

Advice Advice::with(const std::vector<std::string>& more) const {
  Advice longer = *this;
  longer.words.insert(longer.words.end(), more.begin(), more.end());
  return longer;
}

void Flag::required() const {
  option_->required();
}

Flag Flag::one_at_a_time() const {
  return Flag(option_->allow_extra_args(false));
}

bool Command::is_given(const char* name) const {
  return app_->count(name) > 0;
}

template <typename T>
Flag Command::add(const char* names, const char* kind, T& value, const char* help) const {
  return Flag(add_option(*app_, names, value, help)->type_name(kind));
}

template Flag Command::add(const char*, const char*, std::string&, const char*) const;
template Flag Command::add(const char*, const char*, int&, const char*) const;
template Flag Command::add(const char*, const char*, int64_t&, const char*) const;
template Flag Command::add(const char*, const char*, float&, const char*) const;
template Flag Command::add(const char*, const char*, std::optional<std::string>&, const char*) const;
template Flag Command::add(const char*, const char*, std::optional<int>&, const char*) const;
template Flag Command::add(const char*, const char*, std::optional<int64_t>&, const char*) const;
template Flag Command::add(const char*, const char*, std::optional<float>&, const char*) const;
template Flag Command::add(const char*, const char*, std::vector<std::string>&, const char*) const;
template Flag Command::add(const char*, const char*, std::vector<float>&, const char*) const;

void Command::add_switch(const char* names, bool& value, const char* help) const {
  app_->add_flag(names, value, help);
}

Flag Command::add_words(const char* names, const std::vector<std::string>& words, const char* help,
                        const std::function<void(size_t)>& choose) const {
  const auto take = [words, choose](const std::string& given) {
    choose(std::find(words.begin(), words.end(), given) - words.begin());
  };
  return Flag(
      app_->add_option_function<std::string>(names, take, help)->check(CLI::IsMember(words))->type_name(""));
}

void Command::add_device(LoadOptions& options, const char* precision_help) const {
  add("--device", "DEVICE", options.device, "auto, cpu, cuda, cuda:N, or several as in cuda:0,1");
  add_choice<Precision>("--precision", options.precision,
                        {{"auto", Precision::kAuto},
                         {"float32", Precision::kFloat32},
                         {"float16", Precision::kFloat16},
                         {"bfloat16", Precision::kBFloat16},
                         {"int8", Precision::kInt8},
                         {"fp8", Precision::kFp8}},
                        precision_help);
  add("--threads", "N", options.threads, "Threads that compute on a CPU (default: the cores, up to 16)");
}

Program::Program(std::string footer, std::vector<std::string> other_commands)
    : app_(std::make_unique<CLI::App>("Tolka trains and runs Transformer models on CPUs and NVIDIA GPUs.",
                                      "tolka")),
      footer_(std::move(footer)),
      other_commands_(std::move(other_commands)) {
#if CLI11_VERSION_MAJOR > 2 || CLI11_VERSION_MINOR >= 6
  // As in earlier releases. An Adviser needs the other flags' values when --model is missing.
  app_->option_defaults()->callback_priority(CLI::CallbackPriority::PreRequirementsCheck);
#endif
  app_->set_version_flag("--version", "tolka " TOLKA_VERSION);
  app_->require_subcommand(0, 1);
}

Program::~Program() = default;

Command Program::add_command(const std::string& name, const char* help, const std::function<void()>& action) {
  const size_t gap = name.find(' ');
  CLI::App& parent = gap == std::string::npos ? *app_ : *app_->get_subcommand(name.substr(0, gap));
  CLI::App* command = parent.add_subcommand(name.substr(gap + 1), help)->callback(action);
  return {*command, advisers_[command]};
}

void Program::add_group(const char* name, const char* help) {
  app_->add_subcommand(name, help)->require_subcommand(1);
}

void Program::check(std::vector<std::string> arguments) {
  only_checks_ = true;
  std::reverse(arguments.begin(), arguments.end());
  try {
    app_->parse(arguments);
  } catch (const CLI::ParseError& error) {
    throw OptionError(error.what());
  }
}

const CLI::App& Program::find_command(const std::vector<std::string>& arguments) const {
  const CLI::App* found = app_.get();
  for (const std::string& word : arguments) {
    const std::vector<const CLI::App*> commands = found->get_subcommands({});
    if (commands.empty() || is_flag(word)) break;
    std::vector<std::string> names;
    names.reserve(commands.size());
    for (const CLI::App* command : commands) names.push_back(command->get_name());
    if (const auto named = std::find(names.begin(), names.end(), word); named != names.end()) {
      found = commands[named - names.begin()];
      continue;
    }
    const bool is_first = found == app_.get();
    if (is_first) names.insert(names.end(), other_commands_.begin(), other_commands_.end());
    const std::string guess = did_you_mean(word, names);
    fail<OptionError>("there is no command '{}'{}", printable(word),
                      guess.empty() ? "; see tolka help" + (is_first ? "" : " " + found->get_name()) : guess);
  }
  return *found;
}

void Program::run(const std::vector<std::string>& arguments) {
  const CLI::App& command = find_command(arguments);
  refuse_single_dashes(command, arguments);
  try {
    app_->parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    app_->exit(request);
    if (request.get_name() == "CallForHelp" && app_->get_subcommands().empty()) std::cout << footer_ << '\n';
    return;
  } catch (const CLI::ParseError& error) {
    refuse_unknown_flag(command, app_->remaining(true));
    const Adviser& adviser = advisers_[&command];
    if (adviser && error.get_name() == "RequiredError" && command.count("--model") == 0)
      ask_for_model(adviser(), arguments);
    throw OptionError(std::string(error.what()) + "; see --help");
  }
  if (app_->get_subcommands().empty()) throw OptionError("a command is needed\n\n" + app_->help() + footer_);
}

}  // namespace tolka::cli
