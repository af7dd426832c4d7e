#pragma once

#include <string>

namespace tolka::compat::marian {

// Lines of NAME=VALUE, under the names of Marian's CMake options, which scripts search for its features.
std::string build_info(bool gives_all);

}  // namespace tolka::compat::marian
