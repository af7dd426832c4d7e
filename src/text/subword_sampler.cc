#include "text/subword_sampler.h"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <random>
#include <tuple>

#include "text/sentencepiece_file.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

double log_sum(double a, double b) {
  return a == -HUGE_VAL ? b : std::max(a, b) + std::log1p(std::exp(-std::fabs(a - b)));
}

}  // namespace

// Knuth's linear generator, of which only the high bits are used.
class SubwordSampler::Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

 private:
  std::linear_congruential_engine<uint64_t, 6364136223846793005U, 1442695040888963407U, 0> engine_;
};

SubwordSampler::SubwordSampler(std::string_view model, const Path& file, float alpha) : alpha_(alpha) {
  const auto processor = load_sentencepiece(model, file);
  // The library tells neither a model's kind nor the user's symbols. But only a unigram model has n-best
  // lists, and only such a symbol scores +0: the first merge scores -0.
  std::vector<std::vector<int>> ignored;
  merges_ = !processor->NBestEncode("a", 1, &ignored).ok();
  for (int id = 0; id < processor->GetPieceSize(); ++id) {
    const float score = scores_.emplace_back(processor->GetScore(id));
    const bool stays = processor->IsUnknown(id) || processor->IsControl(id) || processor->IsUnused(id) ||
                       processor->IsByte(id) || (score == 0 && !std::signbit(score));
    pieces_.push_back(stays ? "" : processor->IdToPiece(id));
  }
  for (size_t id = 0; id < pieces_.size(); ++id) {
    const std::string_view piece = pieces_[id];
    for (size_t end = 0; end < piece.size(); end += character_at(piece, end).size)
      ids_.emplace(piece.substr(0, end), -1);
    if (!piece.empty()) ids_[piece] = static_cast<int32_t>(id);
  }
}

Tokens SubwordSampler::sample(const Tokens& tokens, uint64_t seed) const {
  Random random(seed);
  Tokens result;
  for (auto first = tokens.begin(); first != tokens.end();) {
    const auto last = std::find_if(first, tokens.end(), [&](int32_t id) { return !is_text(id); });
    if (last == first) {
      result.push_back(*first++);
      continue;
    }
    std::string text;
    for (auto token = first; token != last; ++token) text += pieces_[*token];
    std::vector<size_t> starts{0};
    while (starts.back() < text.size())
      starts.push_back(starts.back() + character_at(text, starts.back()).size);
    Tokens drawn = merges_ ? draw_merges(text, starts, random) : draw_path(text, starts, random);
    if (drawn.empty()) drawn.assign(first, last);
    result.insert(result.end(), drawn.begin(), drawn.end());
    first = last;
  }
  return result;
}

// Sums the weights of all paths from each character to the end, and then walks from the start by those.
Tokens SubwordSampler::draw_path(std::string_view text, const std::vector<size_t>& starts,
                                 Random& random) const {
  const size_t count = starts.size() - 1;
  std::vector<double> sums(count + 1, -HUGE_VAL);
  sums[count] = 0;
  // Calls visit(piece, its end, the logarithm of its paths' weight) until that returns false.
  const auto for_each_piece = [&](size_t first, const auto& visit) {
    for (size_t end = first + 1; end <= count; ++end) {
      const auto found = ids_.find(text.substr(starts[first], starts[end] - starts[first]));
      if (found == ids_.end()) return;
      if (found->second < 0 || sums[end] == -HUGE_VAL) continue;
      if (!visit(found->second, end, alpha_ * scores_[found->second] + sums[end])) return;
    }
  };
  for (size_t first = count; first-- > 0;) {
    for_each_piece(first, [&](int32_t /*id*/, size_t /*end*/, double weight) {
      sums[first] = log_sum(sums[first], weight);
      return true;
    });
  }
  Tokens tokens;
  for (size_t first = 0, next = 0; first < count && sums[0] != -HUGE_VAL; first = next) {
    double remaining = random.uniform();
    int32_t& token = tokens.emplace_back();
    for_each_piece(first, [&](int32_t id, size_t end, double weight) {
      token = id;
      next = end;
      return (remaining -= std::exp(weight - sums[first])) >= 0;
    });
  }
  return tokens;
}

Tokens SubwordSampler::draw_merges(std::string_view text, const std::vector<size_t>& starts,
                                   Random& random) const {
  const auto count = static_cast<int>(starts.size()) - 1;
  const auto id_of = [&](int first, int end) {
    const auto found = ids_.find(text.substr(starts[first], starts[end] - starts[first]));
    return found == ids_.end() ? -1 : found->second;
  };
  // By its first character, where each symbol ends (0 once it is merged away) and where the one before
  // starts.
  std::vector<int> ends(count);
  std::vector<int> befores(count + 1);
  std::iota(ends.begin(), ends.end(), 1);
  std::iota(befores.begin(), befores.end(), -1);
  std::priority_queue<std::tuple<float, int, int>> agenda;  // The score, minus the start, and the end.
  const auto offer = [&](int first) {
    if (first < 0 || ends[first] == count) return;
    const int end = ends[ends[first]];
    if (const int32_t id = id_of(first, end); id >= 0) agenda.emplace(scores_[id], -first, end);
  };
  for (int first = 0; first < count; ++first) offer(first);
  while (!agenda.empty()) {
    const int first = -std::get<1>(agenda.top());
    const int end = std::get<2>(agenda.top());
    agenda.pop();
    const int middle = ends[first];
    if (middle == 0 || middle == count || ends[middle] != end || random.uniform() < alpha_) continue;
    ends[first] = end;
    ends[middle] = 0;
    befores[end] = first;
    offer(befores[first]);
    offer(first);
  }
  Tokens tokens;
  for (int first = 0; first < count; first = ends[first]) {
    if (tokens.emplace_back(id_of(first, ends[first])) < 0) return {};
  }
  return tokens;
}

std::vector<std::pair<int, int>> SubwordSampler::overlaps(const Tokens& tokens, const Tokens& sample) const {
  const auto size_of = [&](int32_t id) { return is_text(id) ? pieces_[id].size() : 1; };
  std::vector<std::pair<int, int>> ranges;
  size_t end = 0;      // Of the text of the tokens so far.
  size_t covered = 0;  // By the first `last` of the sample.
  int last = 0;
  for (const int32_t token : tokens) {
    const int first = covered > end ? last - 1 : last;
    for (end += size_of(token); covered < end; ++last) covered += size_of(sample.at(last));
    ranges.emplace_back(first, last);
  }
  return ranges;
}

}  // namespace tolka::text
