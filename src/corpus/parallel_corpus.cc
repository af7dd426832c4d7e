#include "corpus/parallel_corpus.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "core/error.h"
#include "corpus/hashing.h"
#include "corpus/packing.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

// Gives each line a random rank, and keeps the lowest ranks that fit.
class LineSample {
 public:
  LineSample(uint64_t seed, Index bytes) : seed_(seed), room_(bytes) {}

  void offer(std::string_view line) {
    constexpr size_t kMaxLineBytes = 4096;  // SentencePiece ignores lines that are much longer.
    const uint64_t rank = mix(seed_, offered_++);
    if (rank >= lowest_dropped_ || text::is_blank(line)) return;
    if (line.size() > kMaxLineBytes) line = line.substr(0, text::character_start(line, kMaxLineBytes));
    heap_.emplace_back(rank, line);
    std::push_heap(heap_.begin(), heap_.end());
    for (room_ -= cost_of(line); room_ < 0; heap_.pop_back()) {
      std::pop_heap(heap_.begin(), heap_.end());
      lowest_dropped_ = heap_.back().first;
      room_ += cost_of(heap_.back().second);
    }
  }

  std::vector<std::string> take() {
    std::sort(heap_.begin(), heap_.end());
    std::vector<std::string> lines;
    lines.reserve(heap_.size());
    for (auto& entry : heap_) lines.push_back(std::move(entry.second));
    return lines;
  }

 private:
  static Index cost_of(std::string_view line) {
    constexpr Index kOverhead = 96;
    return static_cast<Index>(line.size()) + kOverhead;
  }

  uint64_t seed_;
  Index room_;
  uint64_t offered_ = 0;
  uint64_t lowest_dropped_ = std::numeric_limits<uint64_t>::max();
  std::vector<std::pair<uint64_t, std::string>> heap_;
};

// Writes pairs in groups, each after its size in bytes, so that they are read back with few system calls.
class PairCopier {
 public:
  explicit PairCopier(ScratchFile& file) : file_(file) {}

  void add(const TextPair& pair) {
    constexpr size_t kGroupBytes = 256 << 10;
    pack_pair(pair, group_);
    if (group_.size() >= kGroupBytes) flush();
  }

  void flush() {
    std::string size;
    pack<uint32_t>(group_.size(), size);
    file_.append(size);
    file_.append(group_);
    file_.flush();
    group_.clear();
  }

 private:
  ScratchFile& file_;
  std::string group_;
};

void read_copy(const ScratchFile& file, const std::function<void(const TextPair&)>& visit) {
  std::string group;
  TextPair pair;
  uint32_t size = 0;
  for (Index offset = 0; offset < file.size(); offset += sizeof size + size) {
    file.read(offset, sizeof size, reinterpret_cast<char*>(&size));
    group.resize(size);
    file.read(offset + sizeof size, size, group.data());
    for (const char* at = group.data(); at < group.data() + size;) {
      unpack_pair(at, pair);
      visit(pair);
    }
  }
}

// Tells whether a TSV file's third column may be ids, counts or years. Weights that are all whole numbers are
// few, small, and repeated.
class WholeNumbers {
 public:
  void add(const std::vector<float>& weights) {
    if (weights.empty()) return;
    all_are_whole_ = all_are_whole_ && weights.size() == 1 && weights[0] == std::floor(weights[0]);
    ++count_;
    largest_ = std::max(largest_, weights[0]);
    if (values_.size() <= kMaxValues) values_.insert(weights[0]);
  }

  bool may_be_ids() const {
    constexpr float kMaxWeight = 1000;
    return all_are_whole_ &&
           (values_.size() > kMaxValues || largest_ > kMaxWeight || (count_ > 2 && values_.size() == count_));
  }

  float largest() const { return largest_; }

 private:
  static constexpr size_t kMaxValues = 10;

  bool all_are_whole_ = true;
  size_t count_ = 0;
  float largest_ = 0;
  std::set<float> values_;
};

void add_pair(const TextPair& pair, Fingerprint& fingerprint) {
  fingerprint.add(pair.source);
  fingerprint.add(pair.target);
  fingerprint.add({reinterpret_cast<const char*>(pair.weights.data()), pair.weights.size() * sizeof(float)});
  for (const Link& link : pair.links) fingerprint.add(mix(link.source, link.target));
}

}  // namespace

ParallelCorpus::ParallelCorpus(ParallelFiles files, const SurveyOptions& options, const Progress& progress)
    : files_(std::move(files)) {
  constexpr Index kPairsPerReport = 1024;
  PairReader reader(files_);
  std::optional<PairCopier> copier;
  if (!reader.is_repeatable()) copier.emplace(copy_.emplace(options.work_folder));
  LineSample sample(options.seed, options.sample_bytes);
  Fingerprint fingerprint;
  WholeNumbers numbers;
  bool has_text = false;
  for (TextPair pair; reader.next(pair);) {
    add_pair(pair, fingerprint);
    numbers.add(pair.weights);
    sample.offer(pair.source);
    sample.offer(pair.target);
    if (copier) copier->add(pair);
    has_text = has_text || (!text::is_blank(pair.source) && !text::is_blank(pair.target));
    has_token_weights_ = has_token_weights_ || pair.weights.size() > 1;
    if (++pairs_ % kPairsPerReport == 0 && progress) progress(pairs_, reader.fraction_read());
  }
  require(has_text, "found no pair with text on both sides in {}", files_.name());
  const bool has_untitled_weights = files_.weights.empty() && !files_.fields && !reader.has_header();
  require(
      !has_untitled_weights || !numbers.may_be_ids(),
      "the third column of {} has whole numbers up to {}, which may be ids or weights; put a header above "
      "the first line, with source, target, and id or weight",
      files_.name(), numbers.largest());
  if (copier) copier->flush();
  fingerprint_ = fingerprint.text();
  sample_ = sample.take();
}

void ParallelCorpus::read(const std::function<void(const TextPair&)>& visit) const {
  if (copy_) return read_copy(*copy_, visit);
  PairReader reader(files_);
  Fingerprint fingerprint;
  for (TextPair pair; reader.next(pair);) {
    add_pair(pair, fingerprint);
    visit(pair);
  }
  require(fingerprint.text() == fingerprint_,
          "the corpus in {} changed while it was being read; start again once it is complete", files_.name());
}

}  // namespace tolka::corpus
