#include <cmath>

#include "formats/sound/log_mel.h"
#include "formats/sound/resample.h"
#include "formats/sound/wav.h"
#include "fuzz/fuzz.h"
#include "text/memory_stream.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  text::MemoryStream bytes(input, 1 + input.size() % 97);
  formats::WavReader wav(bytes);
  const auto source = [&](std::vector<float>& samples) { return wav.read(samples); };
  formats::LogMelWindows windows(formats::resample(source, wav.sample_rate(), 16000), 80, 4);
  for (Index start = 0; start < 20 && windows.frames_with_sound(start) > 0; start += 3) {
    for (const float feature : windows.window(start)) expect(std::isfinite(feature));
  }
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
