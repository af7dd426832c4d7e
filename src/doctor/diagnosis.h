// The parts of diagnose().
#pragma once

#include "core/process.h"
#include "doctor/report.h"

namespace tolka::doctor {

using Problems = std::vector<Problem>;

void diagnose_driver(const Report& report, Problems& problems);
void diagnose_libraries(const Report& report, const GpuReport& gpu, Problems& problems);
void diagnose_nvccs(const Report& report, Problems& problems);

std::string driver_install_command(const System& system);
// The newest release that can be installed and serves the platform.
int best_release_for(const cuda::Platform& platform);

}  // namespace tolka::doctor
