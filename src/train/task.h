// What differs between the kinds of data.
#pragma once

#include <map>

#include "corpus/batches.h"
#include "decode/scheduler.h"
#include "train/host.h"
#include "train/recipe.h"

namespace tolka::train {

struct Validation {
  std::map<std::string, double> scores;  // Always with "loss".
  std::string sample;                    // A language model's.
};

struct Task {
  formats::StoredModel model;  // With parameters only if it is to be fine-tuned.
  Recipe recipe;
  Index longest = 0;  // In an example: the most tokens on one side.
  std::string description;
  // What a resumed run must find unchanged, under names for people.
  std::map<std::string, std::string> identity;
  std::function<std::unique_ptr<corpus::Batches>(corpus::Position start)> batches;
  std::string validation_fingerprint;
  Judge judge;  // For pairs.
  decode::BatchLimits validation_limits;
  // Gets a scheduler of the weights to be judged.
  std::function<Validation(decode::Scheduler&)> validate;
};

// Each reads all of the data. `to_tune` is empty for a new model. A translator that `resumes` takes its
// vocabulary from the run's folder.
Task translation_task(formats::StoredModel to_tune, const Options& options, bool resumes, Host& host);
Task language_task(formats::StoredModel to_tune, const Options& options, Host& host);
Task chat_task(formats::StoredModel to_tune, const Options& options, Host& host);
Task speech_task(formats::StoredModel to_tune, const Options& options, Host& host);

// For those four.
corpus::Progress progress_of(Host& host, const char* doing, const char* things);
int max_length_for(const Options& options, const model::Config& config, int usual);
// Of a language model's windows.
std::vector<decode::Request> scorings_of(const std::vector<corpus::Example>& windows);
// Over the targets' tokens.
double mean_loss(decode::Scheduler& scheduler, const std::vector<decode::Request>& requests);

}  // namespace tolka::train
