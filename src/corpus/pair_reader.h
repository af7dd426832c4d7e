#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "corpus/batches.h"

namespace tolka::text {
class LineReader;
}

namespace tolka::corpus {

// Which fields of a TSV line, from 0, are not text; -1 for none. The source and the target are the first two
// others.
struct TsvFields {
  int weights = -1;
  int links = -1;
};

// The source's and the target's column, if the row is a header. It may throw an Error.
using ReadHeader = std::function<std::optional<std::pair<size_t, size_t>>(const std::vector<std::string>&)>;

// Either `source` and `target`, or `tsv`. One file may be "-", standard input.
struct ParallelFiles {
  std::string source;
  std::string target;
  std::string tsv;      // Source, target and perhaps weights, with tabs between.
  std::string weights;  // Optional: a line of numbers for each pair.
  std::string encoding;
  std::string links = {};  // Optional: a line such as "0-0 1-2" for each pair.
  // If given, TSV is read as Marian does: a line may lack its last fields, and there is no header and no
  // quoting. Otherwise it is a PairTable.
  std::optional<TsvFields> fields = {};
  ReadHeader read_header = {};

  // For messages: "A and B", or the TSV file.
  std::string name() const;
};

struct TextPair {
  std::string source;
  std::string target;
  std::vector<float> weights;  // As written: none, one, or one for each target token.
  std::vector<Link> links = {};
  Index line = 0;  // From 1.
};

// As scratch files hold it. unpack_pair() moves past it.
void pack_pair(const TextPair& pair, std::string& bytes);
void unpack_pair(const char*& bytes, TextPair& pair);

class PairTable;

// Reads a parallel corpus once. Throws on a malformed line, and at the end of files of unequal length.
class PairReader {
 public:
  explicit PairReader(const ParallelFiles& files);
  ~PairReader();

  bool next(TextPair& pair);
  // Of the TSV file, once a pair has been read.
  bool has_header() const;
  // Whether the files can be opened and read again, as pipes cannot.
  bool is_repeatable() const;
  std::optional<double> fraction_read() const;
  // From any thread: the files end here.
  void interrupt();

 private:
  bool next_of(size_t reader, TextPair& pair);
  bool next_lines(TextPair& pair);
  void split_fields(const TsvFields& fields, TextPair& pair) const;

  bool is_tsv_;
  bool has_weights_file_;
  bool has_links_file_;
  std::optional<TsvFields> named_fields_;
  bool reads_standard_input_ = false;
  std::vector<std::unique_ptr<text::LineReader>> readers_;  // Of the text, the links and the weights.
  std::vector<std::string> lines_;                          // By reader.
  std::vector<Index> counts_;                               // Of each reader's lines or rows.
  std::unique_ptr<PairTable> table_;  // Over the first reader, whose entry in `lines_` then has the weights.
};

// A whole corpus in memory, such as a validation set. Blank pairs are kept; a set of nothing else is refused.
std::vector<TextPair> read_pairs(const ParallelFiles& files);

}  // namespace tolka::corpus
