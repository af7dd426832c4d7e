#pragma once

#include "corpus/batches.h"
#include "corpus/scratch_file.h"

namespace tolka::corpus {

struct ExampleCounts {
  // Of the examples that were kept:
  Index examples = 0;
  Index source_tokens = 0;
  Index labels = 0;
  Index longest = 0;  // Source tokens or labels.
  // The records that were skipped:
  Index empty = 0;
  Index too_long = 0;
};

// The examples of a corpus, in temporary files. They lie in the corpus's order, in blocks.
class ExampleStore {
 public:
  static constexpr Index kBlockExamples = 32;

  const ExampleCounts& counts() const { return counts_; }

  // The examples of some blocks, held as compactly as in the file.
  class Examples {
   public:
    Index size() const { return static_cast<Index>(starts_.size()); }
    Example operator[](Index index) const;

   private:
    friend ExampleStore;
    int width_ = 0;
    std::string records_;
    std::vector<size_t> starts_;
  };

  // Replaces `examples`, reusing its memory. Safe from any thread.
  void read(const std::vector<Index>& blocks, Examples& examples) const;
  std::vector<Example> read_all() const;

 protected:
  // What one job makes of its records.
  struct Share {
    std::string records;
    Index empty = 0;
    Index too_long = 0;
  };

  // Each token takes `width` bytes.
  ExampleStore(int width, const Path& work_folder)
      : width_(width), records_(work_folder), block_starts_(work_folder) {}

  void add(const Example& example, Share& share) const;  // From any thread.
  void store(const Share& share);
  void finish();

 private:
  void mark_block();

  int width_;
  ScratchFile records_;
  ScratchFile block_starts_;  // An offset in `records_` for each block, and one for the end.
  ExampleCounts counts_;
};

}  // namespace tolka::corpus
