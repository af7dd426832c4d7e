#include "corpus/pair_encoder.h"

#include <algorithm>

#include "core/error.h"
#include "corpus/hashing.h"
#include "text/subword_sampler.h"

namespace tolka::corpus {

// One side's tokens, with its end.
struct PairEncoder::Cut {
  Cut(const Side& side, std::string_view text, int end, int max_length, uint64_t seed)
      : tokens(side.tokenizer->encode(text)) {
    if (side.sampler) {
      text::Tokens sample = side.sampler->sample(tokens, seed);
      ranges = side.sampler->overlaps(tokens, sample);
      tokens = std::move(sample);
    } else {
      for (int i = 0; i < static_cast<int>(tokens.size()); ++i) ranges.emplace_back(i, i + 1);
    }
    is_cropped = static_cast<int>(tokens.size()) >= max_length;
    const int kept = std::min(static_cast<int>(tokens.size()), max_length - 1);
    for (auto& range : ranges) range.second = std::min(range.second, kept);
    ranges.emplace_back(kept, kept + 1);
    tokens.resize(kept);
    tokens.push_back(end);
  }

  std::vector<int> tokens;
  std::vector<std::pair<int, int>> ranges;  // For each of the usual tokens, those of these that stand for it.
  bool is_cropped;
};

std::optional<Example> PairEncoder::operator()(const TextPair& pair, uint64_t seed) const {
  const PairFormat& format = options_.format;
  Cut source(options_.sides[0], pair.source, format.source_end, format.max_length, mix(seed, 0));
  const Cut target(options_.sides[1], pair.target, format.target_end, format.max_length, mix(seed, 1));
  if ((source.is_cropped || target.is_cropped) && !options_.crops) return std::nullopt;
  Example example{{}, {format.target_start}, weights_of(pair, target)};
  if (options_.has_links) example.links = links_of(pair, source, target);
  example.source = std::move(source.tokens);
  example.target.insert(example.target.end(), target.tokens.begin(), target.tokens.end());
  return example;
}

std::vector<Link> PairEncoder::links_of(const TextPair& pair, const Cut& source, const Cut& target) const {
  std::vector<Link> links{{source.ranges.back().first, target.ranges.back().first}};
  for (const Link& link : pair.links) {
    if (static_cast<size_t>(link.source) >= source.ranges.size() ||
        static_cast<size_t>(link.target) >= target.ranges.size()) {
      ++stray_links_;
      continue;
    }
    for (int to = target.ranges[link.target].first; to < target.ranges[link.target].second; ++to) {
      for (int from = source.ranges[link.source].first; from < source.ranges[link.source].second; ++from)
        links.push_back({from, to});
    }
  }
  sort_links(links);
  return links;
}

std::vector<float> PairEncoder::weights_of(const TextPair& pair, const Cut& target) const {
  if (!options_.weighs_pairs && !options_.weighs_tokens) return {};
  if (options_.weighs_pairs) {
    require(pair.weights.size() == 1, "{}, line {}: found {} weights, but each pair must have one",
            options_.name, pair.line, pair.weights.size());
    return std::vector<float>(target.tokens.size(), pair.weights[0]);
  }
  require(pair.weights.size() <= target.ranges.size(),
          "{}, line {}: found {} weights, but the target has {} tokens with its end", options_.name,
          pair.line, pair.weights.size(), target.ranges.size());
  std::vector<float> weights(target.tokens.size(), 1);
  for (size_t i = 0; i < pair.weights.size(); ++i) {
    for (int token = target.ranges[i].first; token < target.ranges[i].second; ++token)
      weights[token] = pair.weights[i];
  }
  return weights;
}

}  // namespace tolka::corpus
