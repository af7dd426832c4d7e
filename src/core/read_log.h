#pragma once

#include <set>
#include <string>

namespace tolka {

// Absolute paths, and "-" for standard input.
using FileSet = std::set<std::string>;

// While it exists, lists the files that its thread opens as a MappedFile or a text::InputFile, so that no
// output replaces one. Logs nest, and an outer one has all that an inner one has.
class ReadLog {
 public:
  ReadLog();
  ReadLog(const ReadLog&) = delete;
  ReadLog& operator=(const ReadLog&) = delete;
  ~ReadLog();

  // Of this thread's innermost log; empty if it has none.
  static FileSet files();
  static void note(const std::string& path);

 private:
  ReadLog* outer_;
  FileSet files_;
};

}  // namespace tolka
