#include <fmt/ranges.h>

#include "cli/commands.h"
#include "cli/good_models.h"
#include "cli/line_job.h"
#include "cli/pooling_flag.h"
#include "core/error.h"
#include "tolka/embedder.h"

namespace tolka::cli {
namespace {

struct Arguments {
  CommonArguments common;
  std::string input = "-";
};

void declare(const Command& command, Arguments& arguments) {
  add_common_flags(command, arguments.common);
  command.advise_model(good_embedder);
  command.add("-i,--input,input", "FILE", arguments.input, "The texts, one a line (default: standard input)");
  command.add_choice("--pooling", arguments.common.load.pooling, pooling_words(),
                     "How the tokens' states become one vector (default: as the model's files say)");
}

void run(const Arguments& arguments) {
  text::LineReader reader(arguments.input, arguments.common.encoding);
  LineJob job(arguments.common);
  const auto embedder = job.load<Embedder>();

  std::string line;
  const auto start = [&]() -> std::optional<Pipeline<Embedding>::Item> {
    if (!reader.next(line)) return std::nullopt;
    std::future<Embedding> embedding;
    at_line(reader, reader.line_number(), [&] { embedding = embedder.embed_async(line); });
    return {{std::move(embedding), static_cast<Index>(line.size()), reader.fraction_read()}};
  };
  constexpr Index kMaxWarnings = 10;
  Index warnings = 0;
  job.run<Embedding>({&reader}, start, [&](const Embedding& embedding, Index number) {
    if (embedding.truncated && ++warnings <= kMaxWarnings) {
      job.status().say(fmt::format("tolka: warning: {}, line {}: the model reads only the first {} tokens{}",
                                   reader.name(), number, embedder.max_tokens(),
                                   warnings == kMaxWarnings ? "; further such lines are not listed" : ""));
    }
    return fmt::format("{}", fmt::join(embedding.values, " "));
  });
}

}  // namespace

void add_embed(Program& program) {
  program.add("embed", "Give each line its vector", declare, run);
}

}  // namespace tolka::cli
