#pragma once

#include "corpus/pair_reader.h"
#include "corpus/tsv_rows.h"

namespace tolka::corpus {

// Finds the source, the target and the weights in each row of a TSV corpus: by its header, or else in that
// order.
class PairTable {
 public:
  PairTable(text::LineReader& reader, ReadHeader read_header, bool reads_ahead)
      : name_(reader.name()), rows_(reader, reads_ahead), read_header_(std::move(read_header)) {}

  // Headers are passed over, and a blank line gives blank cells.
  bool next(std::string& source, std::string& target, std::string& weights);
  Index line_number() const { return rows_.line_number(); }
  bool has_header() const { return !header_.empty(); }

 private:
  bool take_header();
  void find_columns();
  void check_width() const;
  void refuse_title() const;

  std::string name_;
  TsvRows rows_;
  ReadHeader read_header_;
  std::vector<std::string> cells_;
  std::vector<std::string> header_;
  size_t width_ = 0;  // Of a row, without the blank cells that may follow. 0 until it is known.
  size_t source_ = 0;
  size_t target_ = 1;
  std::optional<size_t> weights_;
  Index title_line_ = 0;  // The first with no tab, which only a header below it can excuse.
};

}  // namespace tolka::corpus
