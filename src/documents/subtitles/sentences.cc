#include "documents/subtitles/sentences.h"

#include <utility>

#include "core/error.h"
#include "documents/subtitles/phrases.h"
#include "text/segments.h"

namespace tolka::documents::subtitles {
namespace {

// In milliseconds. An ellipsis on both sides bridges a longer pause, and a capital makes a shorter one count.
constexpr Index kPause = 2000;
constexpr Index kPauseWithEllipses = 6000;
constexpr Index kPauseBeforeCapital = 1000;

// In characters. A passage ends with the line that takes it past the first if it has no commas, as in
// automatic captions, or if that line ends a clause; and past the second in any case.
constexpr size_t kLongPassage = 160;
constexpr size_t kMaxPassage = 400;

using Line = std::vector<Token>;

// What only the whole track can tell.
struct Habits {
  std::set<std::string, std::less<>> speakers;
  std::vector<size_t> repeated_lines;  // By cue: how many of its first lines are the last of the cue before.
};

size_t count_repeated(const std::vector<std::string>& before, const std::vector<std::string>& lines) {
  constexpr size_t kMaxRollUpLines = 4;
  size_t count = std::min({before.size(), lines.size(), kMaxRollUpLines});
  while (count > 0 && !std::equal(before.end() - count, before.end(), lines.begin())) --count;
  return count;
}

class SentenceFinder {
 public:
  SentenceFinder(std::string_view text, Dialect dialect) : text_(text), dialect_(dialect), lines_(text) {}

  Script find(const std::vector<Cue>& cues) {
    const Habits habits = study(cues);
    PhraseFinder finder(habits.speakers);
    std::vector<std::vector<size_t>> shown;  // The slots of each line of the cue before.
    for (size_t i = 0; i < cues.size(); ++i) {
      if (i > 0) {
        // Cues that start together are in different places on the screen.
        if (cues[i].start <= cues[i - 1].start) finish_passage();
        pause_ = std::max(pause_, cues[i].start - cues[i - 1].end);
      }
      shown.erase(shown.begin(), shown.end() - habits.repeated_lines[i]);
      add_cue(cues[i], finder, shown);
    }
    finish_passage();
    return std::move(script_);
  }

 private:
  std::vector<Line> tokenize_cue(const Cue& cue) {
    std::vector<Line> lines;
    Style style = kPlain;
    for (const TextRange& line : cue.lines) {
      try {
        lines.push_back(tokenize(text_, line, dialect_, script_.styles, style));
      } catch (const Error& error) {
        fail("line {}: {}", LineCounter(text_).line_at(line.begin), error.what());
      }
    }
    // A tag that was left open ends with its cue, and need not be opened again after a translation.
    if (!lines.empty()) lines.back().back().after = kPlain;
    return lines;
  }

  Habits study(const std::vector<Cue>& cues) {
    Habits habits;
    std::map<std::string, size_t> labels;
    std::vector<std::string> before;
    for (const Cue& cue : cues) {
      std::vector<std::string> lines;
      for (const Line& line : tokenize_cue(cue)) lines.emplace_back(text::trim(plain_text_of(line)));
      if (!lines.empty()) ++labels[std::string(possible_speaker(lines[0]))];
      habits.repeated_lines.push_back(count_repeated(before, lines));
      before = std::move(lines);
    }
    for (const auto& [name, count] : labels) {
      if (!name.empty() && count > 1 && 50 * count > cues.size()) habits.speakers.insert(name);
    }
    // In other tracks, a line that comes twice was said twice.
    const size_t fresh = std::count(habits.repeated_lines.begin(), habits.repeated_lines.end(), 0);
    if (2 * fresh >= cues.size()) habits.repeated_lines.assign(cues.size(), 0);
    return habits;
  }

  // `shown` has the slots of the lines that the cue repeats, and gets those of the rest.
  void add_cue(const Cue& cue, PhraseFinder& finder, std::vector<std::vector<size_t>>& shown) {
    const std::vector<Line> lines = tokenize_cue(cue);
    for (size_t i = 0; i < lines.size(); ++i) {
      if (i < shown.size() && add_repeats(PhraseFinder(finder).split(lines[i], text_), shown[i])) continue;
      shown.resize(std::max(shown.size(), i + 1));
      shown[i].clear();
      for (Phrase& phrase : finder.split(lines[i], text_)) {
        shown[i].push_back(script_.slots.size());
        add_phrase(std::move(phrase));
      }
    }
    finder.end_cue();
  }

  bool add_repeats(const std::vector<Phrase>& phrases, const std::vector<size_t>& originals) {
    if (phrases.size() != originals.size()) return false;
    for (size_t i = 0; i < phrases.size(); ++i) {
      script_.repeats[script_.slots.size()] = originals[i];
      script_.slots.push_back(slot_of(phrases[i]));
    }
    return true;
  }

  void add_phrase(Phrase phrase) {
    if (phrases_.empty() || phrase.starts_passage || !join(phrases_.back(), phrase)) finish_passage();
    for (const Token& token : phrase.tokens) {
      if (token.kind != Token::kCharacter) continue;
      ++characters_;
      has_clauses_ = has_clauses_ || text::is_clause_mark(text::character_at(token.text, 0).code);
    }
    slots_.push_back(script_.slots.size());
    script_.slots.emplace_back();
    phrases_.push_back(std::move(phrase));
    pause_ = 0;
  }

  // Whether the sentence runs on. If so, the ellipses that say so are left out of the phrases.
  bool join(Phrase& last, Phrase& next) const {
    const std::string before = plain_text_of(last.tokens);
    const std::string after = plain_text_of(next.tokens);
    const bool ends_clause = text::is_clause_mark(text::character_before(before, before.size()).code);
    if (characters_ >= (has_clauses_ && !ends_clause ? kMaxPassage : kLongPassage)) return false;

    Phrase open_last = last;
    Phrase open_next = next;
    const bool trails_off = remove_trailing_ellipsis(open_last);
    const bool picks_up = remove_leading_ellipsis(open_next);
    const char32_t first = text::character_at(after, 0).code;
    const bool is_lower_case = text::upper_case(first) != first;
    if (trails_off && picks_up) {
      if (pause_ > kPauseWithEllipses) return false;
    } else {
      static const text::Pattern capital = text::regex_pattern(R"(\A\p{Lu})");
      if (pause_ > (has_match(capital, after) && !ends_clause ? kPauseBeforeCapital : kPause)) return false;
      const std::string both = before + " " + plain_text_of(open_next.tokens);
      const std::vector<std::string_view> sentences = text::split_sentences(both);
      if (std::any_of(sentences.begin(), sentences.end(), [&](std::string_view sentence) {
            return sentence.data() + sentence.size() == both.data() + before.size();
          })) {
        return false;
      }
      if (picks_up && text::is_one_of(text::character_before(before, before.size()).code, U".!?"))
        return false;
    }
    if (picks_up || is_lower_case) last = std::move(open_last);
    next = std::move(open_next);
    return true;
  }

  Slot slot_of(const Phrase& phrase) const {
    const std::vector<Token>& tokens = phrase.tokens;
    Slot slot;
    slot.range = {tokens.front().range.begin, tokens.back().range.end};
    slot.before = tokens.front().before;
    slot.after = tokens.back().after;
    for (const Token& token : tokens) {
      if (token.kind == Token::kCharacter) ++slot.characters;
      if (token.kind != Token::kFixedTag) continue;
      slot.fixed_tags.push_back({std::string(token.range.of(text_)), static_cast<double>(slot.characters)});
    }
    for (Slot::FixedTag& tag : slot.fixed_tags) tag.position /= slot.characters;
    return slot;
  }

  Style base_style() const {
    std::optional<Style> base;
    for (const Phrase& phrase : phrases_) {
      for (const Token& token : phrase.tokens) {
        if (!text::is_blank(token.text))
          base = script_.styles.common(base.value_or(token.before), token.before);
      }
    }
    return base.value_or(kPlain);
  }

  Inlines content_of(Style base) {
    const Styles& styles = script_.styles;
    Inlines content;
    std::vector<size_t> open;
    const auto current = [&] { return open.empty() ? base : script_.pair_styles[open.back()]; };
    const auto close_for = [&](Style style) {
      for (; !open.empty() && styles.common(current(), style) != current(); open.pop_back()) {
        content.push_back({Inline::kClose, "", open.back()});
      }
    };
    for (size_t i = 0; i < phrases_.size(); ++i) {
      bool needs_wrap = i > 0;
      for (const Token& token : phrases_[i].tokens) {
        if (token.kind != Token::kCharacter) continue;
        close_for(token.before);
        if (std::exchange(needs_wrap, false)) content.push_back({Inline::kWrap, "", i});
        if (!text::is_blank(token.text)) {
          for (const Style style : styles.path(current(), token.before)) {
            open.push_back(script_.pair_styles.size());
            script_.pair_styles.push_back(style);
            content.push_back({Inline::kOpen, "", open.back()});
          }
        }
        append_text(content, token.text);
      }
    }
    close_for(base);
    return content;
  }

  void finish_passage() {
    if (phrases_.empty()) return;
    for (size_t i = 0; i < phrases_.size(); ++i) {
      Slot& slot = script_.slots[slots_[i]] = slot_of(phrases_[i]);
      if (i == 0) continue;
      slot.is_next_line =
          text::is_blank(TextRange{script_.slots[slots_[i - 1]].range.end, slot.range.begin}.of(text_));
    }
    const Style base = base_style();
    Passage passage{content_of(base), lines_.line_at(script_.slots[slots_[0]].range.begin)};
    if (has_letters(passage.content)) script_.sentences.push_back({std::move(passage), slots_, base});
    phrases_.clear();
    slots_.clear();
    characters_ = 0;
    has_clauses_ = false;
  }

  std::string_view text_;
  Dialect dialect_;
  LineCounter lines_;
  Script script_;

  // The passage so far.
  std::vector<Phrase> phrases_;
  std::vector<size_t> slots_;
  size_t characters_ = 0;
  bool has_clauses_ = false;
  Index pause_ = 0;  // The longest since its last phrase.
};

}  // namespace

Script find_sentences(std::string_view text, const std::vector<Cue>& cues, Dialect dialect) {
  return SentenceFinder(text, dialect).find(cues);
}

}  // namespace tolka::documents::subtitles
