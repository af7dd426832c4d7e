#include "cli/flags.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "tolka/error.h"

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

}  // namespace

void Flag::required() const {
  option_->required();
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
                         {"int8", Precision::kInt8}},
                        precision_help);
  add("--threads", "N", options.threads, "Threads that compute on a CPU (default: the cores, up to 16)");
}

Program::Program(std::string footer)
    : app_(std::make_unique<CLI::App>("Tolka trains and runs Transformer models on CPUs and NVIDIA GPUs.",
                                      "tolka")),
      footer_(std::move(footer)) {
  app_->set_version_flag("--version", "tolka " TOLKA_VERSION);
  app_->require_subcommand(0, 1);
}

Program::~Program() = default;

Command Program::add_command(const std::string& name, const char* help, const std::function<void()>& action) {
  const size_t gap = name.find(' ');
  CLI::App& parent = gap == std::string::npos ? *app_ : *app_->get_subcommand(name.substr(0, gap));
  return Command(*parent.add_subcommand(name.substr(gap + 1), help)->callback(action));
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

void Program::run(int argc, char** argv) {
  try {
    app_->parse(argc, argv);
  } catch (const CLI::Success& request) {
    app_->exit(request);
    if (request.get_name() == "CallForHelp" && app_->get_subcommands().empty()) std::cout << footer_ << '\n';
    return;
  } catch (const CLI::ParseError& error) {
    throw OptionError(std::string(error.what()) + "; see --help");
  }
  if (app_->get_subcommands().empty()) throw OptionError("a command is needed\n\n" + app_->help() + footer_);
}

}  // namespace tolka::cli
