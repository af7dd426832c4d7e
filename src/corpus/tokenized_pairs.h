#pragma once

#include "corpus/example_store.h"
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

class TokenizedPairs : public ExampleStore {
 public:
  // 0 threads means one for each core. Throws if no pair is usable.
  TokenizedPairs(const ParallelCorpus& corpus, const text::Tokenizer& source, const text::Tokenizer& target,
                 const PairFormat& format, const Path& work_folder, int threads,
                 const Progress& progress = {});
};

}  // namespace tolka::corpus
