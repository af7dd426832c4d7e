#pragma once

#include <optional>

#include "console/output_file.h"
#include "console/status.h"
#include "tolka/finding.h"

namespace tolka::cli {

// A cell of a TSV file. A spreadsheet must not take it for a formula, nor its quotes for those of the format.
std::string cell_of(const std::string& text);

// Tells what the checks have found: the first few as warnings, and all in the review file, if there is one.
class Review {
 public:
  // `path` may be empty. It may not be `output`, where the translation goes. A file that `is_ranked` has
  // every rated sentence too, the worst first, and so is written at the end.
  Review(const std::string& path, const std::string& output, std::string input, Status& status,
         bool is_ranked = false);

  void refuse_if_read() const;
  void add(const Finding& finding, bool warns = true);
  void add(const Rating& rating);
  void close();

 private:
  void write_ranked();

  std::string path_;
  std::optional<OutputFile> file_;
  std::string input_;
  Status& status_;
  bool is_ranked_;
  std::vector<Finding> findings_;
  std::vector<Rating> ratings_;
  Index warnings_ = 0;
};

}  // namespace tolka::cli
