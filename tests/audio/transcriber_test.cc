#include "tolka/transcriber.h"

#include <fmt/format.h>

#include <cmath>
#include <random>

#include "api/speech/words.h"
#include "formats/stored_model.h"
#include "support/scratch.h"

namespace tolka {
namespace {

using testing::fails_with;

// A random Whisper whose window is one second, and which is sure that it hears German.
Transcriber load(int batch_size = 0) {
  LoadOptions options;
  options.batch_size = batch_size;
  options.device = "cpu";
  return Transcriber("tests/audio/samples/whisper", options);
}

std::vector<float> tone(int count, int rate) {
  std::vector<float> samples(count);
  for (int i = 0; i < count; ++i)
    samples[i] = static_cast<float>(std::sin(3000.0 * i / rate) * std::sin(M_PI * i / count));
  return samples;
}

TEST(Transcriber, TakesSamplesOfAnyRateFromMemory) {
  const Transcriber transcriber = load();
  TranscribeOptions options;
  options.from = "German";
  const Transcript transcript = transcriber.transcribe(tone(8000, 16000), 16000, options);
  EXPECT_EQ(transcript.language, "de");
  ASSERT_EQ(transcript.segments.size(), 1U);
  EXPECT_LE(transcript.segments[0].end, 0.5);
  EXPECT_EQ(transcript.seconds, 0.5);
  EXPECT_EQ(transcriber.transcribe(tone(24000, 48000), 48000, options).segments.at(0).text,
            transcript.segments[0].text);
  EXPECT_TRUE(transcriber.transcribe({}, 8000).segments.empty());
  EXPECT_TRUE(fails_with("sample rate is 0", [&] { transcriber.transcribe({0}, 0); }));
  EXPECT_TRUE(fails_with("sample 2 is nan", [&] { transcriber.transcribe({0, NAN}, 8000); }));
}

// Tones of several lengths, with pauses of up to six seconds.
std::vector<float> long_sound() {
  std::mt19937 random(1);
  std::vector<float> samples;
  for (int i = 0; i < 12; ++i) {
    const std::vector<float> part = tone(static_cast<int>(4000 + random() % 20000), 16000);
    samples.insert(samples.end(), part.begin(), part.end());
    samples.resize(samples.size() + random() % 96000);
  }
  return samples;
}

TEST(Transcriber, GivesTheSameWordsInOrderAtAnyBatchSize) {
  TranscribeOptions options;
  options.word_timestamps = true;
  const auto describe = [&](int batch_size) {
    std::string text;
    double time = 0;
    for (const Segment& segment : load(batch_size).transcribe(long_sound(), 16000, options).segments) {
      for (const TimedWord& word : segment.words) {
        EXPECT_LE(time, word.start);
        EXPECT_LE(word.start, word.end);
        time = word.end;
        text += fmt::format("{} {} {} {}\n", word.text, word.start, word.end, word.probability);
      }
    }
    return text;
  };
  EXPECT_NE(describe(1), "");
  EXPECT_EQ(describe(1), describe(5));
}

TEST(Transcriber, StopsWhenAskedAndWorksOnAfterwards) {
  const Transcriber transcriber = load();
  const size_t all = transcriber.transcribe(long_sound(), 16000).segments.size();
  ASSERT_GT(all, 2U);
  TranscribeOptions options;
  int count = 0;
  options.on_segment = [&](const Segment& /*segment*/) { return ++count < 2; };
  EXPECT_EQ(transcriber.transcribe(long_sound(), 16000, options).segments.size(), 2U);
  options.on_segment = [](const Segment& /*segment*/) -> bool { throw Error("the disk is full"); };
  EXPECT_TRUE(fails_with("the disk is full", [&] { transcriber.transcribe(long_sound(), 16000, options); }));
  options.is_cancelled = [] { return true; };
  EXPECT_TRUE(fails_with("cancelled", [&] { transcriber.transcribe(long_sound(), 16000, options); }));
  EXPECT_EQ(transcriber.transcribe(long_sound(), 16000).segments.size(), all);
}

TEST(Words, KeepCharactersWholeAndLeavePausesToPunctuation) {
  const auto tokenizer = formats::read_model("tests/audio/samples/whisper").target_tokenizer;
  // Each token is a byte, and lasts ten frames.
  const auto words_in = [&](const std::string& text) {
    const std::vector<int> ids = tokenizer->encode(text);
    std::vector<api::TimedToken> tokens;
    for (Index i = 0; i < static_cast<Index>(ids.size()); ++i)
      tokens.push_back({ids[i], 10 * i, 10 * i + 10, 1});
    std::string found;
    for (const api::SpokenWord& word : api::words_of({{0, 0, ids}}, tokens, *tokenizer))
      found += fmt::format("{}:{}-{}|", word.text, word.start, word.end);
    return found;
  };
  EXPECT_EQ(words_in(" \"Ja\", für\n"), " \"Ja\",:20-40| für:70-110|");
  EXPECT_EQ(words_in("你好。ok"), "你:0-30|好。:30-60|ok:90-110|");
  EXPECT_EQ(words_in("  "), "");
}

}  // namespace
}  // namespace tolka
