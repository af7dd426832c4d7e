#pragma once

#include "api/speech/window_decoder.h"
#include "audio/speech_windows.h"

namespace tolka::api {

// The segments, `missed` and `reached_limit` of one window, with times from the start of the sound. Speech
// that the model skips is given to it again, by itself. The last two are as for WindowDecoder::decode();
// `earlier` may wait, and is called once the window is encoded.
Transcript transcribe_window(const SpeechTask& task, const audio::SpeechWindow& window, bool timestamps,
                             const std::function<WindowDecoder::Language()>& earlier,
                             const std::function<void(WindowDecoder::Language)>& on_language);

// Puts a later part at the end of `whole`.
void append(Transcript part, Transcript& whole);

}  // namespace tolka::api
