#pragma once

#include <string>
#include <vector>

namespace tolka::compat {

int ct2_translator(const std::vector<std::string>& arguments);

}  // namespace tolka::compat
