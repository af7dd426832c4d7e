// The files of a run of `marian`, whose names all start with that of `model`.
#pragma once

#include "compat/marian/log.h"
#include "train/loop.h"

namespace tolka::compat::marian {

// Resumes, or takes pretrained-model, or makes a new model. The vocabularies must be there. A `seed` of 0
// becomes that of the resumed run, or else the clock's.
train::Start find_start(const Settings& settings, Log& log, uint64_t& seed);

// The weights, and beside them a config for marian-decoder.
void write_model(const Settings& settings, const std::string& path, const formats::StoredModel& model,
                 Log& log);
// All that resuming needs.
void write_run(const Settings& settings, const train::Loop& loop, bool is_periodic, Log& log);

}  // namespace tolka::compat::marian
