// The files in a stage's folder.
#pragma once

#include "core/error.h"
#include "core/files.h"
#include "core/ranges.h"

namespace tolka::distill {

constexpr const char* kSourceFile = "source.txt";
constexpr const char* kTargetFile = "target.txt";
constexpr const char* kTextFile = "text.txt";
constexpr const char* kVocabularyFile = "vocabulary.spm";
constexpr const char* kLinksFile = "alignments.txt";
constexpr const char* kLexiconFile = "lex.s2t";
constexpr const char* kTolkaFolder = "tolka";
constexpr const char* kFirefoxFolder = "firefox";
constexpr const char* kReportFile = "report.html";
constexpr const char* kStampFile = "stage.json";
constexpr const char* kMetricsFile = "metrics.jsonl";
constexpr const char* kSummaryFile = "summary.json";  // It is written last.

// Creates the folder, takes its summary away, and removes what a killed process left of `outputs`. Refuses
// if one of them is, or holds, one of `inputs`.
void prepare_folder(const Path& folder, const std::vector<std::string>& outputs,
                    const std::vector<std::string>& inputs);

// Moves the files of `draft` into `folder`, which is made if need be. Other files there stay.
void move_files(const Path& draft, const Path& folder);

// A stage reads these more than once.
void require_regular_files(const std::vector<std::string>& paths);

// Lines that appear at their path on commit(), or not at all.
class LineWriter {
 public:
  explicit LineWriter(const Path& path) : file_(path) {}

  void write(std::string_view line);
  void commit();

 private:
  AtomicFile file_;
  std::string buffer_;
};

class PairWriter {
 public:
  explicit PairWriter(const Path& folder) : sources_(folder / kSourceFile), targets_(folder / kTargetFile) {}

  void write(std::string_view source, std::string_view target);
  // Returns the number of pairs, and throws if there is none.
  Index commit();

 private:
  LineWriter sources_;
  LineWriter targets_;
  Index pairs_ = 0;
};

}  // namespace tolka::distill
