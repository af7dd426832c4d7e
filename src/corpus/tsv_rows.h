#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "text/line_reader.h"

namespace tolka::corpus {

// The rows of a TSV corpus, blank ones too.
//
// In a plain file a quotation mark is text, and a sentence may well start and end with one. A spreadsheet
// puts quotes around some cells, and doubles those within. One line seldom shows which kind a file is, so
// that is decided once, from all the lines up to a few megabytes past the first quotation mark.
class TsvRows {
 public:
  // Without `reads_ahead`, the decision takes no later row into account.
  TsvRows(text::LineReader& reader, bool reads_ahead) : reader_(reader), reads_ahead_(reads_ahead) {}

  // A tab or line break within a quoted cell becomes a space. Throws if the file may be of either kind.
  bool next(std::vector<std::string>& cells);
  // Where the row last returned starts, counting from 1.
  Index line_number() const { return row_line_; }

 private:
  enum class Quotes { kUnknown, kText, kSpreadsheet };

  struct Cell {
    std::string text;
    bool is_quoted = false;
  };

  // Counts of cells.
  struct Evidence {
    Index quoted = 0;
    Index escaped = 0;  // Quoted, around a doubled quote, a tab or a line break.
    Index bare = 0;     // Not quoted, below the first row, and no number.
    // With a comma, and with a semicolon. Excel quotes every cell that has its locale's list separator.
    std::array<Index, 2> quoted_lists{};
    std::array<Index, 2> bare_lists{};
    Index stray = 0;  // Lines with a quote that no spreadsheet writes.
    Index first_stray_line = 0;
    size_t width = 0;  // Of the first row with a tab.

    void add(const std::string& text, bool is_quoted);
  };

  bool has_line(size_t index);
  size_t parse_quoted(size_t first, std::vector<Cell>& cells);
  size_t weigh_row(size_t first);
  Quotes decide();

  text::LineReader& reader_;
  bool reads_ahead_;
  std::deque<std::string> ahead_;
  Index lines_taken_ = 0;
  Index row_line_ = 0;
  Quotes quotes_ = Quotes::kUnknown;
  Evidence evidence_;
};

}  // namespace tolka::corpus
