#include <algorithm>
#include <cmath>
#include <deque>
#include <nlohmann/json.hpp>

#include "api/evaluation/comparison.h"
#include "cli/commands.h"
#include "cli/review.h"
#include "console/line_job.h"
#include "core/error.h"
#include "text/unicode.h"

namespace tolka::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Arguments {
  CommonArguments common;
  std::vector<std::string> inputs;
  std::vector<std::string> references;
  std::string source;
  std::vector<std::string> metrics;
  EvaluateOptions options;
  std::optional<int64_t> seed;
  std::string line_scores;
  std::string report;
  bool json = false;
};

void declare(const Command& command, Arguments& arguments) {
  EvaluateOptions& options = arguments.options;
  CommonArguments& common = arguments.common;
  command.add(
      "-i,--input,input", "FILE", arguments.inputs,
      "The translations, one a line; several systems are compared with the first (default: standard input)");
  command.add("--reference", "FILE", arguments.references,
              "What they should be; give several files for several references");
  command.add("--source", "FILE", arguments.source,
              "What they were translated from, for learned metrics and the report");
  command.add("--metric", "NAME", arguments.metrics,
              "bleu, chrf, chrf++, ter, ter-asian, or a COMET or MetricX-24 MODEL (default: bleu and chrf)");
  command.add("--to", "CODE", options.to,
              "The translations' language; chooses BLEU's tokenizer (default: by the references' script)");
  command.add("--tokenize", "NAME", options.tokenize,
              "That tokenizer: 13a, intl, zh, char, none, or a SentencePiece model's file");
  command.add("--resamples", "N", options.resamples,
              "For intervals and p-values (default: 1000 for several systems or a report, else 0)");
  command.add("--seed", "N", arguments.seed, "Chooses the resamples (default: 1)");
  command.add("--line-scores", "FILE", arguments.line_scores, "Write each line's scores there, as TSV");
  command.add("--report", "FILE", arguments.report,
              "Write an HTML page there, with the lines where the systems differ most");
  command.add_switch("--json", arguments.json, "Print one JSON object, with the parts of BLEU too");
  command.add("--encoding", "NAME", common.encoding,
              "The files' encoding, if neither UTF-8 nor marked by a BOM");
  command.add_device(common.load, "Of learned metrics: auto is 16 bits on a GPU, and float32 on a CPU");
  command.add_switch("-q,--quiet", common.quiet, "Show no notes and no progress");
  command.add_switch("--stats", common.stats, "End standard error with a line of JSON: tokens and seconds");
}

// The systems, the references and the source, line for line.
class TestFiles {
 public:
  explicit TestFiles(const Arguments& arguments)
      : systems_(std::max<size_t>(arguments.inputs.size(), 1)), has_source_(!arguments.source.empty()) {
    std::vector<std::string> paths = arguments.inputs;
    paths.resize(systems_, "-");
    paths.insert(paths.end(), arguments.references.begin(), arguments.references.end());
    if (has_source_) paths.push_back(arguments.source);
    require<OptionError>(std::count(paths.begin(), paths.end(), "-") <= 1,
                         "only one of the files can be standard input; name the translations with -i");
    for (const std::string& path : paths) readers_.emplace_back(path, arguments.common.encoding);
  }

  std::vector<std::string> names() const {
    std::vector<std::string> names(systems_);
    for (size_t i = 0; i < systems_; ++i) names[i] = text::repair_utf8(readers_[i].name());
    return names;
  }
  std::optional<double> fraction_read() const { return readers_.back().fraction_read(); }

  std::optional<TestLine> next() {
    std::vector<std::string> texts(readers_.size());
    size_t lines = 0;
    for (size_t i = 0; i < readers_.size(); ++i) lines += readers_[i].next(texts[i]) ? 1 : 0;
    if (lines < readers_.size()) return check_ends(texts);
    ++lines_;
    TestLine line;
    if (has_source_) line.source = std::move(texts.back());
    for (size_t i = 0; i + (has_source_ ? 1 : 0) < texts.size(); ++i)
      (i < systems_ ? line.translations : line.references).push_back(std::move(texts[i]));
    return line;
  }

 private:
  // Some file has ended, so the others may have only blank lines from `texts` on.
  std::nullopt_t check_ends(std::vector<std::string>& texts) {
    const auto is_shorter = [](const auto& a, const auto& b) { return a.line_number() < b.line_number(); };
    const text::LineReader& shortest = *std::min_element(readers_.begin(), readers_.end(), is_shorter);
    for (size_t i = 0; i < readers_.size(); ++i) {
      text::LineReader& reader = readers_[i];
      if (reader.line_number() == lines_) continue;
      bool is_blank = text::is_blank(texts[i]);
      while (reader.next(texts[i])) is_blank = is_blank && text::is_blank(texts[i]);
      require(is_blank, "{} has {} lines, but {} has {}; all files need a line for each translation",
              reader.name(), reader.line_number(), shortest.name(), lines_);
    }
    require(lines_ > 0, "{} is empty, so there is nothing to score", shortest.name());
    return std::nullopt;
  }

  Index lines_ = 0;
  size_t systems_;
  bool has_source_;
  std::deque<text::LineReader> readers_;
};

double rounded(double value, int digits) {
  return std::round(value * std::pow(10, digits)) / std::pow(10, digits);
}

Json json_of(const Evaluation::System& system, const std::vector<Evaluation::Metric>& metrics) {
  Json json;
  for (size_t i = 0; i < metrics.size(); ++i)
    json[metrics[i].key] = rounded(system.scores[i].value, metrics[i].digits + 2);
  for (size_t i = 0; i < metrics.size(); ++i) {
    const auto& [value, interval, p_value] = system.scores[i];
    const int digits = metrics[i].digits + 2;
    if (interval)
      json["intervals"][metrics[i].key] = {rounded(interval->first, digits),
                                           rounded(interval->second, digits)};
    if (p_value) json["p_values"][metrics[i].key] = rounded(*p_value, 6);
  }
  if (!system.bleu) return json;
  for (const double precision : system.bleu->precisions) json["precisions"].push_back(rounded(precision, 4));
  json["brevity_penalty"] = rounded(system.bleu->brevity_penalty, 6);
  json["hypothesis_words"] = system.bleu->hypothesis_words;
  json["reference_words"] = system.bleu->reference_words;
  return json;
}

std::string json_of(const Evaluation& evaluation) {
  Json json;
  for (const Evaluation::System& system : evaluation.systems) {
    const Json own = json_of(system, evaluation.metrics);
    if (evaluation.systems.size() > 1) json["systems"].push_back({{"name", system.name}});
    (evaluation.systems.size() > 1 ? json["systems"].back() : json).update(own);
  }
  json["lines"] = evaluation.lines;
  for (const Evaluation::Metric& metric : evaluation.metrics)
    json["signatures"][metric.key] = metric.signature;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string text_of(const Evaluation& evaluation) {
  const std::vector<Evaluation::System>& systems = evaluation.systems;
  size_t width = 0;
  for (const Evaluation::System& system : systems) width = std::max(width, system.name.size());
  std::string text;
  for (size_t i = 0; i < evaluation.metrics.size(); ++i) {
    const Evaluation::Metric& metric = evaluation.metrics[i];
    const auto score = [&](const Evaluation::System& system) {
      return api::text_of(system.scores[i], metric);
    };
    text += fmt::format("{}{}  {}\n", metric.name, systems.size() == 1 ? " " + score(systems.front()) : "",
                        metric.signature);
    for (size_t j = 0; j < systems.size() && systems.size() > 1; ++j)
      text += fmt::format("  {:{}}  {}\n", systems[j].name, width, score(systems[j]));
  }
  return text;
}

void write_line_scores(OutputFile& file, Index line, const std::vector<std::string>& names,
                       const std::vector<std::vector<double>>& scores) {
  for (size_t i = 0; i < scores.size(); ++i) {
    std::string row = fmt::format("{}\t{}", line, cell_of(names[i]));
    for (const double score : scores[i]) row += fmt::format("\t{:.6f}", score);
    file.write_line(row);
  }
}

void run(const Arguments& arguments) {
  require<OptionError>(!arguments.references.empty() || !arguments.metrics.empty(),
                       "--reference is required, unless --metric names a model that needs none");
  require<OptionError>(arguments.line_scores != "-" && arguments.report != "-",
                       "standard output has the scores; give --line-scores and --report a file each");
  const std::vector<std::string> metrics =
      arguments.metrics.empty() ? std::vector<std::string>{"bleu", "chrf"} : arguments.metrics;
  TestFiles files(arguments);
  LineJob job(arguments.common);
  std::optional<OutputFile> line_scores;
  std::optional<OutputFile> report;
  if (!arguments.line_scores.empty())
    line_scores.emplace(arguments.line_scores, std::vector<std::string>{"/dev/stdout"});
  if (!arguments.report.empty())
    report.emplace(arguments.report, std::vector<std::string>{"/dev/stdout", arguments.line_scores});
  const Evaluator evaluator(metrics, job.load_options());
  evaluator.description().empty() ? job.begin(0) : job.note_loaded(evaluator.description(), 0);

  EvaluateOptions options = arguments.options;
  options.seed = arguments.seed.value_or(1);
  options.names = files.names();
  options.report = report.has_value();
  Index lines = 0;
  options.on_line = [&](const std::vector<std::vector<double>>& scores) {
    ++lines;
    if (line_scores) write_line_scores(*line_scores, lines, options.names, scores);
    if (job.status().wants_progress())
      job.status().progress(files.fraction_read(), fmt::format("{} lines", lines));
  };
  std::string header = "line\tsystem";
  for (const std::string& metric : metrics) header += "\t" + cell_of(metric);
  if (line_scores) line_scores->write_line(header);
  const Evaluation evaluation = evaluator.evaluate([&] { return files.next(); }, options);

  job.status().clear();
  for (const std::string& warning : evaluation.warnings) job.status().say("tolka: warning: " + warning);
  if (line_scores) line_scores->close();
  if (report) {
    report->write(evaluation.report);
    report->close();
  }
  job.count(evaluation.lines, 0);
  job.write_document(arguments.json ? json_of(evaluation) : text_of(evaluation), evaluation.token_count);
  job.finish();
}

}  // namespace

void add_evaluate(Program& program) {
  program.add("evaluate", "Score translations and compare systems, by BLEU, chrF, TER, COMET or MetricX",
              declare, run);
}

}  // namespace tolka::cli
