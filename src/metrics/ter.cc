// Translation edit rate (Snover et al., 2006). Runs of words are shifted, greedily and at the cost of one
// edit each, for as long as that lowers the edit distance. The limits and the choices at ties are
// sacreBLEU's, since they show in the score.

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "core/error.h"
#include "metrics/ngrams.h"
#include "metrics/string_metric.h"

namespace tolka::metrics {
namespace {

constexpr int kLongestShift = 10;
constexpr int kFarthestShift = 50;
constexpr int kMostTries = 1000;
constexpr int kBand = 25;
constexpr int kUnreachable = 1 << 28;

int size_of(const Symbols& words) {
  return static_cast<int>(words.size());
}

// Edit distances between the starts of a hypothesis and of the reference, in a band around the diagonal.
class Lattice {
 public:
  Lattice(int words, const Symbols& reference) : reference_(reference) {
    const int columns = size_of(reference) + 1;
    const double slope = words > 0 ? static_cast<double>(columns - 1) / words : 1;
    const int band = slope / 2 > kBand ? static_cast<int>(std::ceil(slope / 2 + kBand)) : kBand;
    int cells = 0;
    for (int i = 0; i <= words; ++i) {
      const auto middle = static_cast<int>(std::floor(i * slope));
      const int first = std::max(middle - band, 0);
      const int end = i == 0 || i == words ? columns : std::min(middle + band, columns);
      rows_.push_back({first, end, cells});
      cells += end - first;
    }
    costs_.resize(cells);
    for (int j = 0; j < columns; ++j) costs_[j] = j;
  }

  // Keeps the rows of the words that the last hypothesis started with too.
  int distance(const Symbols& hypothesis) {
    const auto same = std::mismatch(last_.begin(), last_.end(), hypothesis.begin()).first - last_.begin();
    last_ = hypothesis;
    for (int i = static_cast<int>(same) + 1; i < static_cast<int>(rows_.size()); ++i) {
      const Row& row = rows_[i];
      int left = kUnreachable;
      for (int j = row.first; j < row.end; ++j)
        costs_[row.offset + j - row.first] = left = std::min({by_diagonal(i, j), at(i - 1, j) + 1, left + 1});
    }
    return costs_.back();
  }

  struct Alignment {
    std::vector<bool> is_wrong;    // For each word of the hypothesis.
    std::vector<bool> is_missing;  // For each of the reference.
    std::vector<int> places;       // Likewise: the hypothesis's words up to and with its counterpart.
  };

  // Of the last hypothesis.
  Alignment alignment() const {
    Alignment result{std::vector<bool>(last_.size(), true), std::vector<bool>(reference_.size(), true),
                     std::vector<int>(reference_.size())};
    for (int i = size_of(last_), j = size_of(reference_); i > 0 && j > 0;) {
      if (at(i, j) == by_diagonal(i, j)) {
        result.places[--j] = i--;
        result.is_wrong[i] = result.is_missing[j] = last_[i] != reference_[j];
      } else if (at(i, j) == at(i - 1, j) + 1) {
        --i;
      } else {
        result.places[--j] = i;
      }
    }
    return result;
  }

 private:
  struct Row {
    int first;
    int end;
    int offset;
  };

  int at(int i, int j) const {
    const Row& row = rows_[i];
    return j >= row.first && j < row.end ? costs_[row.offset + j - row.first] : kUnreachable;
  }
  int by_diagonal(int i, int j) const {
    return j == 0 ? kUnreachable : at(i - 1, j - 1) + (last_[i - 1] == reference_[j - 1] ? 0 : 1);
  }

  const Symbols& reference_;
  Symbols last_;
  std::vector<Row> rows_;
  std::vector<int> costs_;
};

// The run goes before the word at `place`. A place within it or just after it moves it on by that many words.
Symbols shifted(Symbols words, int start, int length, int place) {
  const auto run = words.begin() + start;
  if (place < start) {
    std::rotate(words.begin() + place, run, run + length);
  } else {
    const int end = place > start + length ? place : std::min(place + length, size_of(words));
    std::rotate(run, run + length, words.begin() + end);
  }
  return words;
}

class Shifter {
 public:
  Shifter(Symbols hypothesis, const Symbols& reference)
      : words_(std::move(hypothesis)), reference_(reference), lattice_(size_of(words_), reference) {}

  int count_edits() {
    for (int shifts = 0;; ++shifts) {
      distance_ = lattice_.distance(words_);
      alignment_ = lattice_.alignment();
      best_ = {};
      for (int start = 0; start < size_of(words_) && tries_ < kMostTries; ++start) {
        const int last = std::min(start + kFarthestShift, size_of(reference_) - 1);
        for (int twin = std::max(start - kFarthestShift, 0); twin <= last; ++twin) try_runs(start, twin);
      }
      const auto [gain, length, minus_start, minus_place] = best_;
      if (tries_ >= kMostTries || gain <= 0) return shifts + distance_;
      words_ = shifted(words_, -minus_start, length, -minus_place);
    }
  }

 private:
  // The runs from `start` on that the reference has from `twin` on, and that are out of place in both.
  void try_runs(int start, int twin) {
    const int longest = std::min({kLongestShift, size_of(words_) - start, size_of(reference_) - twin});
    bool is_wrong = false;
    bool is_missing = false;
    for (int last = 0; last < longest && words_[start + last] == reference_[twin + last]; ++last) {
      is_wrong = is_wrong || alignment_.is_wrong[start + last];
      is_missing = is_missing || alignment_.is_missing[twin + last];
      const int counterpart = alignment_.places[twin] - 1;
      if (!is_wrong || !is_missing || (counterpart >= start && counterpart <= start + last)) continue;
      for (int j = twin - 1, tried = -1; j <= twin + last && tries_ < kMostTries; ++j) {
        const int place = j < 0 ? 0 : alignment_.places[j];
        if (place == tried) continue;
        tried = place;
        ++tries_;
        const int gain = distance_ - lattice_.distance(shifted(words_, start, last + 1, place));
        best_ = std::max(best_, {gain, last + 1, -start, -place});
      }
    }
  }

  Symbols words_;
  const Symbols& reference_;
  Lattice lattice_;
  int tries_ = 0;
  int distance_ = 0;
  Lattice::Alignment alignment_;
  std::tuple<int, int, int, int> best_;  // The greatest gain, then the longest, the first and the earliest.
};

}  // namespace

Statistics ter_statistics(std::string_view hypothesis, const References& references, bool is_asian) {
  std::vector<std::string> spaced{spaced_for_ter(hypothesis, is_asian)};
  for (const std::string& reference : references) {
    spaced.push_back(spaced_for_ter(reference, is_asian));
    // sacreBLEU normalises a reference twice.
    if (is_asian) spaced.back() = spaced_for_ter(spaced.back(), is_asian);
  }
  const std::vector<Symbols> texts = number_words(spaced);
  for (const Symbols& text : texts)
    require(text.size() <= kMaxTerWords, "it has {} words, but TER takes at most {}", text.size(),
            kMaxTerWords);
  int edits = kUnreachable;
  double length = 0;
  for (auto reference = texts.begin() + 1; reference != texts.end(); ++reference) {
    edits = std::min(edits, Shifter(texts.front(), *reference).count_edits());
    length += size_of(*reference);
  }
  return {static_cast<double>(edits), length / static_cast<double>(references.size())};
}

double ter_score(const Statistics& sums) {
  return 100 * (sums.at(1) > 0 ? sums[0] / sums[1] : std::min(sums[0], 1.0));
}

}  // namespace tolka::metrics
