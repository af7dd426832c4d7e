#include "cli/commands.h"
#include "cli/line_job.h"
#include "cli/search_flags.h"
#include "core/error.h"

namespace tolka::cli {
namespace {

struct Arguments {
  CommonArguments common;
  std::string input = "-";
  TranslateOptions options;
  std::optional<int64_t> seed;
  std::optional<int> n_best;
  std::optional<int> alternatives;
  std::string prefixes;
  std::string glossary;
};

void declare(const Command& command, Arguments& arguments) {
  TranslateOptions& options = arguments.options;
  add_common_flags(command, arguments.common);
  command.add("-i,--input", "FILE", arguments.input, "What to translate (default: standard input)");
  add_language_flags(command, options.from, options.to);
  command.add("--beam", "N", options.beam,
              "The beam's width, from 1 (greedy) to 32 (default: the model's, or 4)");
  command.add("--max-length", "N", options.max_length, "The most tokens in a translation");
  command.add("--length-penalty", "X", options.length_penalty, "Scores are divided by length to this power");
  command.add_switch("--split-sentences", options.split_sentences,
                     "Translate each line sentence by sentence");
  command.add("--glossary", "TSV", arguments.glossary,
              "Terms, each with the translation that must appear for it");
  command.add("--prefix", "TEXT", options.prefix, "What each translation starts with");
  command.add("--prefixes", "FILE", arguments.prefixes, "The same, with a line for each line of the input");
  command.add("--coverage-penalty", "X", options.coverage_penalty,
              "Favours translations that attend to the whole source");
  add_search_flags(command, options, arguments.seed);
  command.add_switch("--alignments", options.alignments, "Write JSON, with the source token of each token");
  command.add("--n-best", "N", arguments.n_best, "Write JSON, with the N best translations or N samples");
  command.add("--alternatives", "N", arguments.alternatives,
              "Write JSON, with N translations that differ in the token after the prefix");
  add_ensemble_flags(command, arguments.common.load);
  command.add("--shortlist", "FILE", arguments.common.load.shortlist,
              "A Marian shortlist or a CTranslate2 vocabulary map; '' for none (default: the model's)");
}

TranslateOptions options_of(const Arguments& arguments) {
  require<OptionError>(!arguments.n_best || !arguments.alternatives,
                       "give --n-best or --alternatives, not both");
  require<OptionError>(arguments.options.prefix.empty() || arguments.prefixes.empty(),
                       "give --prefix or --prefixes, not both");
  require<OptionError>(
      (arguments.input == "-") + (arguments.prefixes == "-") + (arguments.glossary == "-") <= 1,
      "only one of the files can be standard input; name the input with -i");
  TranslateOptions options = arguments.options;
  options.seed = arguments.seed;
  options.alternatives = arguments.alternatives.has_value();
  options.n_best = arguments.n_best.value_or(arguments.alternatives.value_or(1));
  if (!arguments.glossary.empty()) options.glossary = Glossary::read(arguments.glossary);
  return options;
}

void run(const Arguments& arguments) {
  const CommonArguments& common = arguments.common;
  TranslateOptions options = options_of(arguments);
  const bool writes_json =
      arguments.n_best || arguments.alternatives || options.token_scores || options.alignments;
  text::LineReader reader(arguments.input, common.encoding);
  std::vector<text::LineReader*> readers{&reader};
  std::optional<text::LineReader> prefixes;
  if (!arguments.prefixes.empty()) readers.push_back(&prefixes.emplace(arguments.prefixes, common.encoding));
  LineJob job(common,
              {arguments.input, arguments.prefixes, arguments.glossary, common.load.shortlist.value_or("")});
  const auto translator = job.load<Translator>();
  translator.translate_async("", options);  // Refuses bad options before any input is awaited.

  std::string line;
  const auto start = [&]() -> std::optional<Pipeline<Translation>::Item> {
    if (prefixes ? !next_pair(reader, line, *prefixes, options.prefix) : !reader.next(line))
      return std::nullopt;
    Pipeline<Translation>::Item item{{}, static_cast<Index>(line.size()), reader.fraction_read()};
    at_line(reader, reader.line_number(), [&] { item.result = translator.translate_async(line, options); });
    // Equal lines get different samples.
    if (options.seed) *options.seed += options.n_best;
    return item;
  };
  constexpr Index kMaxWarnings = 10;
  Index warnings = 0;
  job.run<Translation>(readers, start, [&](const Translation& translation, Index number) {
    // A limit of the user's own is no news under --quiet. The model's limit always is.
    if (translation.reached_limit && !(common.quiet && arguments.options.max_length) &&
        ++warnings <= kMaxWarnings) {
      job.status().say(fmt::format(
          "tolka: warning: {}, line {}: the translation reached the maximum length and may be incomplete{}",
          reader.name(), number, warnings == kMaxWarnings ? "; further such lines are not listed" : ""));
    }
    return writes_json ? json_of(translation, arguments.options) : translation.text;
  });
}

}  // namespace

void add_translate(Program& program) {
  program.add("translate", "Translate text, one line for each line", declare, run);
}

}  // namespace tolka::cli
