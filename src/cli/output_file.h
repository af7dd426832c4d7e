#pragma once

#include <string>
#include <vector>

#include "core/files.h"

namespace tolka::cli {

// Buffered lines to a file, or to standard output for "-". An existing file keeps its contents until there is
// something to put in their place.
class OutputFile {
 public:
  // Refuses to be one of `inputs`, under whatever name. Those are paths, folders of files, or "-".
  OutputFile(const std::string& path, const std::vector<std::string>& inputs);

  bool is_terminal() const;
  void write(std::string_view text) { buffer_ += text; }
  void write_line(std::string_view line);
  void flush();
  // Flushes, and reports what some file systems report only on closing.
  void close();

 private:
  void truncate_once();

  std::string name_;
  Descriptor file_;
  bool must_truncate_ = false;
  std::string buffer_;
};

}  // namespace tolka::cli
