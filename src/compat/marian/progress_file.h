#pragma once

#include "train/checkpoint.h"

namespace tolka::compat::marian {

// What MODEL.progress.yml tells of a run, whether Marian or Tolka wrote it. With no file, the run is at its
// start.
train::RunState read_progress(const Path& path);

}  // namespace tolka::compat::marian
