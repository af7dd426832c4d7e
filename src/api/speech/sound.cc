#include "api/speech/sound.h"

#include <algorithm>

#include "audio/log_mel.h"
#include "audio/resample.h"
#include "core/ranges.h"

namespace tolka::api {

Sound::Sound(std::shared_ptr<audio::SoundFile> file) : file_(std::move(file)), seconds_(file_->seconds()) {
  source_ = audio::resample([file = file_](std::vector<float>& samples) { return file->read(samples); },
                            file_->sample_rate(), audio::LogMelWindows::kSampleRate);
}

Sound::Sound(const std::vector<float>& samples, int sample_rate) {
  check_range("the sample rate", sample_rate, audio::kMinSampleRate, audio::kMaxSampleRate);
  const Index bad = audio::find_unusable(samples.data(), samples.data() + samples.size()) - samples.data();
  if (bad < static_cast<Index>(samples.size()))
    fail("sample {} is {}, but full scale is 1", bad + 1, samples[bad]);
  auto source = [&samples, sample_rate, next = samples.begin()](std::vector<float>& output) mutable {
    const auto end = next + std::min<Index>(samples.end() - next, sample_rate);
    output.insert(output.end(), next, end);
    next = end;
    return end != samples.end();
  };
  source_ = audio::resample(source, sample_rate, audio::LogMelWindows::kSampleRate);
  seconds_ = static_cast<double>(samples.size()) / sample_rate;
}

bool Sound::read(std::vector<float>& samples) {
  try {
    return source_(samples);
  } catch (const Error& error) {
    error_ = error.what();
    return false;
  }
}

void Sound::interrupt() const {
  if (file_) file_->interrupt();
}

void Sound::describe(Transcript& transcript) const {
  transcript.seconds = file_ ? file_->seconds_read() : seconds_;
  transcript.error = error_;
}

}  // namespace tolka::api
