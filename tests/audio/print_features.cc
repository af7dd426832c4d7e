// Usage: print_features BINS
// Writes Whisper's features of the 16 kHz WAV on standard input as floats, window after window.

#include <cstdio>

#include "audio/log_mel.h"
#include "audio/sound_file.h"

int main(int argc, char** argv) {
  using namespace tolka;
  constexpr Index kFrames = 3000;
  if (argc != 2) return 2;
  audio::SoundFile wav = audio::SoundFile::open("-");
  audio::LogMelWindows windows([&](std::vector<float>& samples) { return wav.read(samples); },
                               std::stoi(argv[1]), kFrames);
  for (Index start = 0; windows.frames_with_sound(start) > 0; start += kFrames) {
    const std::vector<float> features = windows.window(start);
    if (std::fwrite(features.data(), sizeof(float), features.size(), stdout) != features.size()) return 1;
  }
}
