#include "api/speech/raw_transcription.h"

#include <utility>

#include "text/unicode.h"

namespace tolka::api {
namespace {

// `offset` is the window's first frame.
std::vector<Segment> segments_of(const SpeechTask& task, WindowDecoder& decoder,
                                 const WindowDecoder::Answer& answer, const std::vector<TimedSpan>& spans,
                                 Index offset) {
  const std::vector<TimedToken> timed =
      task.word_timestamps ? decoder.align(tokens_of(spans), answer.language) : std::vector<TimedToken>();
  auto token = timed.begin();
  std::vector<Segment> segments;
  for (const TimedSpan& span : spans) {
    Segment segment = decoder.segment_of(answer, span.tokens);
    segment.start = seconds_of(offset + span.start);
    segment.end = seconds_of(offset + span.end);
    if (task.word_timestamps) {
      const auto first = std::exchange(token, token + segment.token_count);
      std::vector<TimedWord> words;
      for (const SpokenWord& word : words_of({span}, {first, token}, *task.model.stored.target_tokenizer))
        words.push_back(
            {seconds_of(offset + word.start), seconds_of(offset + word.end), word.text, word.probability});
      if (!words.empty()) set_words(std::move(words), segment);
    }
    if (!text::is_blank(segment.text)) segments.push_back(std::move(segment));
  }
  return segments;
}

}  // namespace

Transcript transcribe_raw(const SpeechTask& task, Sound& sound, const TranscribeOptions& options) {
  audio::LogMelWindows windows([&](std::vector<float>& samples) { return sound.read(samples); },
                               task.model.stored.config.mel_bins, task.window_frames());
  Transcript transcript;
  WindowDecoder::Language language = task.prompts.given_language();
  bool is_wanted = true;
  for (Index start = 0, frames = 0; is_wanted && (frames = windows.frames_with_sound(start)) > 0;) {
    WindowDecoder decoder(task, windows.window(start), frames, task.timestamps || !windows.ends_in(0));
    if (!language) language = decoder.language();
    const WindowDecoder::Answer answer = decoder.search(language);
    transcript.reached_limit = transcript.reached_limit || answer.reached_limit;
    const TimedSpans found = cut_at_timestamps(answer.tokens, task.prompts.first_timestamp(), frames);
    for (Segment& segment : segments_of(task, decoder, answer, found.spans, start)) {
      transcript.segments.push_back(std::move(segment));
      is_wanted = !options.on_segment || options.on_segment(transcript.segments.back());
      if (!is_wanted) break;
    }
    start += found.next_start;
    if (options.on_progress) options.on_progress(seconds_of(start), sound.seconds());
  }
  transcript.language = task.prompts.code_of(language);
  sound.describe(transcript);
  return transcript;
}

}  // namespace tolka::api
