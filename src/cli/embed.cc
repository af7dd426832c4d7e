// GCC 16 takes a plain pointer for null inside fmt 12. Printing through an appender is a quarter slower.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#include <fmt/compile.h>
#pragma GCC diagnostic pop

#include <utility>

#include "cli/commands.h"
#include "cli/good_models.h"
#include "cli/pooling_flag.h"
#include "console/line_job.h"
#include "core/error.h"
#include "core/job_queue.h"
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

struct PrintedEmbedding {
  std::string text;
  Index token_count = 0;
  bool truncated = false;
};

PrintedEmbedding printed(const Embedding& embedding) {
  constexpr size_t kMostBytes = 24;  // Of a float and its space.
  std::vector<char> text(embedding.values.size() * kMostBytes);
  char* end = text.data();
  for (const float value : embedding.values) {
    if (end != text.data()) *end++ = ' ';
    end = fmt::format_to(end, FMT_COMPILE("{}"), value);
  }
  return {{text.data(), end}, embedding.token_count, embedding.truncated};
}

void run(const Arguments& arguments) {
  text::LineReader reader(arguments.input, arguments.common.encoding);
  LineJob job(arguments.common);
  // One thread cannot print numbers as fast as a GPU makes them. These outlive the embedder, whose end fails
  // what they wait for.
  JobQueue printers(std::clamp(usable_cores() / 3, 1, 4));
  const auto embedder = job.load<Embedder>();

  std::string line;
  const auto start = [&]() -> std::optional<Pipeline<PrintedEmbedding>::Item> {
    if (!reader.next(line)) return std::nullopt;
    std::shared_future<Embedding> embedding;
    at_line(reader, reader.line_number(), [&] { embedding = embedder.embed_async(line); });
    const auto print = std::make_shared<std::packaged_task<PrintedEmbedding()>>(
        [embedding]() mutable { return printed(std::exchange(embedding, {}).get()); });
    std::future<PrintedEmbedding> result = print->get_future();
    printers.add([print] { (*print)(); });
    // Long vectors count too, so that fewer of them wait for a slow reader.
    return {
        {std::move(result), static_cast<Index>(line.size()) + embedder.dimensions(), reader.fraction_read()}};
  };
  constexpr Index kMaxWarnings = 10;
  Index warnings = 0;
  job.run<PrintedEmbedding>({&reader}, start, [&](const PrintedEmbedding& embedding, Index number) {
    if (embedding.truncated && ++warnings <= kMaxWarnings) {
      job.status().say(fmt::format("tolka: warning: {}, line {}: the model reads only the first {} tokens{}",
                                   reader.name(), number, embedder.max_tokens(),
                                   warnings == kMaxWarnings ? "; further such lines are not listed" : ""));
    }
    return embedding.text;
  });
}

}  // namespace

void add_embed(Program& program) {
  program.add("embed", "Give each line its vector", declare, run);
}

}  // namespace tolka::cli
