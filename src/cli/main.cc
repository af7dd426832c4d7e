#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <map>

#include "cli/commands.h"

namespace tolka::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

template <typename T>
CLI::Option* add_optional(CLI::App& command, const char* name, std::optional<T>& value, const char* help) {
  return command.add_option_function<T>(
      name, [&value](const T& given) { value = given; }, help);
}

void add_languages(CLI::App& command, std::string& from, std::string& to) {
  command.add_option("--from", from, "The source language, such as en")->type_name("CODE");
  command.add_option("--to", to, "The target language; chooses the model's tag or task prefix")
      ->type_name("CODE");
}

CLI::App& add_command(CLI::App& app, const char* name, const char* help, CommonArguments& common) {
  static const std::map<std::string, Precision> kPrecisions{{"auto", Precision::kAuto},
                                                            {"float32", Precision::kFloat32},
                                                            {"float16", Precision::kFloat16},
                                                            {"bfloat16", Precision::kBFloat16},
                                                            {"int8", Precision::kInt8}};
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("-m,--model", common.model, "A model's folder, or its name on the Hugging Face hub")
      ->type_name("MODEL")
      ->required();
  command.add_option("-o,--output", common.output, "Where to write (default: standard output)")
      ->type_name("FILE");
  command.add_option("--encoding", common.encoding, "The input's encoding, if it is not UTF-8 or UTF-16")
      ->type_name("NAME");
  command.add_option("--device", common.load.device, "auto, cpu, cuda or cuda:N")->type_name("DEVICE");
  command
      .add_option_function<std::string>(
          "--precision",
          [&common](const std::string& given) { common.load.precision = kPrecisions.at(given); },
          "auto is int8 on a CPU and float16 on a GPU")
      ->check(CLI::IsMember(kPrecisions))
      ->type_name("");
  command.add_option("--threads", common.load.threads,
                     "Threads that compute on a CPU (default: the cores, up to 16)");
  command.add_option("--batch-size", common.load.batch_size,
                     "The most sentences decoded at once (default: by device)");
  command.add_flag("-q,--quiet", common.quiet, "Show no notes and no progress");
  command.add_flag("--stats", common.stats, "End standard error with a line of JSON: tokens and seconds");
  return command;
}

CLI::App& add_translate(CLI::App& app, CommonArguments& common, TranslateArguments& arguments) {
  CLI::App& command = add_command(app, "translate", "Translate text, one line for each line", common);
  TranslateOptions& options = arguments.options;
  command.add_option("-i,--input", arguments.input, "What to translate (default: standard input)")
      ->type_name("FILE");
  add_languages(command, options.from, options.to);
  add_optional(command, "--beam", options.beam,
               "The beam's width, from 1 (greedy) to 32 (default: the model's, or 4)");
  add_optional(command, "--max-length", options.max_length, "The most tokens in a translation");
  add_optional(command, "--min-length", options.min_length, "The fewest tokens in a translation");
  add_optional(command, "--length-penalty", options.length_penalty,
               "Scores are divided by length to this power");
  command.add_flag("--split-sentences", options.split_sentences, "Translate each line sentence by sentence");
  return command;
}

CLI::App& add_score(CLI::App& app, CommonArguments& common, ScoreArguments& arguments) {
  CLI::App& command = add_command(app, "score", "Give each pair of lines its log-probability", common);
  command.add_option("--source", arguments.source, "The source lines")->type_name("FILE")->required();
  command.add_option("--target", arguments.target, "Their translations")->type_name("FILE")->required();
  add_languages(command, arguments.options.from, arguments.options.to);
  return command;
}

int report(const char* message, int status) {
  std::fprintf(stderr, "tolka: error: %s\n", message);
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Tolka runs Transformer models on CPUs and NVIDIA GPUs.", "tolka");
  app.set_version_flag("--version", "tolka " TOLKA_VERSION);
  app.require_subcommand(0, 1);
  CommonArguments common;
  TranslateArguments translate_arguments;
  ScoreArguments score_arguments;
  add_translate(app, common, translate_arguments).callback([&] { translate(common, translate_arguments); });
  add_score(app, common, score_arguments).callback([&] { score(common, score_arguments); });
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return report((std::string(error.what()) + "; see --help").c_str(), kWrongUsage);
  }
  if (!app.get_subcommands().empty()) return 0;
  std::fputs(app.help().c_str(), stderr);
  return kWrongUsage;
}

}  // namespace
}  // namespace tolka::cli

int main(int argc, char** argv) {
  using namespace tolka::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then reads as a failed write, like a full disk.
  try {
    return run(argc, argv);
  } catch (const tolka::OptionError& error) {
    return report(error.what(), kWrongUsage);
  } catch (const std::bad_alloc&) {
    return report("not enough memory; free some, or lower --batch-size", kFailed);
  } catch (const std::exception& error) {
    return report(error.what(), kFailed);
  }
}
