// A tuned model must meet its pairs in the form in which `tolka translate` will give it texts.
#pragma once

#include "api/directions.h"
#include "corpus/chats.h"
#include "corpus/clips.h"
#include "corpus/tokenized_pairs.h"
#include "train/options.h"

namespace tolka::cli {

corpus::PairFormat framed_format(const formats::StoredModel& model, const api::Direction& direction);
// For a language model, which must outlive the result.
corpus::PairFormat prompted_format(const formats::StoredModel& model, const api::Direction& direction,
                                   const train::Options& options);
corpus::ChatFormat chat_format(const formats::StoredModel& model, const train::Options& options);
corpus::SpeechFormat speech_format(const formats::StoredModel& model, const train::Options& options);

}  // namespace tolka::cli
