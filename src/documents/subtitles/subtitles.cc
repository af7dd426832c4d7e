#include "documents/readers.h"

#include "documents/subtitles/sentences.h"

namespace tolka::documents {
namespace subtitles {
namespace {

class Subtitles final : public Document {
 public:
  Subtitles(std::string text, Dialect dialect, const std::string& target)
      : text_(std::move(text)), dialect_(dialect) {
    const Track track = parse_track(text_, dialect);
    if (track.language && !target.empty()) header_.push_back({*track.language, target});
    script_ = find_sentences(text_, track.cues, dialect);
    for (Sentence& sentence : script_.sentences) passages.push_back(std::move(sentence.passage));
  }

  std::string write(const std::vector<Inlines>& translations) const override {
    const std::vector<std::optional<Words>> words = words_by_slot(translations);
    std::vector<Replacement> replacements = header_;
    Style style = kPlain;
    for (size_t i = 0; i < words.size(); ++i) {
      if (!words[i]) continue;
      const Slot& slot = script_.slots[i];
      if (!slot.is_next_line) style = slot.before;
      Replacement replacement{slot.range, spell_words(*words[i], slot, dialect_, script_.styles, style)};
      if (words[i]->empty()) replacement.range.begin = script_.slots[i - 1].range.end;
      // A dialogue dash before it must not become an arrow.
      if (replacement.text[0] == '>' && text_[slot.range.begin - 1] == '-') replacement.text.insert(0, " ");
      // An invisible left-to-right mark keeps it from starting a cue.
      if (looks_like_times(replacement.text)) replacement.text.insert(0, "\u200e");

      // Tags run on into the next line only as far as they did.
      Style next = slot.after;
      if (i + 1 < words.size() && script_.slots[i + 1].is_next_line) {
        next = script_.styles.common(style, next);
        if (!words[i + 1]->empty()) next = script_.styles.common(next, words[i + 1]->front().runs[0].style);
      }
      replacement.text += script_.styles.transition(style, next);
      style = next;
      replacements.push_back(std::move(replacement));
    }
    return with_replacements(text_, replacements);
  }

 private:
  // Nothing for a slot that keeps its bytes.
  std::vector<std::optional<Words>> words_by_slot(const std::vector<Inlines>& translations) const {
    std::vector<std::optional<Words>> words(script_.slots.size());
    for (size_t i = 0; i < passages.size(); ++i) {
      if (translations[i] == passages[i].content) continue;
      const Sentence& sentence = script_.sentences[i];
      std::vector<const Slot*> slots;
      slots.reserve(sentence.slots.size());
      for (const size_t slot : sentence.slots) slots.push_back(&script_.slots[slot]);
      std::vector<Words> parts = divide(translations[i], slots, sentence.base, script_.pair_styles);
      for (size_t part = 0; part < parts.size(); ++part) words[sentence.slots[part]] = std::move(parts[part]);
    }
    for (auto [repeat, original] : script_.repeats) {
      while (words[original] && words[original]->empty()) --original;
      words[repeat] = words[original];
    }
    return words;
  }

  std::string text_;
  Dialect dialect_;
  std::vector<Replacement> header_;
  Script script_;
};

}  // namespace
}  // namespace subtitles

std::unique_ptr<Document> read_srt(std::string_view bytes, const ReadOptions& options) {
  return std::make_unique<subtitles::Subtitles>(decoded(bytes, options.encoding), subtitles::Dialect::kSrt,
                                                options.target);
}

std::unique_ptr<Document> read_vtt(std::string_view bytes, const ReadOptions& options) {
  return std::make_unique<subtitles::Subtitles>(decoded(bytes, options.encoding), subtitles::Dialect::kVtt,
                                                options.target);
}

}  // namespace tolka::documents
