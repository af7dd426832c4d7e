#include "api/speech/window_transcript.h"

#include <algorithm>

#include "api/speech/word_placing.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

using Language = WindowDecoder::Language;
using Words = std::vector<SpokenWord>;

// How deep the parts of a window that are decoded again may nest.
constexpr int kMaxDepth = 6;
constexpr Index kMostStrayWords = 6;
constexpr double kUnlikelyWord = 0.2;
constexpr Index kWorthReporting = 100;  // Active frames.

bool ends_phrase(const SpokenWord& word) {
  const char32_t last = text::character_before(word.text, word.text.size()).code;
  return !text::is_letter(last) && !text::is_digit(last) && !text::is_mark(last);
}

class WindowTranscript {
 public:
  WindowTranscript(const SpeechTask& task, const audio::SpeechWindow& window, bool timestamps, int depth,
                   bool is_retry)
      : task_(task),
        window_(window),
        activity_(window),
        timestamps_(timestamps),
        depth_(depth),
        is_retry_(is_retry),
        decoder_(task, audio::log_mel(window, task.model.stored.config.mel_bins, task.window_frames()),
                 frames(), timestamps) {}

  Transcript run(Language earlier, const std::function<void(Language)>& on_language) && {
    if (const std::vector<FrameRange> parts = parts_by_language(); parts.size() > 1) {
      later_language_ = earlier;
      for (const FrameRange part : parts) later_language_ = add_part(part, /*is_retry=*/false);
      on_language(later_language_);
      return std::move(transcript_);
    }
    answer_ = decoder_.decode(earlier, [&](Language language) { on_language(later_language_ = language); });
    transcript_.reached_limit = answer_.reached_limit;
    const Words words = without_strays(find_words());
    auto word = words.begin();
    for (const FrameRange gap : gaps_in(words)) {
      const auto after =
          std::find_if(word, words.end(), [&](const SpokenWord& w) { return w.start >= gap.end; });
      add_segments(word, after);
      word = after;
      fill(gap, !words.empty());
    }
    add_segments(word, words.end());
    return std::move(transcript_);
  }

 private:
  Index frames() const { return static_cast<Index>(window_.size()); }
  TimeRange times_of(FrameRange range) const {
    return {seconds_of(window_[range.start].position), seconds_of(window_[range.end - 1].position + 1)};
  }

  // Whisper writes a window in one language, and translates or skips what is in another.
  std::vector<FrameRange> parts_by_language() {
    if (depth_ > 0 || !task_.prompts.is_multilingual() || task_.prompts.given_language()) return {};
    const std::vector<FrameRange> turns = activity_.turns();
    if (turns.size() == 1) return {};
    std::vector<FrameRange> parts{turns.front()};
    Language current;
    const std::vector<Language> languages = decoder_.languages_in(turns);
    for (size_t i = 0; i < turns.size(); ++i) {
      const Language language = languages[i];
      if (language && current && language != current) parts.push_back(turns[i]);
      parts.back().end = turns[i].end;
      if (language) current = language;
    }
    return parts;
  }

  Words find_words() {
    const TimedSpans found = cut_at_timestamps(answer_.tokens, task_.prompts.first_timestamp(), frames());
    written_until_ = found.spans.empty() ? 0 : found.spans.back().end;
    is_cut_short_ = found.next_start < frames();
    Words words = words_of(found.spans, decoder_.align(tokens_of(found.spans), answer_.language),
                           *task_.model.stored.target_tokenizer);
    if (is_cut_short_ && !words.empty() && words.back().start < written_until_)
      words.back().end = std::min(words.back().end, written_until_);
    for (size_t i = 0; i < words.size(); ++i) {
      activity_.fit(words[i], words[i].starts_span || ends_phrase(words[i - 1]));
      if (i == 0) continue;
      words[i].start = std::max(words[i].start, words[i - 1].start);
      words[i].end = std::max(words[i].end, words[i].start + 1);
      words[i - 1].end = std::min(words[i - 1].end, words[i].start);
    }
    return words;
  }

  std::vector<FrameRange> gaps_in(const Words& words) const {
    if (!task_.prompts.translates() || words.empty()) return activity_.without_words(words, is_cut_short_);
    // A translation does not follow the sound word by word.
    SpokenWord all;
    all.end = std::max(written_until_, words.back().end);
    return activity_.without_words({all}, is_cut_short_);
  }

  // A few unlikely words amid sound that has no others may be invented, as for the music between two talks.
  // Without them that sound is one gap, which is decoded and checked by itself.
  Words without_strays(const Words& words) const {
    std::vector<FrameRange> gaps = gaps_in(words);
    if (gaps.empty() || depth_ == kMaxDepth) return words;
    gaps.push_back({frames(), frames()});
    Words kept;
    auto first = words.begin();
    for (const FrameRange gap : gaps) {
      const auto end =
          std::find_if(first, words.end(), [&](const SpokenWord& word) { return word.start >= gap.end; });
      const auto is_unlikely = [](const SpokenWord& word) { return word.probability < kUnlikelyWord; };
      if (end - first > kMostStrayWords || std::none_of(first, end, is_unlikely))
        kept.insert(kept.end(), first, end);
      first = end;
    }
    return kept.empty() ? words : kept;
  }

  void add_segments(Words::const_iterator first, Words::const_iterator end) {
    while (first != end) {
      const auto last = std::adjacent_find(first, end, [&](const SpokenWord& a, const SpokenWord& b) {
        return b.starts_span || activity_.are_apart(a.start, b.start);
      });
      const auto next = last == end ? end : last + 1;
      add_segment(first, next);
      first = next;
    }
  }

  void add_segment(Words::const_iterator first, Words::const_iterator end) {
    std::vector<int> tokens;
    std::vector<TimedWord> words;
    for (; first != end; ++first) {
      tokens.insert(tokens.end(), first->tokens.begin(), first->tokens.end());
      const double start = seconds_of(window_[first->start].position);
      words.push_back({start, first->end > first->start ? times_of({first->start, first->end}).end : start,
                       first->text, first->probability});
    }
    Segment& segment = transcript_.segments.emplace_back(decoder_.segment_of(answer_, std::move(tokens)));
    if (transcript_.language.empty()) transcript_.language = task_.prompts.code_of(answer_.language);
    set_words(std::move(words), segment);
    if (!task_.word_timestamps) segment.words.clear();
  }

  void fill(FrameRange gap, bool is_part) {
    if (!is_part || depth_ == kMaxDepth) {
      // The model has now twice found nothing in it, and so short a sound is then the end of a word or a
      // breath.
      if (is_retry_ && activity_.active_frames(gap) < kWorthReporting) return;
      Transcript nothing;
      nothing.missed = {times_of(activity_.trimmed(gap))};
      return append(std::move(nothing), transcript_);
    }
    add_part(gap, /*is_retry=*/true);
  }

  // Gives the language after it.
  Language add_part(FrameRange range, bool is_retry) {
    const audio::SpeechWindow part(window_.begin() + range.start, window_.begin() + range.end);
    Language after;
    const auto on_language = [&](Language language) { after = language; };
    append(WindowTranscript(task_, part, timestamps_, depth_ + 1, is_retry).run(later_language_, on_language),
           transcript_);
    return after;
  }

  const SpeechTask& task_;
  const audio::SpeechWindow& window_;
  WindowActivity activity_;
  bool timestamps_;
  int depth_;
  bool is_retry_;
  WindowDecoder decoder_;
  WindowDecoder::Answer answer_;
  Language later_language_;
  Index written_until_ = 0;  // By the model's own timestamps.
  bool is_cut_short_ = false;
  Transcript transcript_;
};

}  // namespace

Transcript transcribe_window(const SpeechTask& task, const audio::SpeechWindow& window, bool timestamps,
                             const std::function<Language()>& earlier,
                             const std::function<void(Language)>& on_language) {
  WindowTranscript transcript(task, window, timestamps, 0, /*is_retry=*/false);
  return std::move(transcript).run(earlier(), on_language);
}

void append(Transcript part, Transcript& whole) {
  whole.reached_limit = whole.reached_limit || part.reached_limit;
  if (whole.language.empty()) whole.language = part.language;
  std::move(part.segments.begin(), part.segments.end(), std::back_inserter(whole.segments));
  for (const TimeRange& range : part.missed) {
    if (!whole.missed.empty() && whole.missed.back().end == range.start) {
      whole.missed.back().end = range.end;
    } else {
      whole.missed.push_back(range);
    }
  }
}

}  // namespace tolka::api
