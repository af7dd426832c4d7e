#include "corpus/tokenized_pairs.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/error.h"
#include "corpus/ordered_workers.h"
#include "corpus/packing.h"
#include "text/tokenizer.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

// A record is this, then the source, the target, the weights and the links.
struct RecordHead {
  uint32_t source;
  uint32_t target;
  uint32_t weights;  // A single one stands for every label.
  uint32_t links;
};

void pack_record(const Example& example, int width, std::string& bytes) {
  const auto count = [](const auto& values) { return static_cast<uint32_t>(values.size()); };
  pack(RecordHead{count(example.source), count(example.target), count(example.weights), count(example.links)},
       bytes);
  pack_tokens(example.source, width, bytes);
  pack_tokens(example.target, width, bytes);
  for (const float weight : example.weights) pack(weight, bytes);
  for (const Link& link : example.links) pack(link, bytes);
}

size_t record_size(const char* record, int width) {
  const auto head = unpack<RecordHead>(record);
  return sizeof head + (size_t{head.source} + head.target) * width + head.weights * sizeof(float) +
         head.links * sizeof(Link);
}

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

// What one job makes of its pairs.
struct TokenizedPairs::Share {
  std::string records;
  Index empty = 0;
  Index too_long = 0;
};

TokenizedPairs::TokenizedPairs(const ParallelCorpus& corpus, const text::Tokenizer& source,
                               const text::Tokenizer& target, const PairFormat& format,
                               const Path& work_folder, int threads, const Progress& progress)
    : width_(width_for(source, target, format)), records_(work_folder), block_starts_(work_folder) {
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
        pack_record(*example, width_, share.records);
      }
    }
    return share;
  };
  const auto take = [&](const Share& share) {
    store(share);
    const Index done = counts_.pairs + counts_.empty + counts_.too_long;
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

  require(counts_.pairs > 0,
          "no pair in {} is usable: {} have an empty side, and {} a side of more than {} tokens",
          corpus.files().name(), counts_.empty, counts_.too_long, format.max_length);
  mark_block();
  records_.flush();
  block_starts_.flush();
}

void TokenizedPairs::store(const Share& share) {
  counts_.empty += share.empty;
  counts_.too_long += share.too_long;
  for (std::string_view rest = share.records; !rest.empty();) {
    if (counts_.pairs++ % kBlockExamples == 0) mark_block();
    const char* record = rest.data();
    const size_t size = record_size(record, width_);
    const auto head = unpack<RecordHead>(record);
    counts_.source_tokens += head.source;
    counts_.labels += head.target - 1;
    records_.append(rest.substr(0, size));
    rest.remove_prefix(size);
  }
}

void TokenizedPairs::mark_block() {
  std::string offset;
  pack(records_.size(), offset);
  block_starts_.append(offset);
}

void TokenizedPairs::read(const std::vector<Index>& blocks, Examples& examples) const {
  // Asking for all the blocks before reading any lets a disk fetch them at once.
  std::vector<std::array<Index, 2>> ranges(blocks.size());
  size_t total = 0;
  for (size_t i = 0; i < blocks.size(); ++i) {
    block_starts_.read(blocks[i] * sizeof(Index), sizeof ranges[i],
                       reinterpret_cast<char*>(ranges[i].data()));
    const auto [start, end] = ranges[i];
    records_.expect(start, end - start);
    total += end - start;
  }
  examples.width_ = width_;
  examples.starts_.clear();
  if (total > examples.records_.capacity()) {
    std::string().swap(examples.records_);
    examples.records_.reserve(total + total / 4);
  }
  examples.records_.resize(total);
  size_t at = 0;
  for (const auto [start, end] : ranges) {
    records_.read(start, end - start, &examples.records_[at]);
    at += end - start;
  }
  for (at = 0; at < total; at += record_size(&examples.records_[at], width_)) examples.starts_.push_back(at);
}

Example TokenizedPairs::Examples::operator[](Index index) const {
  const char* at = &records_[starts_[index]];
  const auto head = unpack<RecordHead>(at);
  Example example;
  example.source = unpack_tokens(at, head.source, width_);
  example.target = unpack_tokens(at, head.target, width_);
  example.weights.resize(head.weights);
  for (float& weight : example.weights) weight = unpack<float>(at);
  if (head.weights == 1) example.weights.resize(head.target - 1, float{example.weights[0]});
  example.links.resize(head.links);
  for (Link& link : example.links) link = unpack<Link>(at);
  return example;
}

}  // namespace tolka::corpus
