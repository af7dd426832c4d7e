#pragma once

#include "corpus/example_store.h"
#include "corpus/pair_reader.h"
#include "corpus/progress.h"

namespace tolka::corpus {

struct SpeechFormat {
  int mel_bins = 0;
  Index frames = 0;    // Of the model's window.
  int max_length = 0;  // In labels.
  // The targets that a clip of so many frames is learnt with. The first is the one to validate on. Any thread
  // may call it.
  std::function<std::vector<std::vector<int>>(const std::string& text, Index frames)> targets;
  Index prompt_length = 0;  // Of the first target: its tokens before the text.
};

// A TSV file of sound files and their texts. An example's source is the number of its clip, whose features
// lie in a temporary file.
class Clips : public ExampleStore {
 public:
  // Throws if no clip is usable.
  Clips(ParallelFiles files, const SpeechFormat& format, const Path& work_folder, int threads,
        const Progress& progress = {});

  Index clips() const { return static_cast<Index>(starts_.size()) - 1; }
  double hours() const;
  const std::string& fingerprint() const { return fingerprint_; }
  // Puts the sound in the source's place. Safe from any thread.
  void load_sound(Example& example) const;

 private:
  Index window_values_;
  int mel_bins_;
  ScratchFile features_;          // Without the repeats of a clip's last frame, which stand for silence.
  std::vector<Index> starts_{0};  // In bytes: of each clip, and the end.
  std::string fingerprint_;
};

// As pair_batches(), with the examples' sounds.
std::unique_ptr<Batches> clip_batches(std::shared_ptr<const Clips> clips, uint64_t seed, Index labels,
                                      Position start);

}  // namespace tolka::corpus
