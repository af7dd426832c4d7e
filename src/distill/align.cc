// Expectation maximisation of one table of counts, which both directions share and must agree on (Liang,
// Taskar and Klein, 2006). Counts are added in the corpus's order, so the result does not depend on the
// threads.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "corpus/ordered_workers.h"
#include "corpus/packing.h"
#include "corpus/scratch_file.h"
#include "distill/link_model.h"
#include "distill/stage_files.h"
#include "distill/stages.h"
#include "text/sentencepiece_tokenizer.h"

namespace tolka::distill {
namespace {

using Entries = std::vector<LinkCounts::Entry>;

constexpr size_t kMaxTokens = 1024;       // Of a side. A longer pair gets no links.
constexpr size_t kGroupBytes = 16 << 10;  // Of text.
constexpr int kUnorderedRounds = 3;
constexpr int kOrderedRounds = 4;
// All rounds but the last learn from about this many groups: some 400,000 pairs.
constexpr size_t kSampleGroups = 4096;
constexpr size_t kLexiconTargets = 100;

// The corpus as tokens, in a temporary file, in groups of pairs.
class Groups {
 public:
  Groups(const corpus::ParallelFiles& files, const text::Tokenizer& tokenizer, const Workplace& place)
      : file_(place.folder), width_(corpus::token_width(static_cast<Index>(tokenizer.pieces().size()))) {
    corpus::OrderedWorkers workers(place.load.threads);
    corpus::PairReader reader(files);
    std::vector<std::string> lines;
    size_t bytes = 0;
    const auto submit = [&] {
      bytes = 0;
      workers.submit([this, &tokenizer, group = std::exchange(lines, {})] {
        return [this, packed = pack(group, tokenizer)] {
          file_.append(packed);
          starts_.push_back(file_.size());
        };
      });
    };
    for (corpus::TextPair pair; reader.next(pair); place.progress(++pairs_, reader.fraction_read())) {
      lines.insert(lines.end(), {pair.source, pair.target});
      if ((bytes += pair.source.size() + pair.target.size() + 2) >= kGroupBytes) submit();
    }
    submit();
    workers.finish();
    file_.flush();
    require(pairs_ > 0, "found no pair in {}", files.name());
  }

  size_t size() const { return starts_.size() - 1; }
  Index pairs() const { return pairs_; }

  // Safe from any thread.
  template <typename Visit>
  void read(size_t group, const Visit& visit) const {
    std::string bytes(starts_[group + 1] - starts_[group], '\0');
    file_.read(starts_[group], static_cast<Index>(bytes.size()), bytes.data());
    for (const char* at = bytes.data(); at < bytes.data() + bytes.size();) {
      const auto next = [&] {
        const auto count = corpus::unpack<uint16_t>(at);
        return corpus::unpack_tokens(at, count, width_);
      };
      const std::vector<int> source = next();
      visit(source, next());
    }
  }

 private:
  std::string pack(const std::vector<std::string>& lines, const text::Tokenizer& tokenizer) const {
    std::string bytes;
    for (const std::string& line : lines) {
      text::Tokens tokens = tokenizer.encode(line);
      if (tokens.size() > kMaxTokens) tokens.clear();
      corpus::pack(static_cast<uint16_t>(tokens.size()), bytes);
      corpus::pack_tokens(tokens, width_, bytes);
    }
    return bytes;
  }

  corpus::ScratchFile file_;
  int width_;
  std::vector<Index> starts_{0};
  Index pairs_ = 0;
};

// A source token and a target token of one pair.
struct Cell {
  int source;
  int target;
  float of_target;  // As in LinkChances.
  float of_source;
  size_t sources;  // In the pair.
};

class Aligner {
 public:
  Aligner(const Groups& groups, int vocabulary, Index bytes, const Workplace& place)
      : groups_(groups), vocabulary_(vocabulary), table_bytes_(bytes / 2), place_(place) {
    std::array<std::vector<Index>, 2> counts{std::vector<Index>(vocabulary), std::vector<Index>(vocabulary)};
    for (size_t group = 0; group < groups.size(); ++group) {
      groups.read(group, [&](const std::vector<int>& source, const std::vector<int>& target) {
        for (const int token : source) ++counts[0][token];
        for (const int token : target) ++counts[1][token];
      });
    }
    for (size_t side = 0; side < 2; ++side) {
      const double total = std::accumulate(counts[side].begin(), counts[side].end(), 1.0);
      for (const Index count : counts[side])
        shares_[side].push_back(static_cast<float>(static_cast<double>(count) / total));
    }
  }

  const std::vector<float>& target_shares() const { return shares_[1]; }

  void learn() {
    for (int round = 0; round < kUnorderedRounds + kOrderedRounds; ++round) {
      const bool is_last = round + 1 == kUnorderedRounds + kOrderedRounds;
      const bool follows_order = round >= kUnorderedRounds;
      // At first no link is likely, and agreement must not square that away.
      const auto weigh = [follows_order](const Cell& cell) {
        const float both = cell.of_target * cell.of_source;
        return if_notable(follows_order ? both : std::sqrt(both));
      };
      run_round(is_last ? 1 : groups_.size() / kSampleGroups + 1, follows_order, weigh, nullptr);
    }
  }

  // Writes each pair's links, and returns counts for a shortlist. Those go by the targets' side alone, so
  // that every target token is found under some source token. The links of a rare source token are few and
  // unsure, so it also gets a little for each uncommon target that it meets.
  Entries link(LineWriter& writer) {
    constexpr double kRareLinks = 1000;
    constexpr float kCommonShare = 0.003F;
    constexpr float kMeeting = 0.03F;
    const auto weigh = [this, &old = *counts_](const Cell& cell) {
      const bool meets =
          old.of_source(cell.source).all < kRareLinks && shares_[1][cell.target] < kCommonShare;
      return if_notable(cell.of_target) + (meets ? kMeeting / static_cast<float>(cell.sources) : 0);
    };
    run_round(1, true, weigh, &writer);
    return counts_->take_sorted();
  }

  Index links() const { return links_; }

 private:
  static float if_notable(float weight) { return weight >= 0.005F ? weight : 0; }

  struct Findings {
    Entries entries;
    std::vector<std::string> lines;
    Index links = 0;
  };

  template <typename Weigh>
  static void examine(const LinkModel& model, const std::vector<int>& source, const std::vector<int>& target,
                      const Weigh& weigh, bool writes, Findings& findings) {
    constexpr float kLeastMeanChance = 0.5F;
    if (writes) findings.lines.emplace_back();
    if (source.empty() || target.empty()) return;
    const LinkChances chances = model(source, target);
    for (size_t i = 0, cell = 0; i < source.size(); ++i) {
      for (size_t j = 0; j < target.size(); ++j, ++cell) {
        const float weight = weigh(
            Cell{source[i], target[j], chances.of_targets[cell], chances.of_sources[cell], source.size()});
        if (weight > 0) findings.entries.push_back({source[i], target[j], weight});
        if (!writes || chances.of_targets[cell] + chances.of_sources[cell] < 2 * kLeastMeanChance) continue;
        std::string& line = findings.lines.back();
        line += fmt::format("{}{}-{}", line.empty() ? "" : " ", i, j);
        ++findings.links;
      }
    }
  }

  template <typename Weigh>
  void run_round(size_t stride, bool follows_order, const Weigh& weigh, LineWriter* writer) {
    const LinkModel model{counts_.get(), shares_[0], shares_[1], follows_order};
    auto next = std::make_unique<LinkCounts>(vocabulary_, table_bytes_);
    corpus::OrderedWorkers workers(place_.load.threads);
    for (size_t group = 0; group < groups_.size(); group += stride) {
      workers.submit([&, group] {
        Findings findings;
        groups_.read(group, [&](const std::vector<int>& source, const std::vector<int>& target) {
          examine(model, source, target, weigh, writer != nullptr, findings);
        });
        return [&, found = std::move(findings)] {
          for (const LinkCounts::Entry& entry : found.entries) next->add(entry);
          for (const std::string& line : found.lines) writer->write(line);
          links_ += found.links;
        };
      });
      const double share = static_cast<double>(group) / static_cast<double>(groups_.size());
      place_.progress(std::llround(share * static_cast<double>(groups_.pairs())),
                      (rounds_ + share) / (kUnorderedRounds + kOrderedRounds + 1));
    }
    workers.finish();
    counts_ = std::move(next);
    ++rounds_;
  }

  const Groups& groups_;
  int vocabulary_;
  Index table_bytes_;
  const Workplace& place_;
  std::array<std::vector<float>, 2> shares_;
  std::unique_ptr<LinkCounts> counts_;
  int rounds_ = 0;
  Index links_ = 0;
};

// Every source ends with </s>, so what is listed under it is always allowed: the commonest targets.
Index write_lexicon(const Path& file, const Entries& entries, const std::vector<float>& target_shares,
                    const text::Tokenizer& tokenizer) {
  const std::vector<std::string>& pieces = tokenizer.pieces();
  LineWriter writer(file);
  Index lines = 0;
  const auto write = [&](int target, const std::string& source, double chance) {
    writer.write(fmt::format("{} {} {:.4g}", pieces[target], source, chance));
    ++lines;
  };
  std::vector<int> common(pieces.size());
  std::iota(common.begin(), common.end(), 0);
  std::stable_sort(common.begin(), common.end(),
                   [&](int a, int b) { return target_shares[a] > target_shares[b]; });
  for (size_t i = 0; i < std::min(kLexiconTargets, common.size()) && target_shares[common[i]] > 0; ++i)
    write(common[i], "</s>", target_shares[common[i]]);
  for (size_t first = 0, last = 0; first < entries.size(); first = last) {
    double total = 0;
    for (; last < entries.size() && entries[last].source == entries[first].source; ++last)
      total += entries[last].count;
    for (size_t i = first; i < std::min(last, first + kLexiconTargets); ++i)
      write(entries[i].target, pieces[entries[i].source], entries[i].count / total);
  }
  writer.commit();
  return lines;
}

}  // namespace

void Aligning::check() const {
  check_range("--memory", megabytes, 1, 1 << 17);
}

Summary Aligning::run(const Workplace& place) const {
  prepare_folder(place.folder, {kLinksFile, kLexiconFile}, {pairs.source, pairs.target, vocabulary});
  const text::SentencePieceTokenizer tokenizer(read_file(vocabulary, Index{1} << 30), vocabulary,
                                               std::nullopt, false);
  const Groups groups(pairs, tokenizer, place);
  Aligner aligner(groups, static_cast<int>(tokenizer.pieces().size()), Index{megabytes} << 20, place);
  aligner.learn();
  LineWriter links(place.folder / kLinksFile);
  const Index entries =
      write_lexicon(place.folder / kLexiconFile, aligner.link(links), aligner.target_shares(), tokenizer);
  links.commit();
  return {{"pairs", groups.pairs()}, {"links", aligner.links()}, {"lexicon_entries", entries}};
}

}  // namespace tolka::distill
