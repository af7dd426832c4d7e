// Translates a transcript by whole sentences, and gives each translation the times of its speech.
#pragma once

#include "api/translation/pipeline.h"

namespace tolka::api {

// Translator::translate_transcript, for a front end that holds models of any kind.
TranslatedTranscript translate_transcript(Translators& translators, Wish wish, const Transcript& transcript,
                                          const TranslateOptions& options);

// Whether no sentence runs on past the segment, so that what came so far can be translated now.
bool ends_sentence(const Segment& segment);

}  // namespace tolka::api
