#include "tolka/transcriber.h"

#include <cmath>

#include "support/scratch.h"

namespace tolka {
namespace {

using testing::fails_with;

// A random Whisper whose window is one second.
Transcriber load() {
  LoadOptions options;
  options.device = "cpu";
  return Transcriber("tests/formats/samples/families/whisper", options);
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
  EXPECT_EQ(transcript.segments[0].end, 0.5);
  EXPECT_EQ(transcriber.transcribe(tone(24000, 48000), 48000, options).segments.at(0).text,
            transcript.segments[0].text);
  EXPECT_TRUE(transcriber.transcribe({}, 8000).segments.empty());
  EXPECT_TRUE(fails_with("sample rate is 0", [&] { transcriber.transcribe({0}, 0); }));
  EXPECT_TRUE(fails_with("sample 2 is nan", [&] { transcriber.transcribe({0, NAN}, 8000); }));
}

}  // namespace
}  // namespace tolka
