// From the outside in, each pair takes the run of words that attended most to its text, among the words of
// its parent that no sibling has taken. The surest sibling chooses first.

#include "api/translation/placing.h"

#include <numeric>
#include <utility>

#include "api/translation/characters.h"
#include "api/translation/word_list.h"
#include "text/spacing.h"

namespace tolka::api {
namespace {

// A word with less than this share of its origins in a pair counts against a run.
constexpr float kInside = 0.5F;
// A pair takes its objects along, whatever lies between them.
constexpr float kOwnObject = 1000;

using Range = Span;  // Of words.

class Placer {
 public:
  Placer(const MarkedText& passage, WordList& list)
      : passage_(passage), list_(list), words_(list.words), ranges_(passage.elements.size()) {
    for (size_t i = 0; i < words_.size(); ++i) {
      if (is_object(i)) ranges_[passage.object_at(words_[i].copy.start)] = {i, i + 1};
    }
  }

  Inlines inlines() && {
    ranges_.front() = {0, words_.size() - 1};
    write_contents(0);
    write_gap();
    return std::move(result_);
  }

 private:
  struct Run {
    Range range;
    float score;
  };

  bool is_object(size_t word) const { return !words_[word].copy.empty(); }
  Span trimmed(Span span) const { return span_of(text::trim(span.of(passage_.text)), passage_.text); }

  Range words_near(Span span, Range bounds) const {
    const Range near = list_.words_near(span);
    return {std::clamp(near.start, bounds.start, bounds.end), std::clamp(near.end, bounds.start, bounds.end)};
  }

  // Empty if every word near is taken. `taken` starts at the first word of `bounds`.
  Run best_run(Span span, Range bounds, const std::vector<bool>& taken) const {
    const Range near = words_near(span, bounds);
    Run best{{near.start, near.start}, -1};
    Run run{{near.start, near.start}, 0};
    for (size_t i = near.start; i < near.end; ++i) {
      if (run.score <= 0) run = {{i, i}, 0};
      if (taken[i - bounds.start] || (is_object(i) && !words_[i].copy.overlaps(span))) {
        run.score = 0;
        continue;
      }
      run.range.end = i + 1;
      run.score += is_object(i) ? kOwnObject : share_within(words_[i], span) - kInside;
      if (run.score > best.score) best = run;
    }
    return best;
  }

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
    if (at <= parent.start) return bounds.start;
    if (element.span.end >= parent.end) return bounds.end;
    const Range here = words_near({at, at + 1}, bounds);
    if (here.empty() || words_near({at - 1, at}, bounds).end <= here.start) return here.start;
    const std::string_view text = passage_.text;
    const std::string_view before = text::trim_right(Span{at - std::min(at, kReach), at}.of(text));
    const std::string_view after = text::trim_left(text.substr(element.span.end, kReach));
    if (element.follows_space) return word_for(span_of(after.substr(0, after.find(' ')), text), bounds);
    size_t place = word_for(span_of(before.substr(before.rfind(' ') + 1), text), bounds);
    // Not between a word and its ending.
    const auto is_glued = [&](size_t i) {
      return words_[i].gap.empty() && is_in_spaced_word(code_at(words_[i].text, 0));
    };
    for (place = std::min(place + 1, bounds.end); place < here.end && is_glued(place);) ++place;
    return place;
  }

  // Returns the children in the order of their places.
  std::vector<size_t> place_children(size_t index) {
    const Element& parent = passage_.elements[index];
    if (parent.children.empty()) return {};
    const Range bounds = ranges_[index];
    const Span whole = trimmed(parent.span);
    const auto text_of = [&](size_t child) {
      const Element& element = passage_.elements[child];
      return element.open.kind == Inline::kOpen ? trimmed(element.span) : Span();
    };
    std::vector<bool> taken(bounds.size());
    std::vector<std::pair<float, size_t>> order;
    for (const size_t child : parent.children)
      order.emplace_back(text_of(child).empty() ? 2 : -best_run(text_of(child), bounds, taken).score, child);
    std::sort(order.begin(), order.end());
    std::vector<size_t> run_starts(taken.size() + 1);  // For each place within a run, that run's start.
    std::iota(run_starts.begin(), run_starts.end(), bounds.start);
    for (const auto& [score, child] : order) {
      Range& range = ranges_[child];
      if (const Span span = text_of(child); !span.empty())
        range = span.size() == whole.size() ? bounds : best_run(span, bounds, taken).range;
      if (range.empty() || range.start < bounds.start || range.end > bounds.end)
        range.start = range.end = place_of(passage_.elements[child], whole, bounds);
      for (size_t i = range.start; i < range.end; ++i) {
        taken[i - bounds.start] = true;
        run_starts[i - bounds.start] = range.start;
      }
    }
    std::vector<size_t> children = parent.children;
    for (const size_t child : children) {
      if (Range& range = ranges_[child]; range.empty())
        range.start = range.end = run_starts[range.start - bounds.start];
    }
    const auto place = [&](size_t child) { return std::pair(ranges_[child].start, ranges_[child].end); };
    std::stable_sort(children.begin(), children.end(),
                     [&](size_t a, size_t b) { return place(a) < place(b); });
    if (!has_own_text(parent)) share_out(children, bounds);
    return children;
  }

  bool has_own_text(const Element& parent) const {
    size_t done = parent.span.start;
    for (const size_t child : parent.children) {
      const Span span = passage_.elements[child].span;
      if (!trimmed({std::exchange(done, span.end), span.start}).empty()) return true;
    }
    return !trimmed({done, parent.span.end}).empty();
  }

  // Where all text was in pairs, as when each run has its style, a word outside them would have no style. It
  // joins the longer of its neighbours.
  void share_out(const std::vector<size_t>& children, Range bounds) {
    const auto weight = [&](size_t i) {
      const bool has_words = i < children.size() &&
                             passage_.elements[children[i]].open.kind == Inline::kOpen &&
                             !ranges_[children[i]].empty();
      return has_words ? passage_.elements[children[i]].span.size() : 0;
    };
    for (size_t i = 0; i <= children.size(); ++i) {
      const size_t before = i > 0 ? weight(i - 1) : 0;
      if (before > 0 && before >= weight(i)) {
        ranges_[children[i - 1]].end = i < children.size() ? ranges_[children[i]].start : bounds.end;
      } else if (weight(i) > 0) {
        ranges_[children[i]].start = i > 0 ? ranges_[children[i - 1]].end : bounds.start;
      }
    }
  }

  bool has_wrap() const { return wrap_ < list_.wrap_places.size() && list_.wrap_places[wrap_] <= next_; }

  void write_gap() {
    std::string gap = std::exchange(words_[next_].gap, "");
    is_after_space_ = is_after_space_ || !gap.empty() || has_wrap();
    if (has_wrap()) gap.erase(std::remove(gap.begin(), gap.end(), ' '), gap.end());
    append_text(result_, gap);
    while (has_wrap()) result_.push_back(passage_.wraps[wrap_++].mark);
  }

  // An object here is one that its parent could not take along, and that is written there.
  void write_words(size_t end) {
    for (; next_ < end; ++next_) {
      if (is_object(next_)) {
        std::string& gap = words_[next_ + 1].gap;
        if (!words_[next_].gap.empty() && words_[next_].gap != " ") gap.insert(0, words_[next_].gap);
        continue;
      }
      write_gap();
      append_text(result_, words_[next_].text);
      is_after_space_ = false;
    }
  }

  void write_contents(size_t index) {
    for (const size_t child : place_children(index)) {
      write_words(ranges_[child].start);
      write(child);
    }
    write_words(ranges_[index].end);
  }

  // What has no words keeps the spaces that it had on either side, and so stays apart from the words.
  void write(size_t index) {
    const Element& element = passage_.elements[index];
    const bool is_bare = ranges_[index].empty();
    const bool is_object = element.open.kind == Inline::kObject;
    const bool stands_apart = is_bare && (is_object || (element.follows_space && element.precedes_space));
    const bool had_gap = !words_[next_].gap.empty() || has_wrap();
    // As in a link of an icon, a space and a word.
    const bool holds_gap = !element.children.empty() &&
                           passage_.elements[element.children[0]].span.end == element.span.start &&
                           passage_.elements[element.children[0]].precedes_space;
    if ((!is_bare && !holds_gap) || stands_apart || element.follows_space) write_gap();
    if (stands_apart && !is_after_space_) append_text(result_, " ");
    is_after_space_ = is_after_space_ || stands_apart;
    result_.push_back(element.open);
    if (is_object) {
      next_ = ranges_[index].end;
      is_after_space_ = false;
    } else if (element.open.kind == Inline::kOpen) {
      write_contents(index);
      result_.push_back(element.close);
    }
    const bool word_follows = had_gap || is_in_spaced_word(code_at(words_[next_].text, 0));
    if (stands_apart && word_follows && words_[next_].gap.empty()) words_[next_].gap = " ";
  }

  const MarkedText& passage_;
  const WordList& list_;
  std::vector<Word>& words_;
  std::vector<Range> ranges_;  // By element.
  size_t next_ = 0;            // The word to write.
  size_t wrap_ = 0;            // Likewise.
  bool is_after_space_ = true;
  Inlines result_;
};

Inlines without_marks(std::string_view source, const std::vector<Span>& sentences,
                      const std::vector<std::vector<Word>>& translations) {
  std::string text;
  size_t done = 0;
  for (size_t i = 0; i < sentences.size(); done = sentences[i++].end) {
    text += Span{done, sentences[i].start}.of(source);
    if (i > 0 && sentences[i].start == done && !text::ends_without_space(text)) text += ' ';
    for (const Word& word : translations[i])
      text.append(word.gap).append(word.copy.empty() ? word.text : word.copy.of(source));
  }
  text += source.substr(done);
  return {{Inline::kText, std::move(text)}};
}

}  // namespace

Inlines place_marks(const MarkedText& passage, const std::vector<Span>& sentences,
                    std::vector<std::vector<Word>> translations) {
  if (!passage.has_marks()) return without_marks(passage.text, sentences, translations);
  WordList list(passage, sentences, std::move(translations));
  return Placer(passage, list).inlines();
}

}  // namespace tolka::api
