#include <utf8proc.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/error.h"
#include "text/segments.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

// A cut moves this far, at whatever cost in evenness, to spare a word.
constexpr size_t kLongWordBytes = 128;

size_t distance(size_t a, size_t b) {
  return a > b ? a - b : b - a;
}

bool is_gap(char32_t code) {
  // Khmer, Lao and Burmese may part their words with U+200B. The other three are no-break spaces.
  return code == 0x200B || (is_space(code) && !is_one_of(code, U"\u00A0\u2007\u202F"));
}

bool ends_clause(char32_t before, char32_t after) {
  if (is_one_of(before, U"，、；：。！？")) return !is_closing(after) && !is_digit(after);
  return is_gap(after) && (is_clause_mark(before) || is_one_of(before, U".!?…–—।؟۔։።។"));
}

// The best place near `target` to cut between words. The end of a clause wins if it is within `slack`.
std::optional<size_t> cut_between_words(std::string_view text, size_t target, size_t slack) {
  const size_t reach = std::max(slack, kLongWordBytes);
  std::optional<size_t> best;
  std::pair<bool, size_t> best_cost;
  size_t position = character_start(text, target - std::min(target, reach));
  char32_t before = character_before(text, position).code;
  while (position < std::min(text.size(), target + reach)) {
    const Character after = character_at(text, position);
    const bool clause = ends_clause(before, after.code);
    if (position > 0 && (clause || is_gap(after.code))) {
      const std::pair cost(!clause || distance(position, target) > slack, distance(position, target));
      if (!best || cost < best_cost) {
        best = position;
        best_cost = cost;
      }
    }
    before = after.code;
    position += after.size;
  }
  return best;
}

std::optional<size_t> cut_between_graphemes(std::string_view text, size_t target) {
  // Where a row of flags divides depends on where it began, so the scan starts well before the target.
  size_t position = character_start(text, target - std::min(target, kMaxPieceBytes));
  std::optional<size_t> best;
  utf8proc_int32_t state = 0;
  Character before = character_at(text, position);
  // utf8proc 2.5 leaves the first character out of its state, so a line break goes before it.
  utf8proc_grapheme_break_stateful('\n', before.code, &state);
  while ((position += before.size) < std::min(text.size(), target + kLongWordBytes)) {
    const Character after = character_at(text, position);
    const bool boundary = utf8proc_grapheme_break_stateful(before.code, after.code, &state);
    if (boundary && distance(position, target) < (best ? distance(*best, target) : kLongWordBytes)) {
      best = position;
    }
    before = after;
  }
  return best;
}

// A position strictly inside `text`, which has at least two code points.
size_t choose_cut(std::string_view text, size_t target, size_t slack) {
  if (const auto cut = cut_between_words(text, target, slack)) return *cut;
  if (const auto cut = cut_between_graphemes(text, target)) return *cut;
  return std::max(character_start(text, target), character_at(text, 0).size);
}

void split(std::string_view text, Index max_tokens, const TokenCounter& count_tokens,
           std::vector<std::string_view>& pieces) {
  text = trim(text);
  if (text.empty()) return;
  size_t shares = 2;
  if (text.size() <= kMaxPieceBytes) {
    const Index tokens = count_tokens(text);
    if (tokens <= max_tokens || character_at(text, 0).size == text.size()) {
      pieces.push_back(text);
      return;
    }
    // A share is planned at four fifths of the limit, so that it still fits when a cut moves by a quarter.
    shares = ceil_div(5 * tokens, 4 * max_tokens);
  }
  const size_t slack = std::min(text.size() / shares, kMaxPieceBytes) / 4;
  const size_t cut = choose_cut(text, text.size() * (shares / 2) / shares, slack);
  split(text.substr(0, cut), max_tokens, count_tokens, pieces);
  split(text.substr(cut), max_tokens, count_tokens, pieces);
}

}  // namespace

std::vector<std::string_view> split_to_fit(std::string_view sentence, Index max_tokens,
                                           const TokenCounter& count_tokens) {
  require(max_tokens > 0, "cannot split text into pieces of {} tokens; the limit must be positive",
          max_tokens);
  std::vector<std::string_view> pieces;
  split(sentence, max_tokens, count_tokens, pieces);
  return pieces;
}

}  // namespace tolka::text
