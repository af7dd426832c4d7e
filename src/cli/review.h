#pragma once

#include <optional>

#include "cli/output_file.h"
#include "cli/status.h"
#include "tolka/finding.h"

namespace tolka::cli {

// Tells what the checks have found: the first few as warnings, and all in the review file, if there is one.
class Review {
 public:
  // `path` may be empty. `others` are the files that it may not be.
  Review(const std::string& path, const std::vector<std::string>& others, std::string input, Status& status);

  void add(const Finding& finding, bool warns = true);
  void close();

 private:
  std::string path_;
  std::optional<OutputFile> file_;
  std::string input_;
  Status& status_;
  Index warnings_ = 0;
};

}  // namespace tolka::cli
