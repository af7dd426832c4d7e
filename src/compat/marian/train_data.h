// The corpus that `marian` trains on, and its vocabularies.
#pragma once

#include "compat/marian/log.h"
#include "corpus/pair_encoder.h"
#include "formats/stored_model.h"
#include "train/plan.h"

namespace tolka::compat::marian {

// Of train-sets, with its links and weights.
corpus::ParallelFiles training_files(const Settings& settings);
// Of valid-sets, if it names any.
std::optional<corpus::ParallelFiles> validation_files(const Settings& settings);

// Makes those that are missing from the corpus. If `vocabs` names none, it is set as in Marian.
void provide_vocabularies(Settings& settings, Log& log);

// The sides and the format of the model's examples, and nothing more.
corpus::PairEncoder::Options plain_encoding(const formats::StoredModel& model, int max_length);

// Sets the plan's batches, and returns what encodes them. `free_bytes` are the device's.
std::shared_ptr<const corpus::PairEncoder> plan_batches(const Settings& settings,
                                                        const formats::StoredModel& model, Index free_bytes,
                                                        int ranks, Log& log, train::TrainingPlan& plan);

}  // namespace tolka::compat::marian
