#include "api/speech/text_pieces.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "documents/subtitles/markup.h"
#include "text/segments.h"
#include "text/spacing.h"

namespace tolka::api {
namespace {

// Slower than anyone speaks. A segment with less text than this for its time ends in a pause.
constexpr Index kMaxMsPerCharacter = 250;

Index width_of(std::string_view plain) {
  const std::string text = documents::subtitles::escape_cue_text(plain, documents::subtitles::Dialect::kSrt);
  Index width = 0;
  for (size_t at = 0; at < text.size();) {
    const auto [code, size] = text::character_at(text, at);
    width += text::is_unspaced(code) ? 2 : 1;
    at += size;
  }
  return width;
}

// Thai, Lao, Tibetan, Burmese and Khmer have no spaces between words, and only the model tells where those
// are.
bool hides_word_ends(char32_t code) {
  return (code >= 0xe00 && code <= 0x109f) || (code >= 0x1780 && code <= 0x17ff);
}

// Whether a line may break between two characters that have no space between them.
bool can_break(char32_t before, char32_t after, bool starts_word) {
  if (!text::is_letter(after) && !text::is_one_of(after, U"「『（【《〈")) return false;
  if (text::is_one_of(before, U"「『（【《〈“‘([\"เแโใไເແໂໃໄ")) return false;
  if (text::is_one_of(after, U"ー々ぁぃぅぇぉっゃゅょァィゥェォッャュョะาำๆະາຳໆ")) return false;
  return text::is_unspaced(before) || text::is_unspaced(after) || (starts_word && hides_word_ends(after));
}

// Gives pieces[first...] the time from `start` to `end`.
void share_time(std::vector<TextPiece>& pieces, size_t first, Index start, Index end) {
  Index total = 0;
  for (size_t i = first; i < pieces.size(); ++i) total += pieces[i].width;
  const Index length = std::min(end - start, std::max(kMaxCueMs, kMaxMsPerCharacter * total));
  Index before = 0;
  for (size_t i = first; i < pieces.size(); ++i) {
    pieces[i].start = start + length * before / std::max<Index>(total, 1);
    before += pieces[i].width;
    pieces[i].end = start + length * before / std::max<Index>(total, 1);
  }
}

class PieceFinder {
 public:
  void add(const TimedWord& word) {
    const Index start = std::max(time_, milliseconds_of(word.start));
    time_ = std::max(start, milliseconds_of(word.end));
    const size_t first = pieces_.size();
    const std::string text = text::repair_utf8(word.text);
    for (size_t at = 0; at < text.size();) {
      const auto [code, size] = text::character_at(text, at);
      if (text::separates_words(code) ||
          (after_space_ && (text::is_space(code) || text::is_zero_width(code)))) {
        after_space_ = true;
      } else {
        if (after_space_ || can_break(last_, code, at == 0)) {
          pieces_.push_back({"", after_space_ && !pieces_.empty()});
          pieces_.back().continues_word = !after_space_ && at > 0;
        }
        pieces_.back().text += text.substr(at, size);
        ++pieces_.back().width;
        after_space_ = false;
        last_ = code;
      }
      at += size;
    }
    share_time(pieces_, first, start, time_);
    if (pieces_.size() == first && !after_space_) pieces_.back().end = time_;  // It has joined the last one.
  }

  std::vector<TextPiece> finish() && {
    std::vector<TextPiece> fitting;
    for (TextPiece& piece : pieces_) {
      piece.width = width_of(piece.text);
      if (piece.width <= kLineWidth) {
        fitting.push_back(std::move(piece));
        continue;
      }
      const size_t first = fitting.size();
      for (const std::string_view part : text::split_to_fit(piece.text, kLineWidth, width_of)) {
        const bool is_first = fitting.size() == first;
        fitting.push_back({std::string(part), is_first && piece.follows_space, width_of(part)});
        fitting.back().continues_word = !is_first || piece.continues_word;
      }
      share_time(fitting, first, piece.start, piece.end);
    }
    return fitting;
  }

 private:
  std::vector<TextPiece> pieces_;  // Their widths are counts of characters so far.
  bool after_space_ = true;
  char32_t last_ = 0;
  Index time_ = 0;
};

}  // namespace

std::vector<TextPiece> pieces_of(const Segment& segment) {
  PieceFinder finder;
  if (segment.words.empty()) finder.add({segment.start, segment.end, segment.text});
  for (const TimedWord& word : segment.words) finder.add(word);
  return std::move(finder).finish();
}

void mark_sentence_ends(std::vector<TextPiece>& pieces) {
  const std::string text = text_of(pieces, 0, pieces.size());
  size_t next = 0;
  size_t offset = 0;
  for (const std::string_view sentence : text::split_sentences(text)) {
    const size_t end = sentence.data() + sentence.size() - text.data();
    for (; next < pieces.size() && offset < end; ++next)
      offset += pieces[next].text.size() + (next > 0 && pieces[next].follows_space ? 1 : 0);
    if (offset == end && next < pieces.size()) pieces[next - 1].ends_sentence = true;
  }
}

std::string text_of(const std::vector<TextPiece>& pieces, size_t begin, size_t end) {
  std::string text;
  for (size_t i = begin; i < end; ++i)
    text.append(i > begin && pieces[i].follows_space ? " " : "").append(pieces[i].text);
  return text;
}

bool needs_space(std::string_view before, std::string_view after) {
  return !before.empty() &&
         !(text::ends_without_space(before) && text::is_unspaced(text::character_at(after, 0).code));
}

Index milliseconds_of(double seconds) {
  constexpr double kMaxSeconds = 1e9;
  return seconds > 0 ? std::llround(1000 * std::min(seconds, kMaxSeconds)) : 0;
}

}  // namespace tolka::api
