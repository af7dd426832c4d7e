#pragma once

#include <functional>

#include "distill/stages.h"

namespace tolka::distill {

// A model's answer for each line of a corpus, kept in a file so that a stage that was killed goes on from
// there.
class Journal {
 public:
  static constexpr const char* kFile = "journal.txt";

  // Starts work on a line, and gives what waits for its answer. That has no line feed.
  using Start = std::function<std::function<std::string()>(const corpus::TextPair&)>;

  // The target file is optional. Answers for other files, `models` (their fingerprints) or `settings` are
  // thrown away.
  Journal(const Workplace& place, corpus::ParallelFiles files, const std::vector<std::string>& models,
          const std::string& settings);

  // Keeps `window` lines under way.
  void fill(size_t window, const Start& start) const;
  void read(const std::function<void(const corpus::TextPair&, const std::string& answer)>& visit) const;
  void remove() const;

 private:
  void for_each_pair(const std::function<void(const corpus::TextPair&, std::optional<double>)>& visit) const;

  const Workplace& place_;
  corpus::ParallelFiles files_;
  Path path_;
  Descriptor file_;
  Index answered_ = 0;  // By earlier runs.
};

}  // namespace tolka::distill
