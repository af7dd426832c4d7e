#pragma once

#include "api/speech/sound.h"
#include "api/speech/window_decoder.h"

namespace tolka::api {

// Whisper's plain pass, as in transformers. Each window starts where the last whole segment of the one before
// it ended, and the first answer counts.
Transcript transcribe_raw(const SpeechTask& task, Sound& sound, const TranscribeOptions& options);

}  // namespace tolka::api
