// Each place where a cue or a line could end has a cost, and so has each cue's shape. Dynamic programming
// finds the cheapest cutting of a segment, in time linear in its length.

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "api/speech/text_pieces.h"
#include "text/unicode.h"
#include "tolka/subtitles.h"

namespace tolka {
namespace {

using api::kLineWidth;
using api::kMaxCueMs;
using api::TextPiece;

constexpr double kImpossible = std::numeric_limits<double>::infinity();

// A shorter cue stays on into the pause after it. None is shorter than the second.
constexpr Index kReadableMs = 1000;
constexpr Index kMinCueMs = 50;

constexpr double kCueCost = 4;

// Of a break between two pieces.
double break_cost(const TextPiece& before, const TextPiece& after) {
  constexpr double kAfterClause = 3;
  constexpr double kInPause = 5;
  constexpr double kBetweenWords = 10;
  constexpr double kAfterShortWord = 12;  // Articles and prepositions belong to what follows.
  constexpr double kWithinWord = 14;
  constexpr double kBesideOwnMark = 40;  // As between a French word and its question mark.
  constexpr Index kPauseMs = 250;
  const char32_t last = text::character_before(before.text, before.text.size()).code;
  const text::Character first = text::character_at(after.text, 0);
  const bool is_lone_mark = first.size == after.text.size() && text::is_one_of(first.code, U"!?:;»%");
  if (is_lone_mark || last == U'«') return kBesideOwnMark;
  if (before.ends_sentence) return 0;
  if (text::is_clause_mark(last) || text::is_one_of(last, U"—–…")) return kAfterClause;
  if (after.start - before.end >= kPauseMs) return kInPause;
  if (after.continues_word) return kWithinWord;
  return before.width <= 3 && after.follows_space ? kAfterShortWord : kBetweenWords;
}

// Of keeping two pieces in one cue, which shows the second before it is spoken.
double keep_cost(const TextPiece& before, const TextPiece& after) {
  constexpr double kOverSentenceEnd = 5;
  constexpr double kForEachSecond = 12;
  constexpr Index kFreePauseMs = 600;
  return (before.ends_sentence ? kOverSentenceEnd : 0) +
         kForEachSecond * static_cast<double>(std::max<Index>(after.start - before.end - kFreePauseMs, 0)) /
             1000;
}

// The pieces from `begin` up to `end`. The second line starts at `wrap`, if that is not `end`.
struct Span {
  size_t begin = 0;
  size_t wrap = 0;
  size_t end = 0;
  double cost = kImpossible;
};

class Cutting {
 public:
  explicit Cutting(const std::vector<TextPiece>& pieces) : pieces_(pieces) {
    for (size_t i = 0; i < pieces.size(); ++i) {
      widths_.push_back(widths_.back() + pieces[i].width + (pieces[i].follows_space ? 1 : 0));
      breaks_.push_back(i + 1 < pieces.size() ? break_cost(pieces[i], pieces[i + 1]) : 0);
    }
  }

  std::vector<Span> cheapest() const {
    // The last cue of the cheapest cutting of each number of pieces, with that cutting's cost.
    std::vector<Span> last(pieces_.size() + 1);
    last[0].cost = 0;
    for (size_t end = 1; end <= pieces_.size(); ++end) {
      double kept = 0;
      for (size_t begin = end; begin-- > 0;) {
        if (begin + 1 < end) {
          if (duration(begin, end) > kMaxCueMs || width(begin, end) > 2 * kLineWidth + 1) break;
          kept += keep_cost(pieces_[begin], pieces_[begin + 1]);
        }
        Span span = with_lines(begin, end);
        span.cost += last[begin].cost + kept + size_cost(begin, end) + breaks_[end];
        if (span.cost < last[end].cost) last[end] = span;
      }
    }
    std::vector<Span> spans;
    for (size_t end = pieces_.size(); end > 0; end = last[end].begin) spans.push_back(last[end]);
    std::reverse(spans.begin(), spans.end());
    return spans;
  }

 private:
  Index width(size_t begin, size_t end) const {
    return widths_[end] - widths_[begin] - (pieces_[begin].follows_space ? 1 : 0);
  }
  Index duration(size_t begin, size_t end) const { return pieces_[end - 1].end - pieces_[begin].start; }

  // Favours few cues of even size, and none that only flashes.
  double size_cost(size_t begin, size_t end) const {
    constexpr double kFull = 4;
    constexpr double kFlash = 8;
    const double fullness = static_cast<double>(width(begin, end)) / (2 * kLineWidth);
    const Index room =
        end < pieces_.size() ? pieces_[end].start - pieces_[begin].start : duration(begin, end);
    return kCueCost + kFull * fullness * fullness +
           kFlash * static_cast<double>(std::max<Index>(kReadableMs - room, 0)) / kReadableMs;
  }

  // One line if it fits, or else two that are balanced and break at a phrase.
  Span with_lines(size_t begin, size_t end) const {
    constexpr double kUnbalanced = 6;
    Span best{begin, end, end, width(begin, end) <= kLineWidth ? 0 : kImpossible};
    for (size_t wrap = begin + 1; best.cost > 0 && wrap < end && width(begin, wrap) <= kLineWidth; ++wrap) {
      if (width(wrap, end) > kLineWidth) continue;
      const double difference = static_cast<double>(width(begin, wrap) - width(wrap, end)) / kLineWidth;
      const double cost = breaks_[wrap] / 2 + kUnbalanced * std::abs(difference);
      if (cost < best.cost) best = {begin, wrap, end, cost};
    }
    return best;
  }

  const std::vector<TextPiece>& pieces_;
  // By the number of pieces before a place: their width with spaces, and the cost of a break there.
  std::vector<Index> widths_{0};
  std::vector<double> breaks_{0};
};

}  // namespace

std::vector<Cue> CueCutter::add(const Segment& segment) {
  std::vector<TextPiece> pieces = api::pieces_of(segment);
  api::mark_sentence_ends(pieces);
  std::vector<Cue> cues;
  for (const Span& span : Cutting(pieces).cheapest()) {
    const Index start = std::max<Index>(pieces[span.begin].start, last_end_);
    const Index next = span.end < pieces.size() ? pieces[span.end].start : api::milliseconds_of(segment.end);
    const Index end = std::max(pieces[span.end - 1].end, std::min(start + kReadableMs, next));
    last_end_ = std::clamp(end, start + kMinCueMs, start + kMaxCueMs);
    cues.push_back({static_cast<double>(start) / 1000,
                    static_cast<double>(last_end_) / 1000,
                    {api::text_of(pieces, span.begin, span.wrap)}});
    if (span.wrap < span.end) cues.back().lines.push_back(api::text_of(pieces, span.wrap, span.end));
  }
  return cues;
}

}  // namespace tolka
