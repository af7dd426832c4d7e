#include "cli/commands.h"
#include "cli/line_job.h"
#include "core/error.h"

namespace tolka::cli {
namespace {

struct Arguments {
  CommonArguments common;
  std::string source;
  std::string target;
  ScoreOptions options;
};

void declare(const Command& command, Arguments& arguments) {
  add_common_flags(command, arguments.common);
  command.add("--source", "FILE", arguments.source, "The source lines").required();
  command.add("--target", "FILE", arguments.target, "Their translations").required();
  add_language_flags(command, arguments.options.from, arguments.options.to);
}

void run(const Arguments& arguments) {
  const CommonArguments& common = arguments.common;
  require<OptionError>(arguments.source != "-" || arguments.target != "-",
                       "--source and --target cannot both be standard input");
  text::LineReader sources(arguments.source, common.encoding);
  text::LineReader targets(arguments.target, common.encoding);
  LineJob job(common, {arguments.source, arguments.target});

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
            [&] { item.result = job.translator().score_async(source, target, arguments.options); });
    return item;
  };
  job.run<Score>({&sources, &targets}, start, [](const Score& result, Index /*line*/) {
    return fmt::format("{:.6f}", result.log_probability);
  });
}

}  // namespace

void add_score(Program& program) {
  program.add("score", "Give each pair of lines its log-probability", declare, run);
}

}  // namespace tolka::cli
