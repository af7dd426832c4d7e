#include "corpus/parallel_corpus.h"

#include <algorithm>
#include <limits>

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
  bool has_text = false;
  for (TextPair pair; reader.next(pair);) {
    add_pair(pair, fingerprint);
    sample.offer(pair.source);
    sample.offer(pair.target);
    if (copier) copier->add(pair);
    has_text = has_text || (!text::is_blank(pair.source) && !text::is_blank(pair.target));
    has_token_weights_ = has_token_weights_ || pair.weights.size() > 1;
    if (++pairs_ % kPairsPerReport == 0 && progress) progress(pairs_, reader.fraction_read());
  }
  require(has_text, "found no pair with text on both sides in {}", files_.name());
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
