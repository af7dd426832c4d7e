#pragma once

#include "api/directions.h"
#include "api/loaded_model.h"
#include "api/translation/missing_capitals.h"
#include "core/job_queue.h"

namespace tolka::api {

class LearnedMetric;

// A loaded model, with what translating needs beside it.
struct Engine : LoadedModel {
  Engine(formats::StoredModel model, const LoadOptions& options, std::string name)
      : LoadedModel(std::move(model), options),
        name(std::move(name)),
        directions(stored),
        missing_capitals(*stored.target_tokenizer) {}
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  // Work that is under way uses the members.
  ~Engine() { replicas.stop(); }

  std::string name;  // That it was loaded by.
  Directions directions;
  MissingCapitals missing_capitals;
  // Optional. While the model is busy, they relieve the scheduler's thread of the work after a search.
  JobQueue* helpers = nullptr;
  const LearnedMetric* metric = nullptr;  // Optional: it reranks.
};

}  // namespace tolka::api
