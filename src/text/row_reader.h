#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "core/dtype.h"

namespace tolka::text {

// Gives the next line without its line end, or false at the end. LineReader::next is one.
using LineSource = std::function<bool(std::string&)>;

// The lines of `text`, which must outlast the result. LF, CRLF or CR ends one, and a byte-order mark is
// dropped.
LineSource lines_of(std::string_view text);

// Reads the rows of CSV or TSV as spreadsheets save them, in bounded memory.
//
// A field may be in double quotes. It may then hold separators and line breaks, and doubles its own quotes.
// Quotes that do not enclose a whole field are text. White space around a field is dropped.
class RowReader {
 public:
  // With no `separator`, Excel's line "sep=;" or else the first lines choose a tab, a semicolon or a comma.
  // Throws an Error if they leave it open.
  explicit RowReader(LineSource lines, char separator = 0);

  // The next row with a field that is not blank, without its blank last fields; false at the end. Throws an
  // Error, which names the line, for a quote that is never closed.
  bool next(std::vector<std::string>& fields);
  // Where the row last returned starts, counting from 1.
  Index line_number() const { return row_line_; }

 private:
  char choose_separator();
  bool next_line(std::string& line);
  bool take_quoted(std::string& line, size_t& position, std::string& field);

  LineSource lines_;
  std::deque<std::string> ahead_;  // Read to choose the separator.
  char separator_;
  Index lines_taken_ = 0;
  Index row_line_ = 0;
};

}  // namespace tolka::text
