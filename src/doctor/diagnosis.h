// The parts of diagnose().
#pragma once

#include "doctor/report.h"

namespace tolka::doctor {

using Problems = std::vector<Problem>;

void diagnose_driver(const Report& report, Problems& problems);
void diagnose_libraries(const Report& report, const GpuReport& gpu, Problems& problems);
void diagnose_nvccs(const Report& report, Problems& problems);

// As one word of a shell's command.
std::string quoted(const std::string& text);
std::string driver_install_command(const System& system);
// The newest release that can be installed and serves the platform.
int best_release_for(const cuda::Platform& platform);

}  // namespace tolka::doctor
