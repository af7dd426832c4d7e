#include <cmath>

#include "audio/decoder.h"
#include "audio/resample.h"
#include "audio/sound_file.h"
#include "audio/speech_windows.h"
#include "fuzz/fuzz.h"
#include "text/memory_stream.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  text::MemoryStream bytes(input, 1 + input.size() % 97);
  // Anything else would start ffmpeg.
  if (!bytes.starts_with("RIFF") || !audio::Decoder::of_wav_stream(bytes)) return;
  audio::SoundFile file = audio::SoundFile::of_bytes(input, "input");
  const auto source = [&](std::vector<float>& samples) { return file.read(samples); };
  constexpr Index kFrames = 22;
  audio::SpeechWindows windows(audio::resample(source, file.sample_rate(), 16000), kFrames,
                               input.size() % 2 == 0);
  for (int count = 0; count < 8; ++count) {
    const std::optional<audio::SpeechWindow> window = windows.next();
    if (!window) return;
    expect(window->size() <= kFrames);
    for (const float feature : audio::log_mel(*window, 80, kFrames)) expect(std::isfinite(feature));
  }
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
