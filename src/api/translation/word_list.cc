#include "api/translation/word_list.h"

#include <cmath>
#include <utility>

#include "api/translation/characters.h"
#include "text/spacing.h"

namespace tolka::api {
namespace {

std::vector<Word> pieces_of(std::string_view text, const std::vector<size_t>& cuts) {
  std::vector<Word> pieces;
  for (size_t i = 0, start = 0; start < text.size(); ++i) {
    const Span piece{start, i < cuts.size() ? cuts[i] : text.size()};
    const std::string_view word = text::trim(piece.of(text));
    const Span own = span_of(word, text);
    pieces.push_back({std::string(Span{start, own.start}.of(text)), std::string(word)});
    pieces.push_back({std::string(Span{own.end, piece.end}.of(text)), ""});
    start = piece.end;
  }
  return pieces;
}

}  // namespace

WordList::WordList(const MarkedText& passage, const std::vector<Span>& sentences,
                   std::vector<std::vector<Word>> translations)
    : passage_(passage) {
  size_t done = 0;
  for (size_t i = 0; i < sentences.size(); ++i) {
    copy({done, sentences[i].start}, /*is_own_stretch=*/true);
    if (i > 0 && sentences[i].start == done && !words.empty() && !text::ends_without_space(words.back().text))
      gap_ = " ";
    const size_t first = words.size();
    stretches_.push_back({sentences[i], first});
    for (Word& word : translations[i]) {
      if (word.copy.empty()) {
        add(std::move(word));
      } else {
        gap_ += word.gap;
        copy(word.copy, /*is_own_stretch=*/false);
      }
    }
    place_wraps(sentences[i], {first, words.size()});
    done = sentences[i].end;
  }
  copy({done, passage.text.size()}, /*is_own_stretch=*/true);
  wrap_places.resize(passage.wraps.size(), words.size());
  words.push_back({std::move(gap_), ""});
}

void WordList::add(Word word) {
  gap_ += word.gap;
  if (word.text.empty()) return;
  word.gap = std::exchange(gap_, "");
  words.push_back(std::move(word));
}

// Cuts it at the marks, which so keep their very places. Within a sentence it is cut nowhere else, so that no
// other mark can come into a protected span.
void WordList::copy(Span span, bool is_own_stretch) {
  const std::vector<size_t>& edges = passage_.edges;
  std::vector<size_t> cuts;
  for (auto edge = std::upper_bound(edges.begin(), edges.end(), span.start);
       edge != edges.end() && *edge < span.end; ++edge)
    cuts.push_back(*edge - span.start);
  const std::string_view text = span.of(passage_.text);
  for (size_t at = text.find(kObjectMark); at != std::string_view::npos; at = text.find(kObjectMark, at + 1))
    cuts.insert(cuts.end(), {at, at + kObjectMark.size()});
  std::sort(cuts.begin(), cuts.end());
  size_t end = span.start;
  for (Word& word : is_own_stretch ? words_of(text, cuts) : pieces_of(text, cuts)) {
    const Span own{end + word.gap.size(), end + word.gap.size() + word.text.size()};
    end = own.end;
    word.origins = {{own, 1}};
    if (word.text == kObjectMark && passage_.object_at(own.start) != 0) word.copy = own;
    if (is_own_stretch && !own.empty()) {
      place_wraps({own.start, own.start}, {words.size(), words.size()});
      stretches_.push_back({own, words.size()});
    }
    add(std::move(word));
  }
}

// Places the wraps before a sentence, and those within it. A line is best broken after a clause.
void WordList::place_wraps(Span sentence, Span range) {
  const std::vector<Wrap>& wraps = passage_.wraps;
  const auto count_before = [&](size_t offset) {
    return static_cast<size_t>(first_after(wraps, offset) - wraps.begin());
  };
  wrap_places.resize(count_before(sentence.start), range.start);
  const size_t last = count_before(sentence.end);
  if (wrap_places.size() == last) return;

  struct Opening {
    size_t word;
    double offset;
    bool ends_clause;
  };
  std::vector<Opening> openings;
  double size = 0;
  for (size_t i = range.start; i < range.end; size += static_cast<double>(1 + words[i++].text.size())) {
    if (i == range.start) continue;
    const char32_t before = code_before(words[i - 1].text, words[i - 1].text.size());
    const bool is_between_ideographs =
        text::is_unspaced(before) && text::is_letter(code_at(words[i].text, 0));
    if (words[i].gap == " " || (words[i].gap.empty() && is_between_ideographs))
      openings.push_back({i, size, text::is_clause_mark(before)});
  }
  const double bonus = 0.25 * size / static_cast<double>(last - wrap_places.size() + 1);
  for (size_t next = 0; wrap_places.size() < last;) {
    const size_t offset = wraps[wrap_places.size()].span.start - sentence.start;
    const double ideal = size * static_cast<double>(offset) / static_cast<double>(sentence.size());
    const auto cost = [&](size_t i) {
      return std::abs(openings[i].offset - ideal) - (openings[i].ends_clause ? bonus : 0);
    };
    // Each later wrap should have an opening left.
    size_t best = next;
    for (size_t i = next; i + last - wrap_places.size() <= openings.size(); ++i) {
      if (cost(i) < cost(best)) best = i;
    }
    wrap_places.push_back(best < openings.size() ? openings[best].word : range.end);
    next = best + 1;
  }
}

Span WordList::words_near(Span span) const {
  const auto first_word = [&](auto stretch) {
    return stretch == stretches_.end() ? words.size() - 1 : stretch->first_word;
  };
  const auto is_begun = [&](const Stretch& stretch) { return stretch.span.start < span.end; };
  const size_t start = first_word(first_after(stretches_, span.start));
  return {start,
          std::max(start, first_word(std::partition_point(stretches_.begin(), stretches_.end(), is_begun)))};
}

}  // namespace tolka::api
