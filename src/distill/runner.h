#pragma once

#include "core/files.h"
#include "distill/plan.h"
#include "hub/progress.h"

namespace tolka::distill {

// Runs each stage that is not finished, one after the other and in a process of its own, and then puts the
// student and the report into `folder`. A stage is finished if it once ended well with the same signature:
// that of its settings and of its inputs' contents.
void run_stages(const std::vector<Stage>& stages, const Path& folder,
                const std::function<void(const std::string&)>& note, const hub::Progress& download);

}  // namespace tolka::distill
