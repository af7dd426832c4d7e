#pragma once

#include "audio/samples.h"

namespace tolka::audio {

// The same sound at another rate, with no delay. It keeps what lies below 0.44 of the lower rate, and damps
// what lies above half of it by 85 dB.
SampleSource resample(SampleSource source, int from_rate, int to_rate);

}  // namespace tolka::audio
