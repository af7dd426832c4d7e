#include <fmt/ranges.h>

#include "cli/commands.h"
#include "cli/good_models.h"
#include "cli/search_flags.h"
#include "console/line_job.h"
#include "core/error.h"

namespace tolka::cli {
namespace {

struct Arguments {
  CommonArguments common;
  std::string source;
  std::string target;
  std::string text;
  std::vector<std::string> files;
  ScoreOptions options;
  bool token_scores = false;
};

Advice good_model(const Arguments& arguments) {
  if (!arguments.text.empty() || arguments.files.size() == 1) return good_language_model();
  const Advice advice = good_translator(arguments.options.from, arguments.options.to, false);
  const bool has_files = !arguments.files.empty() || !(arguments.source + arguments.target).empty();
  return has_files ? advice : advice.with({"--source", "source.txt", "--target", "target.txt"});
}

void declare(const Command& command, Arguments& arguments) {
  add_common_flags(command, arguments.common);
  command.advise_model([&arguments] { return good_model(arguments); });
  command.add("input", "FILE", arguments.files,
              "One file stands for --text, and two for --source and --target");
  command.add("--source", "FILE", arguments.source, "The source lines, for a translator");
  command.add("--target", "FILE", arguments.target, "Their translations");
  command.add("--text", "FILE", arguments.text, "In place of those two, lines for a language model");
  add_language_flags(command, arguments.options.from, arguments.options.to);
  add_ensemble_flags(command, arguments.common.load);
  command.add_switch("--token-scores", arguments.token_scores, "Add a tab and each token's log-probability");
}

auto line_writer(const Arguments& arguments) {
  return [&arguments](const Score& score, Index /*line*/) {
    const std::string line = fmt::format("{:.6f}", score.log_probability);
    return arguments.token_scores ? fmt::format("{}\t{:.6f}", line, fmt::join(score.token_scores, " "))
                                  : line;
  };
}

void score_texts(const Arguments& arguments) {
  text::LineReader reader(arguments.text, arguments.common.encoding);
  LineJob job(arguments.common);
  const auto generator = job.load<Generator>();
  std::string text;
  const auto start = [&]() -> std::optional<Pipeline<Score>::Item> {
    if (!reader.next(text)) return std::nullopt;
    std::future<Score> score;
    at_line(reader, reader.line_number(), [&] { score = generator.score_async(text); });
    return {{std::move(score), static_cast<Index>(text.size()), reader.fraction_read()}};
  };
  job.run<Score>({&reader}, start, line_writer(arguments));
}

void score_pairs(const Arguments& arguments) {
  const CommonArguments& common = arguments.common;
  require<OptionError>(arguments.source != "-" || arguments.target != "-",
                       "--source and --target cannot both be standard input");
  text::LineReader sources(arguments.source, common.encoding);
  text::LineReader targets(arguments.target, common.encoding);
  LineJob job(common);
  const auto translator = job.load<Translator>();

  std::string source;
  std::string target;
  const auto start = [&]() -> std::optional<Pipeline<Score>::Item> {
    if (!next_pair(sources, source, targets, target)) return std::nullopt;
    Pipeline<Score>::Item item{
        {}, static_cast<Index>(source.size() + target.size()), sources.fraction_read()};
    at_line(sources, sources.line_number(),
            [&] { item.result = translator.score_async(source, target, arguments.options); });
    return item;
  };
  job.run<Score>({&sources, &targets}, start, line_writer(arguments));
}

Arguments with_files_named(Arguments arguments) {
  const std::vector<std::string>& files = arguments.files;
  if (files.empty()) return arguments;
  require<OptionError>(files.size() <= 2 && (arguments.source + arguments.target + arguments.text).empty(),
                       "give a text, or a source and a target, either all with their flags or all without");
  if (files.size() == 1) {
    arguments.text = files[0];
  } else {
    arguments.source = files[0];
    arguments.target = files[1];
  }
  return arguments;
}

void run(const Arguments& given) {
  const Arguments arguments = with_files_named(given);
  if (arguments.text.empty()) {
    require<OptionError>(!arguments.source.empty() && !arguments.target.empty(),
                         "give --source and --target for a translator, or --text for a language model");
    return score_pairs(arguments);
  }
  require<OptionError>(
      (arguments.source + arguments.target + arguments.options.from + arguments.options.to).empty(),
      "--text is for a language model, and does not go with --source, --target, --from or --to");
  score_texts(arguments);
}

}  // namespace

void add_score(Program& program) {
  program.add("score", "Give each line, or pair of lines, its log-probability", declare, run);
}

}  // namespace tolka::cli
