#pragma once

#include <optional>

#include "console/output_file.h"
#include "console/status.h"
#include "tolka/finding.h"

namespace tolka::cli {

// Tells what the checks have found: the first few as warnings, and all in the review file, if there is one.
class Review {
 public:
  // `path` may be empty. It may not be `output`, where the translation goes.
  Review(const std::string& path, const std::string& output, std::string input, Status& status);

  void refuse_if_read() const;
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
