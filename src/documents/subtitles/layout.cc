#include "documents/subtitles/layout.h"

#include <numeric>

#include "text/spacing.h"

namespace tolka::documents::subtitles {
namespace {

void append_run(std::vector<StyledText>& runs, Style style, std::string_view text) {
  if (runs.empty() || runs.back().style != style) runs.push_back({style, ""});
  runs.back().text += text;
}

// Between each wrap and the next.
std::vector<Words> words_by_wrap(const Inlines& translation, Style base,
                                 const std::vector<Style>& pair_styles) {
  std::vector<Words> parts(1);
  std::vector<Style> open{base};
  bool after_space = true;
  for (const Inline& item : translation) {
    if (item.kind == Inline::kOpen) open.push_back(pair_styles[item.id]);
    if (item.kind == Inline::kClose) open.pop_back();
    if (item.kind == Inline::kWrap) {
      parts.emplace_back();
      after_space = true;
    }
    for (size_t at = 0; at < item.text.size();) {
      const auto [code, size] = text::character_at(item.text, at);
      const bool is_visible = !text::is_space(code) && !text::is_zero_width(code);
      const bool is_directional = text::is_one_of(code, U"\u200e\u200f") && item.text.size() > at + size &&
                                  text::is_letter(text::character_at(item.text, at + size).code);
      if (text::separates_words(code) || (after_space && !is_visible && !is_directional)) {
        after_space = true;
      } else {
        if (after_space || (text::is_unspaced(code) && text::is_letter(code))) {
          parts.back().push_back({{}, after_space});
        }
        append_run(parts.back().back().runs, open.back(), item.text.substr(at, size));
        after_space = false;
      }
      at += size;
    }
  }
  return parts;
}

// In proportion to `weights`, and at least one each. With too few words, the last shares are empty.
std::vector<Words> share(const Words& words, const std::vector<size_t>& weights) {
  const size_t total = std::accumulate(weights.begin(), weights.end(), size_t{0});
  const size_t count = std::min(weights.size(), words.size());
  std::vector<Words> shares(weights.size());
  size_t weight = 0;
  for (size_t i = 0, begin = 0; i < count; ++i) {
    weight += weights[i];
    const size_t most = words.size() - (count - 1 - i);
    const size_t end =
        i + 1 == count ? most : std::clamp((words.size() * weight + total / 2) / total, begin + 1, most);
    shares[i].assign(words.begin() + begin, words.begin() + end);
    begin = end;
  }
  return shares;
}

}  // namespace

std::vector<Words> divide(const Inlines& translation, const std::vector<const Slot*>& slots, Style base,
                          const std::vector<Style>& pair_styles) {
  std::vector<Words> parts = words_by_wrap(translation, base, pair_styles);
  if (parts.size() == slots.size() && std::none_of(parts.begin(), parts.end(), std::mem_fn(&Words::empty))) {
    return parts;
  }
  Words words;
  for (const Words& part : parts) words.insert(words.end(), part.begin(), part.end());
  if (words.empty()) return {};

  std::vector<size_t> cue_weights;
  std::vector<std::vector<size_t>> line_weights;
  for (const Slot* slot : slots) {
    if (!slot->is_next_line) {
      cue_weights.push_back(0);
      line_weights.emplace_back();
    }
    cue_weights.back() += slot->characters;
    line_weights.back().push_back(slot->characters);
  }
  std::vector<Words> cues = share(words, cue_weights);
  parts.clear();
  for (size_t i = 0; i < cues.size(); ++i) {
    if (words.size() < cues.size()) cues[i] = {words[i * words.size() / cues.size()]};
    for (Words& line : share(cues[i], line_weights[i])) parts.push_back(std::move(line));
  }
  return parts;
}

std::string spell_words(const Words& words, const Slot& slot, Dialect dialect, const Styles& styles,
                        Style& style) {
  std::string result;
  std::vector<StyledText> runs;
  const auto flush = [&] {
    for (const StyledText& run : runs) {
      result.append(styles.transition(style, run.style)).append(escape_cue_text(run.text, dialect));
      style = run.style;
    }
    runs.clear();
  };
  auto tag = slot.fixed_tags.begin();
  for (size_t i = 0; i < words.size(); ++i) {
    if (i > 0 && words[i].follows_space) {
      append_run(runs, styles.common(words[i - 1].runs.back().style, words[i].runs[0].style), " ");
    }
    for (; i > 0 && tag != slot.fixed_tags.end() && tag->position * words.size() < i + 0.5; ++tag) {
      flush();
      result += tag->text;
    }
    for (const StyledText& run : words[i].runs) append_run(runs, run.style, run.text);
  }
  flush();
  for (; tag != slot.fixed_tags.end(); ++tag) result += tag->text;
  return result;
}

}  // namespace tolka::documents::subtitles
