#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/dtype.h"

namespace tolka::text {
class LineReader;
}

namespace tolka::corpus {

// Either `source` and `target`, or `tsv`. One file may be "-", standard input.
struct ParallelFiles {
  std::string source;
  std::string target;
  std::string tsv;      // Source, target and perhaps weights, with tabs between.
  std::string weights;  // Optional: a line of numbers for each pair.
  std::string encoding;

  // For messages: "A and B", or the TSV file.
  std::string name() const;
};

struct TextPair {
  std::string source;
  std::string target;
  std::vector<float> weights;  // As written: none, one, or one for each target token.
};

// Reads a parallel corpus once. Throws on a malformed line, and at the end of files of unequal length.
class PairReader {
 public:
  explicit PairReader(const ParallelFiles& files);
  ~PairReader();

  bool next(TextPair& pair);
  // Whether the files can be opened and read again, as pipes cannot.
  bool is_repeatable() const;
  std::optional<double> fraction_read() const;

 private:
  bool next_lines();
  void split_fields(TextPair& pair);

  bool is_tsv_;
  bool has_weights_file_;
  bool reads_standard_input_ = false;
  std::vector<std::unique_ptr<text::LineReader>> readers_;  // Of the text, then of the weights.
  std::vector<std::string> lines_;                          // By reader.
  Index fields_ = 0;                                        // In each TSV line; 0 until one is seen.
};

// A whole corpus in memory, such as a validation set. Blank pairs are kept; a set of nothing else is refused.
std::vector<TextPair> read_pairs(const ParallelFiles& files);

}  // namespace tolka::corpus
