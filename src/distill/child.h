#pragma once

#include <string>
#include <vector>

namespace tolka::distill {

// Runs this same program with other arguments, and returns its status as waitpid() gives it. The child never
// outlives this process. Ctrl-C and SIGTERM reach it, so that it can save, and then end this process too.
int run_child(std::vector<std::string> arguments);

}  // namespace tolka::distill
