#include "audio/resample.h"

#include <soxr.h>

#include <memory>
#include <mutex>
#include <utility>

#include "core/error.h"

namespace tolka::audio {
namespace {

void check(soxr_error_t error) {
  if (error != nullptr) fail("cannot resample the sound: {}", error);
}

std::shared_ptr<soxr> make_resampler(int from_rate, int to_rate) {
  static std::mutex mutex;  // soxr_create() sets up global tables.
  const std::lock_guard lock(mutex);
  soxr_error_t error = nullptr;
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, SOXR_ROLLOFF_NONE);
  soxr_t resampler = soxr_create(from_rate, to_rate, 1, &error, nullptr, &quality, nullptr);
  check(error);
  return {resampler, soxr_delete};
}

}  // namespace

SampleSource resample(SampleSource source, int from_rate, int to_rate) {
  if (from_rate == to_rate) return source;
  return [source = std::move(source),
          resampler = make_resampler(from_rate, to_rate)](std::vector<float>& samples) {
    // Null input ends the sound.
    const auto process = [&](const float* input, size_t count) {
      constexpr size_t kRoom = 4096;
      for (size_t made = kRoom; count > 0 || made == kRoom;) {
        const size_t before = samples.size();
        samples.resize(before + kRoom);
        size_t used = 0;
        check(soxr_process(resampler.get(), input, count, &used, &samples[before], kRoom, &made));
        samples.resize(before + made);
        input += used;
        count -= used;
      }
    };
    std::vector<float> input;
    const bool goes_on = source(input);
    if (!input.empty()) process(input.data(), input.size());
    if (!goes_on) process(nullptr, 0);
    return goes_on;
  };
}

}  // namespace tolka::audio
