// Usage: print_features BINS
// Writes Whisper's features of the 16 kHz WAV on standard input as floats, window after window.

#include <cstdio>

#include "formats/sound/log_mel.h"
#include "formats/sound/wav.h"
#include "text/input_file.h"

int main(int argc, char** argv) {
  using namespace tolka;
  constexpr Index kFrames = 3000;
  if (argc != 2) return 2;
  text::InputFile file("-");
  formats::WavReader wav(file);
  formats::LogMelWindows windows([&](std::vector<float>& samples) { return wav.read(samples); },
                                 std::stoi(argv[1]), kFrames);
  for (Index start = 0; windows.frames_with_sound(start) > 0; start += kFrames) {
    const std::vector<float> features = windows.window(start);
    if (std::fwrite(features.data(), sizeof(float), features.size(), stdout) != features.size()) return 1;
  }
}
