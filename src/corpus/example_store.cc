#include "corpus/example_store.h"

#include <array>
#include <numeric>

#include "corpus/packing.h"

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

}  // namespace

void ExampleStore::add(const Example& example, Share& share) const {
  pack_record(example, width_, share.records);
}

void ExampleStore::finish() {
  mark_block();
  records_.flush();
  block_starts_.flush();
}

std::vector<Example> ExampleStore::read_all() const {
  std::vector<Index> blocks(ceil_div(counts_.examples, kBlockExamples));
  std::iota(blocks.begin(), blocks.end(), 0);
  Examples packed;
  read(blocks, packed);
  std::vector<Example> examples;
  for (Index i = 0; i < packed.size(); ++i) examples.push_back(packed[i]);
  return examples;
}

void ExampleStore::store(const Share& share) {
  counts_.empty += share.empty;
  counts_.too_long += share.too_long;
  for (std::string_view rest = share.records; !rest.empty();) {
    if (counts_.examples++ % kBlockExamples == 0) mark_block();
    const char* record = rest.data();
    const size_t size = record_size(record, width_);
    const auto head = unpack<RecordHead>(record);
    counts_.source_tokens += head.source;
    counts_.labels += head.target - 1;
    counts_.longest = std::max<Index>({counts_.longest, head.source, head.target - 1});
    records_.append(rest.substr(0, size));
    rest.remove_prefix(size);
  }
}

void ExampleStore::mark_block() {
  std::string offset;
  pack(records_.size(), offset);
  block_starts_.append(offset);
}

void ExampleStore::read(const std::vector<Index>& blocks, Examples& examples) const {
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

Example ExampleStore::Examples::operator[](Index index) const {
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
