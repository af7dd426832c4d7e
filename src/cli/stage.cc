#include "api/devices.h"
#include "cli/commands.h"
#include "console/line_job.h"
#include "distill/stage_files.h"
#include "distill/stages.h"
#include "formats/containers/safetensors_writer.h"

namespace tolka::cli {
namespace {

template <typename Stage>
struct Arguments {
  Stage stage;
  std::string folder;
  LoadOptions load;
  bool quiet = false;
};

void add_pairs(const Command& command, corpus::ParallelFiles& pairs) {
  command.add("--source", "FILE", pairs.source, "The source lines").required();
  command.add("--target", "FILE", pairs.target, "Their translations").required();
}

void add_model(const Command& command, std::string& model, LoadOptions& load, const char* help,
               bool is_required = true) {
  const Flag flag = command.add("-m,--model", "MODEL", model, help);
  if (is_required) flag.required();
  command.add("--ensemble", "MODEL", load.ensemble, "More models that work with the first as one");
  command.add_device(load, "auto is int8 on a CPU, and 16 bits on a GPU");
}

void add_threads(const Command& command, LoadOptions& load) {
  command.add("--threads", "N", load.threads, "Threads that compute (default: the cores)");
}

void add_flags(const Command& command, distill::Cleaning& stage, LoadOptions& load) {
  command.add("--source", "FILE", stage.sources, "The source lines of one corpus or several");
  command.add("--target", "FILE", stage.targets, "Their translations");
  command.add("--tsv", "FILE", stage.tsvs, "Corpora with both in one file, and a tab between");
  command.add("--from", "CODE", stage.from,
              "The language of the sources or the text (default: that of nearly all first lines)");
  command.add("--to", "CODE", stage.to, "That of the targets; the two also choose among a header's columns");
  command.add("--allow", "WORD", stage.allowed,
              "Keep lines in another language, or with other numbers or urls: any of those three words");
  command.add("--text", "FILE", stage.texts, "In place of pairs, lines of one language");
  command.add("--encoding", "NAME", stage.encoding,
              "The encoding of those, if neither UTF-8 nor marked by a BOM");
  command.add("--exclude", "FILE", stage.excluded, "Lines that are held out, such as a test set's");
  command.add("--max-characters", "N", stage.max_characters, "In a line, without spaces (default: 1000)");
  command.add("--max-ratio", "X", stage.max_ratio,
              "By which a pair's lengths may differ from the usual (default: 2.5)");
  command.add("--min-letters", "X", stage.min_letters, "Their least share of a line (default: 0.5)");
  add_threads(command, load);
}

void add_flags(const Command& command, distill::VocabularyLearning& stage, LoadOptions& /*load*/) {
  add_pairs(command, stage.pairs);
  command.add("--size", "N", stage.size,
              "The pieces, a multiple of 8 (default: 8000 or 32000, by the corpus's size)");
  command.add("--seed", "N", stage.seed, "Chooses the sample of a large corpus (default: 1)");
}

void add_flags(const Command& command, distill::Decoding& stage, LoadOptions& load) {
  add_model(command, stage.model, load, "The translator, or a language model");
  command.add("--prompt", "TEXT", stage.prompt, "For a language model, as in translate");
  command.add("--source", "FILE", stage.pairs.source, "What to translate").required();
  command.add("--reference", "FILE", stage.pairs.target,
              "If given, the translations nearest to these by chrF are kept");
  add_language_flags(command, stage.from, stage.to);
  command.add("--beam", "N", stage.beam, "The beam's width (default: 8)");
  command.add("--samples", "N", stage.samples, "In place of a beam, draw this many translations");
  command.add("--temperature", "T", stage.temperature, "Of those (default: 0.7)");
  command.add("--seed", "N", stage.seed, "Chooses them (default: 1)");
  command.add("--rerank", "MODEL", stage.rerank,
              "In place of references, a learned metric that chooses among them");
  command.add("--keep", "N", stage.keep, "The translations to keep of each line (default: 1)");
}

void add_flags(const Command& command, distill::Filtering& stage, LoadOptions& load) {
  add_model(command, stage.model, load, "A translator of the targets' language into the sources'",
            /*is_required=*/false);
  command.add("--metric", "MODEL", stage.metric, "Or a learned metric that needs no reference");
  add_pairs(command, stage.pairs);
  command.add("--from", "CODE", stage.from, "The sources' language");
  command.add("--to", "CODE", stage.to, "The targets' language");
  command.add("--drop", "X", stage.drop, "The share of the pairs to drop (default: 0.05)");
}

void add_flags(const Command& command, distill::Augmenting& stage, LoadOptions& /*load*/) {
  add_pairs(command, stage.pairs);
  command.add("--upper", "P", stage.upper, "The chance that a pair gets a copy in capitals (default: 0.03)");
  command.add("--title", "P", stage.title, "One with each word capitalised (default: 0.03)");
  command.add("--typos", "P", stage.typos, "One with typos in its source (default: 0.05)");
  command.add("--stand-ins", "P", stage.stand_ins,
              "One with the stand-ins of protected text (default: 0.05)");
  command.add("--marks", "P", stage.marks, "One with marks around words (default: 0.03)");
  command.add("--seed", "N", stage.seed, "Chooses the pairs and the typos (default: 1)");
}

void add_flags(const Command& command, distill::Aligning& stage, LoadOptions& load) {
  add_pairs(command, stage.pairs);
  command.add("--vocabulary", "FILE", stage.vocabulary, "The SentencePiece model whose pieces are linked")
      .required();
  command.add("--memory", "MB", stage.megabytes, "For the tables of counts (default: 1024)");
  add_threads(command, load);
}

void add_flags(const Command& command, distill::Exporting& stage, LoadOptions& load) {
  command.add("-m,--model", "MODEL", stage.models, "The student; of several, the best in int8 is taken")
      .required();
  command.add("--lexicon", "FILE", stage.lexicon, "For the shortlist, such as the lex.s2t of `stage align`")
      .required();
  command.add("--shortlist-size", "N", stage.shortlist_size,
              "The targets for each source token (default: 50)");
  command.add("--valid-source", "FILE", stage.valid_pairs.source, "Lines to choose and calibrate on")
      .required();
  command.add("--valid-target", "FILE", stage.valid_pairs.target, "Their translations").required();
  command.add("--from", "CODE", stage.from, "The source language, such as en").required();
  command.add("--to", "CODE", stage.to, "The target language").required();
  add_threads(command, load);
}

void add_flags(const Command& command, distill::Measuring& stage, LoadOptions& load) {
  add_model(command, stage.model, load, "The translator");
  add_pairs(command, stage.pairs);
  add_language_flags(command, stage.from, stage.to);
  command.add("--beam", "N", stage.beam, "The beam's width (default: 1)");
  command.add("--prompt", "TEXT", stage.prompt, "For a language model, as in translate");
  command.add("--metric", "NAME", stage.metrics, "More metrics, as in evaluate");
  command.add("--metric-device", "DEVICE", stage.metric_device, "Where learned ones run (default: auto)");
}

void add_flags(const Command& command, distill::Reporting& stage, LoadOptions& /*load*/) {
  command.add("--stage", "DIR", stage.folders, "The folders of stages and of training runs, in order")
      .required();
}

template <typename Stage>
void declare(const Command& command, Arguments<Stage>& arguments) {
  command.add("-o,--output", "DIR", arguments.folder, "For the stage's files").required();
  add_flags(command, arguments.stage, arguments.load);
  command.add_switch("-q,--quiet", arguments.quiet, "Show no notes and no progress");
}

template <typename Stage>
void check(const Arguments<Stage>& arguments) {
  api::check_load_options(arguments.load);
  arguments.stage.check();
}

template <typename Stage>
void run(const Arguments<Stage>& arguments) {
  Status status(arguments.quiet);
  distill::Workplace place{
      arguments.folder, arguments.load, {}, [&](const std::string& text) { status.note(text); }};
  place.progress = [&](Index lines, std::optional<double> fraction) {
    if (status.wants_progress()) status.progress(fraction, fmt::format("{} lines", lines));
  };
  status.follow_downloads(place.load);
  const distill::Summary summary = arguments.stage.run(place);
  const auto text = [&](int indent) {
    return summary.dump(indent, ' ', false, distill::Summary::error_handler_t::replace);
  };
  formats::write_whole_file(place.folder / distill::kSummaryFile, text(2) + "\n");
  status.note(text(-1));
}

template <typename Stage>
void add(Program& program, const char* name, const char* help) {
  program.add(name, help, declare<Stage>, run<Stage>, check<Stage>);
}

}  // namespace

void add_stage(Program& program) {
  program.add_group("stage", "Run one stage of distillation");
  add<distill::Cleaning>(program, "stage clean", "Join corpora, and drop their bad and repeated lines");
  add<distill::VocabularyLearning>(program, "stage vocabulary", "Learn one vocabulary for both languages");
  add<distill::Decoding>(program, "stage decode", "Make pairs by translating, and choose among the n-best");
  add<distill::Filtering>(program, "stage filter",
                          "Drop the worst pairs, by a backward model or a learned metric");
  add<distill::Augmenting>(program, "stage augment",
                           "Add copies of pairs with other casing, typos, stand-ins and marks");
  add<distill::Aligning>(program, "stage align", "Link the pairs' tokens, and make a lexicon");
  add<distill::Exporting>(program, "stage export", "Write a student in int8, for Tolka and for Firefox");
  add<distill::Measuring>(program, "stage measure", "Measure a translator's quality, speed and size");
  add<distill::Reporting>(program, "stage report", "Write the stages' figures as one HTML page");
}

}  // namespace tolka::cli
