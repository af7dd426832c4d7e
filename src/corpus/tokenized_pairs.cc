#include "corpus/tokenized_pairs.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "corpus/ordered_workers.h"
#include "corpus/packing.h"
#include "text/tokenizer.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

int width_for(const text::Tokenizer& source, const text::Tokenizer& target, const PairFormat& format) {
  if (format.target_start < 0) return sizeof(int32_t);
  int last = std::max({format.source_end, format.target_start, format.target_end});
  for (const auto* tokens : {&format.source_prefix, &format.source_suffix, &format.target_prefix})
    for (const int token : *tokens) last = std::max(last, token);
  return token_width(std::max<Index>({Index{last} + 1, static_cast<Index>(source.pieces().size()),
                                      static_cast<Index>(target.pieces().size())}));
}

std::vector<float> weights_for(const TextPair& pair, Index line, size_t labels,
                               const ParallelCorpus& corpus) {
  std::vector<float> weights = pair.weights;
  if (weights.empty() || !corpus.has_token_weights()) return weights;
  const ParallelFiles& files = corpus.files();
  require(weights.size() <= labels,
          "{}, line {}: found {} weights, but the target has {} tokens with its end; give one weight for the "
          "line, or one for each token of this vocabulary",
          files.weights.empty() ? files.name() : files.weights, files.weights.empty() ? pair.line : line,
          weights.size(), labels);
  weights.resize(labels, 1);
  return weights;
}

// The two end tokens get a link too.
std::vector<Link> links_for(const TextPair& pair, Index line, const Example& example,
                            const PairFormat& format, const ParallelFiles& files) {
  if (files.links.empty()) return {};
  const auto prefix = static_cast<int>(format.source_prefix.size());
  const Link ends{static_cast<int>(example.source.size()) - 1, static_cast<int>(example.target.size()) - 2};
  std::vector<Link> links{ends};
  for (const Link& link : pair.links) {
    require(link.source <= ends.source - prefix && link.target <= ends.target,
            "{}, line {}: the link {}-{} lies beyond its pair, which has {} and {} tokens; links count the "
            "pieces "
            "of the model's vocabulary, from 0",
            files.links, line, link.source, link.target, ends.source - prefix, ends.target);
    links.push_back({link.source + prefix, link.target});
  }
  sort_links(links);
  return links;
}

}  // namespace

std::optional<Example> tokenize_pair(const TextPair& pair, const text::Tokenizer& source,
                                     const text::Tokenizer& target, const PairFormat& format) {
  if (text::is_blank(pair.source) || text::is_blank(pair.target)) return std::nullopt;
  if (format.prompted) return format.prompted(pair);
  const text::Tokens source_tokens = source.encode(pair.source);
  const text::Tokens target_tokens = target.encode(pair.target);
  if (source_tokens.empty() || target_tokens.empty()) return std::nullopt;
  Example example{format.source_prefix, {format.target_start}, {}};
  example.source.insert(example.source.end(), source_tokens.begin(), source_tokens.end());
  if (format.has_source_end) example.source.push_back(format.source_end);
  example.source.insert(example.source.end(), format.source_suffix.begin(), format.source_suffix.end());
  example.target.insert(example.target.end(), format.target_prefix.begin(), format.target_prefix.end());
  example.target.insert(example.target.end(), target_tokens.begin(), target_tokens.end());
  example.target.push_back(format.target_end);
  return example;
}

TokenizedPairs::TokenizedPairs(const ParallelCorpus& corpus, const text::Tokenizer& source,
                               const text::Tokenizer& target, const PairFormat& format,
                               const Path& work_folder, int threads, const Progress& progress)
    : ExampleStore(width_for(source, target, format), work_folder) {
  require<OptionError>(format.max_length >= 2, "the maximum length is {}, but must be at least 2",
                       format.max_length);
  const auto tokenize = [&](const std::vector<TextPair>& pairs, Index line) {
    Share share;
    for (const TextPair& pair : pairs) {
      ++line;
      std::optional<Example> example = tokenize_pair(pair, source, target, format);
      if (!example) {
        ++share.empty;
      } else if (const size_t labels = example->target.size() - 1;
                 std::max(example->source.size(), labels) > static_cast<size_t>(format.max_length)) {
        ++share.too_long;
      } else {
        require(pair.weights.empty() || !format.prompted,
                "{}, line {}: a language model's pairs take no weights", corpus.files().name(), pair.line);
        if (!format.prompted) example->weights = weights_for(pair, line, labels, corpus);
        example->links = links_for(pair, line, *example, format, corpus.files());
        add(*example, share);
      }
    }
    return share;
  };
  const auto take = [&](const Share& share) {
    store(share);
    const Index done = counts().examples + counts().empty + counts().too_long;
    if (progress) progress(done, static_cast<double>(done) / static_cast<double>(corpus.pairs()));
  };

  OrderedWorkers workers(threads);
  std::vector<TextPair> gathered;
  size_t gathered_bytes = 0;
  Index submitted = 0;
  const auto submit = [&] {
    const Index before = std::exchange(submitted, submitted + static_cast<Index>(gathered.size()));
    workers.submit([&, before, pairs = std::exchange(gathered, {})] {
      return [&take, share = tokenize(pairs, before)] { take(share); };
    });
    gathered_bytes = 0;
  };
  corpus.read([&](const TextPair& pair) {
    constexpr size_t kJobBytes = 128 << 10;
    gathered.push_back(pair);
    gathered_bytes += sizeof pair + pair.source.size() + pair.target.size() +
                      pair.weights.size() * sizeof(float) + pair.links.size() * sizeof(Link);
    if (gathered_bytes >= kJobBytes) submit();
  });
  submit();
  workers.finish();

  require(counts().examples > 0,
          "no pair in {} is usable: {} have an empty side, and {} a side of more than {} tokens",
          corpus.files().name(), counts().empty, counts().too_long, format.max_length);
  finish();
}

}  // namespace tolka::corpus
