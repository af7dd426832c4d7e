#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "cli/commands.h"
#include "console/output_file.h"
#include "core/error.h"
#include "text/line_reader.h"
#include "text/metrics.h"

namespace tolka::cli {
namespace {

struct Arguments {
  std::string input = "-";
  std::vector<std::string> references;
  std::string encoding;
  bool json = false;
};

struct Scores {
  text::Bleu bleu;
  text::Chrf chrf;
  Index lines = 0;
};

void declare(const Command& command, Arguments& arguments) {
  command.add("-i,--input,input", "FILE", arguments.input,
              "The translations, one a line (default: standard input)");
  command
      .add("--reference", "FILE", arguments.references,
           "What they should be; give several files for several references")
      .required();
  command.add("--encoding", "NAME", arguments.encoding,
              "The files' encoding, if neither UTF-8 nor marked by a BOM");
  command.add_switch("--json", arguments.json, "Print one JSON object, with the parts of BLEU too");
}

Index count_lines(text::LineReader& reader) {
  for (std::string line; reader.next(line);) {
  }
  return reader.line_number();
}

Scores score(const Arguments& arguments) {
  text::LineReader input(arguments.input, arguments.encoding);
  std::deque<text::LineReader> readers;
  for (const std::string& path : arguments.references) readers.emplace_back(path, arguments.encoding);

  Scores scores;
  std::string hypothesis;
  std::vector<std::string> references(readers.size());
  for (;; ++scores.lines) {
    const bool has_line = input.next(hypothesis);
    for (size_t i = 0; i < readers.size(); ++i) {
      if (readers[i].next(references[i]) == has_line) continue;
      fail("{} has {} lines, but {} has {}; each translation needs its reference on the same line",
           input.name(), count_lines(input), readers[i].name(), count_lines(readers[i]));
    }
    if (!has_line) break;
    scores.bleu.add(hypothesis, references);
    scores.chrf.add(hypothesis, references);
  }
  require(scores.lines > 0, "{} and its references are empty, so there is nothing to score", input.name());
  return scores;
}

void run(const Arguments& arguments) {
  const auto& references = arguments.references;
  require<OptionError>(std::count(references.begin(), references.end(), "-") + (arguments.input == "-") <= 1,
                       "only one of the files can be standard input; name the translations with -i");
  const auto [bleu, chrf, lines] = score(arguments);
  OutputFile output("-");
  if (arguments.json) {
    output.write_line(fmt::format(
        R"({{"bleu":{:.4f},"chrf":{:.4f},"lines":{},"precisions":[{:.4f}],"brevity_penalty":{:.6f},)"
        R"("hypothesis_words":{},"reference_words":{}}})",
        bleu.score(), chrf.score(), lines, fmt::join(bleu.precisions(), ","), bleu.brevity_penalty(),
        bleu.hypothesis_words(), bleu.reference_words()));
  } else {
    output.write_line(fmt::format("BLEU {:.2f}", bleu.score()));
    output.write_line(fmt::format("chrF {:.2f}", chrf.score()));
  }
  output.close();
}

}  // namespace

void add_evaluate(Program& program) {
  program.add("evaluate", "Score translations against references, by BLEU and chrF", declare, run);
}

}  // namespace tolka::cli
