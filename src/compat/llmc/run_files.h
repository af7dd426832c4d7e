// The checkpoints in the folder of -o. One is complete once its DONE file is there.
#pragma once

#include "compat/llmc/flags.h"
#include "train/loop.h"

namespace tolka::compat::llmc {

// The last complete checkpoint if there is one to resume, else the model of -e.
train::Start find_start(const Flags& flags);

// Also removes the one that is no longer to be kept.
void write_checkpoint(const Flags& flags, const train::Loop& loop);

}  // namespace tolka::compat::llmc
