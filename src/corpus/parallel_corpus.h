#pragma once

#include "corpus/pair_reader.h"
#include "corpus/progress.h"
#include "corpus/scratch_file.h"

namespace tolka::corpus {

struct SurveyOptions {
  Path work_folder;               // For the copy of a corpus that cannot be read twice. It must exist.
  uint64_t seed = 0;              // Chooses the sample.
  Index sample_bytes = 64 << 20;  // The sample's memory; 0 if no vocabulary is to be learnt.
};

// A parallel corpus that has been read through once and found sound, and that can be read again.
class ParallelCorpus {
 public:
  ParallelCorpus(ParallelFiles files, const SurveyOptions& options, const Progress& progress = {});

  const ParallelFiles& files() const { return files_; }
  // Empty pairs included. Never 0.
  Index pairs() const { return pairs_; }
  // Of the text, weights and links, whatever their files' names, number, compression, encoding and line ends.
  const std::string& fingerprint() const { return fingerprint_; }
  // Whether any pair has several weights. If none has, a weight stands for all its pair's labels.
  bool has_token_weights() const { return has_token_weights_; }
  // Hands over lines drawn evenly from both sides, for learn_vocabulary().
  std::vector<std::string> take_sample() { return std::move(sample_); }

  // Visits each pair in order. Throws at the end if the files have changed since the survey.
  void read(const std::function<void(const TextPair&)>& visit) const;

 private:
  ParallelFiles files_;
  std::optional<ScratchFile> copy_;
  Index pairs_ = 0;
  std::string fingerprint_;
  bool has_token_weights_ = false;
  std::vector<std::string> sample_;
};

}  // namespace tolka::corpus
