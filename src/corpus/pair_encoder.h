#pragma once

#include <array>
#include <atomic>

#include "corpus/tokenized_pairs.h"

namespace tolka::text {
class SubwordSampler;
}

namespace tolka::corpus {

// Turns pairs into examples each time that they are read, so that their subwords can differ. A side with no
// text is just its end token. Safe from any thread.
class PairEncoder {
 public:
  struct Side {
    std::shared_ptr<const text::Tokenizer> tokenizer;
    // Optional. Links and weights count the usual subwords, and are carried over to the sampled ones.
    std::shared_ptr<const text::SubwordSampler> sampler;
  };

  struct Options {
    std::array<Side, 2> sides;   // The source's and the target's.
    PairFormat format;           // With no prefix.
    bool crops = false;          // A side that is too long is cut short. Otherwise its pair is left out.
    bool has_links = false;      // The two end tokens then get one too.
    bool weighs_pairs = false;   // A pair has one weight.
    bool weighs_tokens = false;  // A pair has one for each of its first target tokens.
    std::string name;            // Of the corpus, for messages.
  };

  explicit PairEncoder(Options options) : options_(std::move(options)) {}

  const Options& options() const { return options_; }
  // `seed` chooses the subwords.
  std::optional<Example> operator()(const TextPair& pair, uint64_t seed) const;
  // How many links have been left out, as they lay beyond the ends of their pairs.
  Index stray_links() const { return stray_links_; }

 private:
  struct Cut;

  std::vector<Link> links_of(const TextPair& pair, const Cut& source, const Cut& target) const;
  std::vector<float> weights_of(const TextPair& pair, const Cut& target) const;

  Options options_;
  mutable std::atomic<Index> stray_links_{0};
};

}  // namespace tolka::corpus
