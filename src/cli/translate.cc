#include "cli/commands.h"
#include "cli/good_models.h"
#include "cli/review.h"
#include "cli/search_flags.h"
#include "console/line_job.h"
#include "core/ascii.h"
#include "core/error.h"
#include "documents/formats.h"
#include "text/encoding.h"
#include "text/gzip_stream.h"

namespace tolka::cli {
namespace {

struct Arguments {
  CommonArguments common;
  std::vector<std::string> models;
  std::string input = "-";
  std::string format;
  std::string review;
  TranslateOptions options;
  std::optional<int64_t> seed;
  std::optional<int> n_best;
  std::optional<int> alternatives;
  std::string prefixes;
  std::string glossary;

  bool writes_json() const { return n_best || alternatives || options.token_scores || options.alignments; }
  std::string input_name() const { return input == "-" ? "standard input" : input; }
};

void declare(const Command& command, Arguments& arguments) {
  TranslateOptions& options = arguments.options;
  add_common_flags(command, arguments.common, &arguments.models);
  command.advise_model([&options] { return good_translator(options.from, options.to, true); });
  command.add("-i,--input,input", "FILE", arguments.input, "What to translate (default: standard input)");
  command.add(
      "--format", "NAME", arguments.format,
      "text, html, markdown, srt, vtt, po, json, xliff, docx, pptx, odt or epub (default: by extension)");
  command.add("--from", "CODE", options.from, "The source language, such as en; auto detects it");
  command.add("--to", "CODE", options.to, "The target language; chooses the model's tag or task prefix");
  command.add_switch("--raw", options.raw,
                     "Give each line to the model as it is, and write its output as it is");
  command.add(
      "--review", "FILE", arguments.review,
      "List there, as TSV, the sentences that the checks have flagged; with --rerank all, the worst first");
  command.add("--rerank", "MODEL", arguments.common.load.rerank,
              "A COMET or MetricX-24 model, which chooses among the beam's translations or samples");
  command.add("--candidates", "N", options.candidates,
              "How many it chooses among, up to 32 (default: --beam, or 8)");
  command.add("--beam", "N", options.beam,
              "The beam's width, from 1 (greedy) to 32 (default: the model's, or 4)");
  command.add("--max-length", "N", options.max_length, "The most tokens in a sentence's translation");
  command.add("--length-penalty", "X", options.length_penalty, "Scores are divided by length to this power");
  command.add_switch("--split-sentences", options.split_sentences,
                     "Split lines even with --raw, or for a model that is not known to be a translator");
  command.add("--glossary", "FILE", arguments.glossary,
              "CSV or TSV: terms, each with the translation that must appear for it");
  command.add(
      "--prompt", "TEXT", options.prompt,
      "For a language model: a known prompt's name, or a text with {text} (default: by the model's name)");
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
  return options;
}

// Standard input goes by the output's extension.
const documents::Format& format_of(const Arguments& arguments) {
  if (arguments.format.empty() && arguments.options.raw) return documents::formats().front();
  std::string_view file = arguments.input;
  if (ends_with(file, ".gz")) file.remove_suffix(3);
  if (file != "-" || !arguments.format.empty() || arguments.writes_json())
    return documents::find_format(arguments.format, file);
  const documents::Format* format = documents::format_of_extension(arguments.common.output);
  return format != nullptr ? *format : documents::formats().front();
}

std::string read_whole(text::InputFile& file) {
  const std::unique_ptr<text::ByteStream> gzip = text::open_gzip(file);
  text::ByteStream& stream = gzip ? *gzip : file;
  while (stream.fill()) {
    require(static_cast<Index>(stream.pending().size()) <= documents::kMaxDocumentBytes,
            "a document may have at most {} MiB", documents::kMaxDocumentBytes >> 20);
  }
  return std::string(stream.pending());
}

// What a run has, whatever its input's format.
class Job : public LineJob {
 public:
  explicit Job(const Arguments& arguments)
      : LineJob(arguments.common),
        review_(arguments.review, arguments.common.output, arguments.input_name(), status(),
                !arguments.common.load.rerank.empty()),
        glossary_(arguments.glossary),
        // A limit of the user's own is no news under --quiet. The model's limit always is.
        warns_of_cuts_(!(arguments.common.quiet && arguments.options.max_length)) {
    on_finish = [this] { review_.close(); };
  }

  // Completes the options.
  Translator load(TranslateOptions& options) {
    auto translator = LineJob::load<Translator>();
    if (!glossary_.empty()) options.glossary = translator.read_glossary(glossary_, options);
    output().refuse_if_read();
    review_.refuse_if_read();
    return translator;
  }

  void report(const Finding& finding) { review_.add(finding, warns_of_cuts_ || finding.kind != "cut"); }
  void report(const Rating& rating) { review_.add(rating); }

 private:
  Review review_;
  std::string glossary_;
  bool warns_of_cuts_;
};

void translate_document(const Arguments& arguments, const documents::Format& format,
                        TranslateOptions options) {
  require<OptionError>(arguments.prefixes.empty() && !arguments.writes_json(),
                       "the format {} does not go with --prefixes, or with the flags that write JSON",
                       format.name);
  text::check_encoding(arguments.common.encoding);
  text::InputFile file(arguments.input);
  Job job(arguments);
  const Translator translator = job.load(options);
  DocumentOptions document{std::string(format.name), arguments.common.encoding, [&](double fraction) {
                             if (job.status().wants_progress()) job.status().progress(fraction, "");
                           }};
  TranslatedDocument result;
  try {
    result = translator.translate_document(read_whole(file), document, options);
  } catch (const OptionError&) {
    throw;
  } catch (const Error& error) {
    fail("{}: {}", arguments.input_name(), error.what());
  }
  job.status().clear();
  job.write_document(result.contents, result.token_count);
  for (const Finding& finding : result.findings) job.report(finding);
  for (const Rating& rating : result.ratings) job.report(rating);
  job.finish();
}

void translate_lines(const Arguments& arguments, TranslateOptions options) {
  const CommonArguments& common = arguments.common;
  text::LineReader reader(arguments.input, common.encoding);
  std::vector<text::LineReader*> readers{&reader};
  std::optional<text::LineReader> prefixes;
  if (!arguments.prefixes.empty()) readers.push_back(&prefixes.emplace(arguments.prefixes, common.encoding));
  Job job(arguments);
  const Translator translator = job.load(options);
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
  job.run<Translation>(readers, start, [&](const Translation& translation, Index number) {
    for (Finding finding : translation.findings) {
      finding.line = number;
      job.report(finding);
    }
    for (Rating rating : translation.ratings) {
      rating.line = number;
      job.report(rating);
    }
    return arguments.writes_json() ? json_of(translation, arguments.options) : translation.text;
  });
}

void run(const Arguments& given) {
  Arguments arguments = given;
  arguments.common.model = given.models.front();
  arguments.common.load.other_models.assign(given.models.begin() + 1, given.models.end());
  require<OptionError>(given.review != "-" || given.common.output != "-",
                       "the translation and the review cannot both go to standard output");
  const documents::Format& format = format_of(arguments);
  const TranslateOptions options = options_of(arguments);
  format.name == "text" ? translate_lines(arguments, options)
                        : translate_document(arguments, format, options);
}

}  // namespace

void add_translate(Program& program) {
  program.add("translate", "Translate text or a document", declare, run);
}

}  // namespace tolka::cli
