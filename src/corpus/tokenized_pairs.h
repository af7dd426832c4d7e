#pragma once

#include "corpus/batches.h"
#include "corpus/parallel_corpus.h"

namespace tolka::text {
class Tokenizer;
}

namespace tolka::corpus {

// How a pair of lines becomes an example.
struct PairFormat {
  std::vector<int> source_prefix;  // Such as T5's task, or a language tag.
  int source_end = 0;
  int target_start = 0;  // It may be ops::kZeroEmbedding.
  int target_end = 0;
  // The most source tokens, with prefix and end, and the most labels, with the end.
  int max_length = 256;
  bool has_source_end = true;
  std::vector<int> source_suffix = {};  // After its end.
  std::vector<int> target_prefix = {};  // After its start, such as NLLB's language. These are labels too.
  // For a language model, in place of all the tokens above. Any thread may call it.
  std::function<Example(const TextPair&)> prompted = {};
};

// The pair as an example, however long and with no weights; nothing if a side is empty.
std::optional<Example> tokenize_pair(const TextPair& pair, const text::Tokenizer& source,
                                     const text::Tokenizer& target, const PairFormat& format);

struct PairCounts {
  // Of the pairs that were kept:
  Index pairs = 0;
  Index source_tokens = 0;
  Index labels = 0;
  // The pairs that were skipped:
  Index empty = 0;
  Index too_long = 0;
};

// The examples of a parallel corpus, in temporary files. They lie in the corpus's order, in blocks.
class TokenizedPairs {
 public:
  static constexpr Index kBlockExamples = 32;

  // 0 threads means one for each core. Throws if no pair is usable.
  TokenizedPairs(const ParallelCorpus& corpus, const text::Tokenizer& source, const text::Tokenizer& target,
                 const PairFormat& format, const Path& work_folder, int threads,
                 const Progress& progress = {});

  const PairCounts& counts() const { return counts_; }

  // The examples of some blocks, held as compactly as in the file.
  class Examples {
   public:
    Index size() const { return static_cast<Index>(starts_.size()); }
    Example operator[](Index index) const;

   private:
    friend TokenizedPairs;
    int width_ = 0;
    std::string records_;
    std::vector<size_t> starts_;
  };

  // Replaces `examples`, reusing its memory. Safe from any thread.
  void read(const std::vector<Index>& blocks, Examples& examples) const;

 private:
  struct Share;
  void store(const Share& share);
  void mark_block();

  int width_;
  ScratchFile records_;
  ScratchFile block_starts_;  // An offset in `records_` for each block, and one for the end.
  PairCounts counts_;
};

}  // namespace tolka::corpus
