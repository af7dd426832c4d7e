#include "cli/commands.h"
#include "cli/line_job.h"
#include "core/error.h"
#include "tolka/generator.h"
#include "tolka/translator.h"

namespace tolka::cli {
namespace {

struct Arguments {
  CommonArguments common;
  std::string source;
  std::string target;
  std::string text;
  ScoreOptions options;
};

void declare(const Command& command, Arguments& arguments) {
  add_common_flags(command, arguments.common);
  command.add("--source", "FILE", arguments.source, "The source lines, for a translator");
  command.add("--target", "FILE", arguments.target, "Their translations");
  command.add("--text", "FILE", arguments.text, "In place of those two, lines for a language model");
  add_language_flags(command, arguments.options.from, arguments.options.to);
}

std::string line_of(const Score& score, Index /*line*/) {
  return fmt::format("{:.6f}", score.log_probability);
}

void score_texts(const Arguments& arguments) {
  text::LineReader reader(arguments.text, arguments.common.encoding);
  LineJob job(arguments.common, {arguments.text});
  const auto generator = job.load<Generator>();
  std::string text;
  const auto start = [&]() -> std::optional<Pipeline<Score>::Item> {
    if (!reader.next(text)) return std::nullopt;
    std::future<Score> score;
    at_line(reader, reader.line_number(), [&] { score = generator.score_async(text); });
    return {{std::move(score), static_cast<Index>(text.size()), reader.fraction_read()}};
  };
  job.run<Score>({&reader}, start, line_of);
}

void score_pairs(const Arguments& arguments) {
  const CommonArguments& common = arguments.common;
  require<OptionError>(arguments.source != "-" || arguments.target != "-",
                       "--source and --target cannot both be standard input");
  text::LineReader sources(arguments.source, common.encoding);
  text::LineReader targets(arguments.target, common.encoding);
  LineJob job(common, {arguments.source, arguments.target});
  const auto translator = job.load<Translator>();

  std::string source;
  std::string target;
  const auto start = [&]() -> std::optional<Pipeline<Score>::Item> {
    const bool has_source = sources.next(source);
    if (targets.next(target) != has_source) {
      const text::LineReader& shorter = has_source ? targets : sources;
      fail("{} ends after {} lines, but {} goes on; the two must have a line for each pair", shorter.name(),
           shorter.line_number(), (has_source ? sources : targets).name());
    }
    if (!has_source) return std::nullopt;
    Pipeline<Score>::Item item{
        {}, static_cast<Index>(source.size() + target.size()), sources.fraction_read()};
    at_line(sources, sources.line_number(),
            [&] { item.result = translator.score_async(source, target, arguments.options); });
    return item;
  };
  job.run<Score>({&sources, &targets}, start, line_of);
}

void run(const Arguments& arguments) {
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
