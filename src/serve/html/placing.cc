// Puts a passage's tags around the words of its translation.
//
// From the outside in, each element takes the run of words that attended most to its text, among the words of
// its parent that no sibling has taken. The surest sibling chooses first.

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "serve/html/passage.h"
#include "text/markup.h"
#include "text/spacing.h"

namespace tolka::serve::html {
namespace {

// A word with less than this share of its origins in an element counts against a run.
constexpr float kInside = 0.5F;

using Range = Span;  // Of words.

float share_within(const Word& word, Span span) {
  float sum = 0;
  for (const Word::Origin& origin : word.origins) {
    const size_t start = std::max(origin.span.start, span.start);
    const size_t end = std::min(origin.span.end, span.end);
    if (start < end)
      sum += origin.share * static_cast<float>(end - start) /
             static_cast<float>(origin.span.end - origin.span.start);
  }
  return sum;
}

class Placer {
 public:
  explicit Placer(const Passage& passage) : passage_(passage), ranges_(passage.elements.size()) {}

  // The next stretch of the passage's text, and the words that it becomes.
  void add(Span source, std::vector<Word> words) {
    if (words.empty()) return;
    stretches_.push_back({source, words_.size()});
    for (Word& word : words) {
      for (Word::Origin& origin : word.origins)
        origin.span = {origin.span.start + source.start, origin.span.end + source.start};
      word.gap.insert(0, std::exchange(gap_, ""));
      if (word.text.empty()) {
        gap_ = word.gap;
      } else {
        words_.push_back(std::move(word));
      }
    }
  }

  // A stretch that is not translated.
  void keep(Span source) {
    if (source.start == source.end && !words_.empty() && !text::ends_without_space(words_.back().text) &&
        source.end < passage_.text.size())
      gap_ = " ";
    std::vector<Word> words = words_of(text_of(source));
    size_t end = 0;
    for (Word& word : words) {
      end += word.gap.size() + word.text.size();
      word.origins = {{{end - word.text.size(), end}, 1}};
    }
    add(source, std::move(words));
  }

  std::string html() && {
    ranges_.front() = {0, words_.size()};
    write(0);
    return std::move(html_);
  }

 private:
  struct Stretch {
    Span source;
    size_t first_word;
  };
  struct Run {
    Range range;
    float score;
  };

  std::string_view text_of(Span span) const {
    return std::string_view(passage_.text).substr(span.start, span.end - span.start);
  }

  Span trimmed(Span span) const {
    const std::string_view text = text::trim(text_of(span));
    if (text.empty()) return {span.start, span.start};
    return {offset_of(text), offset_of(text) + text.size()};
  }

  // The words of the stretches that a span touches, as far as they are within `bounds`.
  Range words_near(Span span, Range bounds) const {
    const auto first_word = [&](const auto& is_before) {
      const auto found = std::partition_point(stretches_.begin(), stretches_.end(), is_before);
      return std::clamp(found == stretches_.end() ? words_.size() : found->first_word, bounds.start,
                        bounds.end);
    };
    return {first_word([&](const Stretch& stretch) { return stretch.source.end <= span.start; }),
            first_word([&](const Stretch& stretch) { return stretch.source.start < span.end; })};
  }

  // Empty if every word near is taken. `taken` starts at the first word of `bounds`.
  Run best_run(Span span, Range bounds, const std::vector<bool>& taken) const {
    const Range near = words_near(span, bounds);
    Run best{{near.start, near.start}, -1};
    Run run{{near.start, near.start}, 0};
    for (size_t i = near.start; i < near.end; ++i) {
      if (run.score <= 0) run = {{i, i}, 0};
      if (taken[i - bounds.start]) {
        run.score = 0;
        continue;
      }
      run.range.end = i + 1;
      run.score += share_within(words_[i], span) - kInside;
      if (run.score > best.score) best = run;
    }
    return best;
  }

  size_t offset_of(std::string_view part) const { return part.data() - passage_.text.data(); }

  // The word that comes most from a span. It may be the end of `bounds`.
  size_t word_for(Span span, Range bounds) const {
    const Range near = words_near(span, bounds);
    size_t best = near.start;
    for (size_t i = near.start; i < near.end; ++i) {
      if (share_within(words_[i], span) > share_within(words_[best], span)) best = i;
    }
    return best;
  }

  // For what has no words: at a sentence's edge if it was, else after the translation of the word that it
  // clings to, else before that of the next.
  size_t place_of(const Element& element, Span parent, Range bounds) const {
    constexpr size_t kReach = 64;
    const size_t at = element.span.start;
    const std::string_view before =
        text::trim_right(text_of({std::max(parent.start, at - std::min(at, kReach)), at}));
    const std::string_view after = text::trim_left(text_of({at, std::min(parent.end, at + kReach)}));
    if (before.empty()) return bounds.start;
    if (after.empty()) return bounds.end;
    const Span last{offset_of(before) + (before.rfind(' ') + 1), offset_of(before) + before.size()};
    const Span next{offset_of(after), offset_of(after) + std::min(after.find(' '), after.size())};
    const size_t next_sentence = words_near({next.start, next.start + 1}, bounds).start;
    if (words_near({last.end - 1, last.end}, bounds).end <= next_sentence) return next_sentence;
    return element.follows_space ? word_for(next, bounds) : std::min(word_for(last, bounds) + 1, bounds.end);
  }

  // Returns the children in the order of their places.
  std::vector<size_t> place_children(size_t index) {
    const Element& parent = passage_.elements[index];
    const Range bounds = ranges_[index];
    std::vector<bool> taken(bounds.end - bounds.start);
    std::vector<std::pair<float, size_t>> order;
    for (const size_t child : parent.children) {
      const Span span = trimmed(passage_.elements[child].span);
      order.emplace_back(span.start == span.end ? 2 : -best_run(span, bounds, taken).score, child);
    }
    std::sort(order.begin(), order.end());
    const Span whole = trimmed(parent.span);
    std::vector<size_t> run_starts(taken.size() + 1);  // For each place within a run, that run's start.
    std::iota(run_starts.begin(), run_starts.end(), bounds.start);
    for (const auto& [score, child] : order) {
      const Span span = trimmed(passage_.elements[child].span);
      Range& range = ranges_[child];
      if (span.start < span.end)
        range =
            span.start == whole.start && span.end == whole.end ? bounds : best_run(span, bounds, taken).range;
      if (range.start == range.end)
        range.start = range.end = place_of(passage_.elements[child], parent.span, bounds);
      for (size_t i = range.start; i < range.end; ++i) {
        taken[i - bounds.start] = true;
        run_starts[i - bounds.start] = range.start;
      }
    }
    std::vector<size_t> children = parent.children;
    for (const size_t child : children) {
      if (Range& range = ranges_[child]; range.start == range.end)
        range.start = range.end = run_starts[range.start - bounds.start];
    }
    const auto place = [&](size_t child) { return std::pair(ranges_[child].start, ranges_[child].end); };
    std::stable_sort(children.begin(), children.end(),
                     [&](size_t a, size_t b) { return place(a) < place(b); });
    return children;
  }

  void write_gap() {
    if (next_ < words_.size()) html_ += std::exchange(words_[next_].gap, "");
  }

  void write_words(size_t end) {
    for (; next_ < end; ++next_) {
      write_gap();
      html_ += text::escape_markup(words_[next_].text);
    }
  }

  void write(size_t index) {
    const Element& element = passage_.elements[index];
    const Range range = ranges_[index];
    // What has no words keeps the spaces that it had on either side, and so stays apart from the words.
    const bool is_bare = index > 0 && range.start == range.end;
    if (!is_bare) write_gap();
    if (is_bare && element.follows_space && !html_.empty() && html_.back() != ' ') html_ += ' ';
    html_ += element.open;
    for (const size_t child : place_children(index)) {
      write_words(ranges_[child].start);
      write(child);
    }
    write_words(range.end);
    html_ += element.close;
    if (!is_bare || next_ == words_.size()) return;
    if (element.precedes_space) words_[next_].gap = " ";
    if (element.follows_space && !element.precedes_space) words_[next_].gap.clear();
  }

  const Passage& passage_;
  std::vector<Stretch> stretches_;
  std::vector<Word> words_;
  std::string gap_;            // For the next word.
  std::vector<Range> ranges_;  // By element.
  size_t next_ = 0;            // To write.
  std::string html_;
};

}  // namespace

std::string translated(const Passage& passage, const std::vector<std::string_view>& sentences,
                       const std::function<std::vector<Word>(size_t)>& words_for) {
  if (sentences.empty()) return std::string(passage.source);
  Placer placer(passage);
  size_t done = 0;
  for (size_t i = 0; i < sentences.size(); ++i) {
    const auto start = static_cast<size_t>(sentences[i].data() - passage.text.data());
    placer.keep({done, start});
    done = start + sentences[i].size();
    placer.add({start, done}, words_for(i));
  }
  placer.keep({done, passage.text.size()});
  return std::move(placer).html();
}

}  // namespace tolka::serve::html
