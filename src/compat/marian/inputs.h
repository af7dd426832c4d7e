// The files that Marian's options name for reading, which no output may replace.
#pragma once

#include "compat/marian/settings.h"

namespace tolka::compat::marian {

// Marian's "stdin" becomes "-".
std::string input_path(const std::string& word);
std::vector<std::string> named_inputs(const Settings& settings, const std::string& except);
// Refuses the file that `key` names for writing, if another option names it too or it has been read.
void refuse_if_input(const Settings& settings, const std::string& key);

}  // namespace tolka::compat::marian
