#pragma once

#include "api/loaded_model.h"
#include "audio/sound_file.h"
#include "tolka/transcriber.h"

namespace tolka::api {

// Transcriber::transcribe_file, for a front end that holds models of any kind.
Transcript transcribe(LoadedModel& model, audio::SoundFile& file, const TranscribeOptions& options);

}  // namespace tolka::api
