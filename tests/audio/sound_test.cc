#include <cmath>
#include <random>

#include "api/speech/timed_spans.h"
#include "audio/decoder.h"
#include "audio/log_mel.h"
#include "audio/resample.h"
#include "audio/sound_file.h"
#include "support/scratch.h"
#include "text/memory_stream.h"

namespace tolka::audio {
namespace {

using namespace std::string_literals;
using testing::fails_with;
using Samples = std::vector<float>;

template <typename... T>
std::string bytes_of(T... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof values) + ...);
}

std::string chunk(const std::string& name, const std::string& contents) {
  return name + bytes_of<uint32_t>(contents.size()) + contents + std::string(contents.size() % 2, '\0');
}

std::string format(uint16_t encoding, uint16_t channels, uint16_t bits, uint32_t rate = 8000) {
  const auto frame = static_cast<uint16_t>(channels * bits / 8);
  return bytes_of(encoding, channels, rate, rate * frame, frame, bits);
}

std::string wav(const std::string& format, const std::string& data) {
  return chunk("RIFF", "WAVE" + chunk("JUNK", "odd") + chunk("fmt ", format) + chunk("data", data) +
                           chunk("LIST", "late"));
}

Samples drain(const SampleSource& source) {
  Samples samples;
  while (source(samples)) {
  }
  return samples;
}

Samples read(const std::string& file) {
  SoundFile reader = SoundFile::of_bytes(file, "a.wav");
  return drain([&](Samples& samples) { return reader.read(samples); });
}

SampleSource tone(double hertz, int rate, Index count) {
  return [=, next = Index{0}](Samples& samples) mutable {
    for (const Index end = std::min(next + 777, count); next < end; ++next) {
      samples.push_back(static_cast<float>(std::sin(2 * M_PI * hertz * static_cast<double>(next) / rate)));
    }
    return next < count;
  };
}

TEST(Wav, ReadsEachSampleFormat) {
  const Samples expected{-1, 0.5};
  EXPECT_EQ(read(wav(format(1, 1, 8), "\0\xC0"s)), expected);
  EXPECT_EQ(read(wav(format(1, 1, 16), "\0\x80\0\x40"s)), expected);
  EXPECT_EQ(read(wav(format(1, 1, 24), "\0\0\x80\0\0\x40"s)), expected);
  EXPECT_EQ(read(wav(format(1, 1, 32), bytes_of(INT32_MIN, 1 << 30))), expected);
  EXPECT_EQ(read(wav(format(3, 1, 64), bytes_of(-1.0, 0.5))), expected);
  EXPECT_EQ(read(wav(format(3, 2, 32), bytes_of(-1.0F, -1.0F, 0.25F, 0.75F))), expected);
  const std::string extension =
      bytes_of<uint16_t, uint16_t>(22, 32) + bytes_of(4, 3) + "\0\0\x10\0\x80\0\0\xAA\0\x38\x9B\x71"s;
  EXPECT_EQ(read(wav(format(0xFFFE, 1, 32) + extension, bytes_of(-1.0F, 0.5F))), expected);
  // From G.711's tables.
  EXPECT_EQ(read(wav(format(6, 1, 8), "\xD5\x2A")), (Samples{8 / 32768.0, -32256 / 32768.0}));
  EXPECT_EQ(read(wav(format(7, 1, 8), "\xFE\0"s)), (Samples{8 / 32768.0, -32124 / 32768.0}));
}

TEST(Wav, ReadsToTheEndIfTheLengthIsUnknown) {
  const std::string start = "WAVE" + chunk("fmt ", format(1, 1, 16)) + "data";
  for (const uint32_t size : {0U, 0x7FFFF000U, 0xFFFFFFFFU}) {
    EXPECT_EQ(read("RIFF" + bytes_of(size) + start + bytes_of(size) + "\0\x80\0\x40\1"s), (Samples{-1, 0.5}));
  }
  EXPECT_EQ(read(wav(format(1, 1, 16), "")), Samples{});
  const std::string sizes = chunk("ds64", bytes_of(uint64_t{99}, uint64_t{2}, uint64_t{1}));
  EXPECT_EQ(read("RF64" + bytes_of(-1) + "WAVE" + sizes + start.substr(4) + bytes_of(-1) + "\0\x80\0\x40"s),
            Samples{-1});
}

TEST(Wav, SaysWhatIsWrong) {
  const std::string whole = wav(format(1, 2, 16), std::string(40, 'a'));
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "a.wav: the file is empty"},
      {"ID3", "damaged"},
      {wav(format(1, 0, 16), ""), "damaged"},
      {wav(format(1, 1, 16, 10), ""), "10 samples a second"},
      {wav(format(3, 1, 32), bytes_of(0.0F, NAN)), "sample 2 is nan"},
  };
  for (const auto& c : cases) EXPECT_TRUE(fails_with(c.second, [&] { read(c.first); }));
  for (size_t size = whole.find("data") + 8; size < whole.find("LIST"); ++size) {
    EXPECT_TRUE(fails_with("truncated", [&] { read(whole.substr(0, size)); })) << size;
  }
}

TEST(Wav, SurvivesDamage) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string file = wav(format(1, 2, 24), std::string(60, 'a'));
    file[random() % 56] = static_cast<char>(random() >> random() % 32);
    text::MemoryStream bytes(std::string_view(file).substr(0, round), 5);
    try {
      const std::unique_ptr<Decoder> decoder = Decoder::of_wav_stream(bytes);
      if (!decoder) continue;
      Samples frames(Index{1000} * decoder->channels());
      EXPECT_LE(decoder->read(frames.data(), 1000), static_cast<Index>(file.size()));
    } catch (const Error&) {
      continue;
    }
  }
}

TEST(Wav, ChannelsInOppositePhaseDoNotCancel) {
  EXPECT_EQ(read(wav(format(3, 2, 32), bytes_of(0.5F, -0.5F, -0.25F, 0.25F))), (Samples{0.5, -0.25}));
  EXPECT_EQ(read(wav(format(3, 2, 32), bytes_of(0.0F, -0.5F, 0.0F, 0.25F))), (Samples{-0.25, 0.125}));
}

TEST(Resampling, KeepsSpeechAndDampsWhatWouldAlias) {
  for (const int rate : {8000, 11025, 22050, 44100, 44101, 48000, 192000}) {
    const auto worst_error = [&](double hertz, bool is_kept) {
      const Samples actual = drain(resample(tone(hertz, rate, rate), rate, 16000));
      const Samples expected = drain(tone(is_kept ? hertz : 0, 16000, 16000));
      EXPECT_EQ(actual.size(), expected.size()) << rate;
      float worst = 0;
      for (size_t i = 200; i + 200 < actual.size(); ++i)
        worst = std::max(worst, std::abs(actual[i] - expected[i]));
      return worst;
    };
    constexpr float kMinus85Decibels = 5.6e-5F;
    EXPECT_LT(worst_error(440, true), kMinus85Decibels) << rate;
    EXPECT_LT(worst_error(0.44 * std::min(rate, 16000), true), kMinus85Decibels) << rate;
    EXPECT_LT(rate > 16000 ? worst_error(8010, false) : 0, kMinus85Decibels) << rate;
  }
}

TEST(LogMel, PlacesAToneAndPadsAsWhisperDoes) {
  LogMelWindows windows(tone(1000, 16000, 8000), 80, 100);
  EXPECT_EQ(windows.frames_with_sound(0), 50);
  EXPECT_TRUE(windows.ends_in(0));
  const Samples features = windows.window(20);
  ASSERT_EQ(features.size(), 8000U);
  const auto loudest = std::max_element(features.begin(), features.begin() + 80);
  EXPECT_EQ(loudest - features.begin(), 26);  // 1 kHz is 15 mels, and bin 26 peaks at 15.08.
  EXPECT_NEAR(features[60 * 80], *loudest - 2, 1e-5);
  EXPECT_EQ(features[80 * 80], 0);
}

TEST(LogMel, WindowsAreCutsOfTheWhole) {
  const Samples whole = LogMelWindows(tone(333, 16000, 48000), 128, 300).window(0);
  LogMelWindows windows(tone(333, 16000, 48000), 128, 100);
  for (const Index start : {0, 1, 77, 177, 200}) {
    const Samples features = windows.window(start);
    EXPECT_EQ(windows.ends_in(start), start == 200);
    // The floor moves a little with the loudest frame.
    for (size_t i = 0; i < features.size(); ++i)
      ASSERT_NEAR(features[i], whole[start * 128 + i], 1e-4) << start;
  }
}

TEST(TimedSpans, LeaveAnUnfinishedOneToTheNextWindow) {
  const auto cut = [](const std::vector<int>& tokens) {
    const api::TimedSpans found = api::cut_at_timestamps(tokens, 100, 60);
    std::string text;
    for (const api::TimedSpan& span : found.spans)
      text += fmt::format("{}-{}:{} ", span.start, span.end, span.tokens.size());
    return text + std::to_string(found.next_start);
  };
  EXPECT_EQ(cut({101, 1, 2, 110, 112, 3, 120}), "2-20:2 24-40:1 60");
  EXPECT_EQ(cut({101, 1, 2, 110, 112, 3}), "2-20:2 20");
  EXPECT_EQ(cut({101, 1, 2, 110, 112}), "2-20:2 20");
  EXPECT_EQ(cut({100, 1, 199}), "0-60:1 60");
  EXPECT_EQ(cut({1, 2}), "0-60:2 60");
  EXPECT_EQ(cut({100, 1, 100, 100, 2}), "0-0:1 0-60:1 60");
}

}  // namespace
}  // namespace tolka::audio
