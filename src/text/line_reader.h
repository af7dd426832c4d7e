#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/dtype.h"
#include "text/input_file.h"

namespace tolka::text {

constexpr Index kMaxLineBytes = 16 << 20;

// Reads the lines of a text file or pipe, as they arrive, in bounded memory.
//
// The input may be gzipped. A byte-order mark settles its encoding, even against `encoding`; without either
// it is UTF-8. Marks at the start of any line, and Ctrl-Z at the end of
// the input, are dropped.
//
// LF ends a line, with any CRs before it; another CR reads as a space. CR ends lines only in input that has
// no LF at all. That is taken as known at the end of the input, or after kMaxLineBytes without an LF, which
// no acceptable LF file can have; an LF after that is an error. So a stray CR never changes the count of
// lines, and the price is that a pipe of CR-only lines is not answered line by line. Nothing else ends a
// line.
class LineReader {
 public:
  // "-" is standard input. `encoding` is an iconv name, or empty to detect it. It is absent for a file that
  // no --encoding applies to. Reads nothing yet.
  explicit LineReader(const std::string& path, const std::optional<std::string>& encoding = {});

  // The next line in UTF-8, without its line end; false at the end. Throws an Error on reaching a bad line.
  bool next(std::string& line);
  // From any thread: a blocked or later next() returns false.
  void interrupt() { file_.interrupt(); }

  // Of the line last returned, counting from 1.
  Index line_number() const { return line_number_; }
  const std::string& name() const { return file_.name(); }
  // From 0 to 1, for regular files only. Safe from any thread.
  std::optional<double> fraction_read() const;

 private:
  void open_text();
  void fill();
  size_t find_line_end();
  bool switch_to_cr();
  void check_bytes(std::string_view line) const;
  void check_length(std::string_view line) const;
  void note_progress();
  [[noreturn]] void refuse(const std::string& reason) const;

  std::optional<std::string> encoding_;
  InputFile file_;
  std::unique_ptr<ByteStream> gzip_;
  std::unique_ptr<ByteStream> decoder_;
  ByteStream* text_ = nullptr;  // The last stage; null before the first read.
  bool ended_ = false;
  std::string failure_;  // Why the text ended early. Reported once the lines before it are delivered.
  char line_end_ = '\n';
  Index line_number_ = 0;
  std::atomic<double> fraction_{0};
};

}  // namespace tolka::text
