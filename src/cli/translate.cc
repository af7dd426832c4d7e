#include "cli/commands.h"
#include "cli/line_job.h"
#include "core/error.h"
#include "tolka/translator.h"

namespace tolka::cli {
namespace {

struct Arguments {
  CommonArguments common;
  std::string input = "-";
  TranslateOptions options;
};

void declare(const Command& command, Arguments& arguments) {
  TranslateOptions& options = arguments.options;
  add_common_flags(command, arguments.common);
  command.add("-i,--input", "FILE", arguments.input, "What to translate (default: standard input)");
  add_language_flags(command, options.from, options.to);
  command.add("--beam", "N", options.beam,
              "The beam's width, from 1 (greedy) to 32 (default: the model's, or 4)");
  command.add("--max-length", "N", options.max_length, "The most tokens in a translation");
  command.add("--min-length", "N", options.min_length, "The fewest tokens in a translation");
  command.add("--length-penalty", "X", options.length_penalty, "Scores are divided by length to this power");
  command.add_switch("--split-sentences", options.split_sentences,
                     "Translate each line sentence by sentence");
}

void run(const Arguments& arguments) {
  const CommonArguments& common = arguments.common;
  text::LineReader reader(arguments.input, common.encoding);
  LineJob job(common, {arguments.input});
  const auto translator = job.load<Translator>();
  translator.translate_async("", arguments.options);  // Refuses bad options before any input is awaited.

  std::string line;
  const auto start = [&]() -> std::optional<Pipeline<Translation>::Item> {
    if (!reader.next(line)) return std::nullopt;
    Pipeline<Translation>::Item item{{}, static_cast<Index>(line.size()), reader.fraction_read()};
    at_line(reader, reader.line_number(),
            [&] { item.result = translator.translate_async(line, arguments.options); });
    return item;
  };
  constexpr Index kMaxWarnings = 10;
  Index warnings = 0;
  job.run<Translation>({&reader}, start, [&](const Translation& translation, Index number) {
    // A limit of the user's own is no news under --quiet. The model's limit always is.
    if (translation.reached_limit && !(common.quiet && arguments.options.max_length) &&
        ++warnings <= kMaxWarnings) {
      job.status().say(fmt::format(
          "tolka: warning: {}, line {}: the translation reached the maximum length and may be incomplete{}",
          reader.name(), number, warnings == kMaxWarnings ? "; further such lines are not listed" : ""));
    }
    return translation.text;
  });
}

}  // namespace

void add_translate(Program& program) {
  program.add("translate", "Translate text, one line for each line", declare, run);
}

}  // namespace tolka::cli
