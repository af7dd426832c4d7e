// What the public classes do with their model, for a front end that holds models of any kind.
#pragma once

#include "api/directions.h"
#include "api/loaded_model.h"
#include "core/job_queue.h"
#include "formats/sound/samples.h"
#include "tolka/embedder.h"
#include "tolka/generator.h"
#include "tolka/transcriber.h"
#include "tolka/translator.h"

namespace tolka::api {

// While the model has work, the `helpers` tokenize the text, if they have threads.
std::future<Translation> translate(LoadedModel& model, const Directions& directions, std::string_view text,
                                   const TranslateOptions& options, JobQueue* helpers = nullptr);

struct Prompt {
  text::Tokens tokens;     // At least one, with all special ones.
  int shared_length = 0;   // As in decode::Request.
  std::optional<int> end;  // A token that ends the text beside the model's own.
};

Prompt prompt_of(const LoadedModel& model, std::string_view text, const std::string& shared = "");
std::future<Continuation> generate(LoadedModel& model, Prompt prompt, const GenerateOptions& options);

std::future<Embedding> embed(LoadedModel& model, std::string_view text,
                             const std::function<bool()>& is_cancelled = {});

// `seconds` is 0 if unknown.
Transcript transcribe(LoadedModel& model, formats::SampleSource source, int sample_rate, double seconds,
                      const TranscribeOptions& options);

}  // namespace tolka::api
