#include <cmath>

#include "audio/decoder.h"
#include "audio/resample.h"
#include "audio/sound_file.h"
#include "audio/speech_stretches.h"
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
  audio::SpeechStretches speech(audio::resample(source, file.sample_rate(), 16000));
  if (!speech.next()) return;
  audio::LogMelWindows windows([&](std::vector<float>& samples) { return speech.read(samples); }, 80, 4);
  for (Index start = 0; start < 20 && windows.frames_with_sound(start) > 0; start += 3) {
    for (const float feature : windows.window(start)) expect(std::isfinite(feature));
  }
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
