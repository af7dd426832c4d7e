#pragma once

#include <string>
#include <vector>

namespace tolka::cli {

// "; did you mean WORD?" for the one of `words` that `typed` is most like, or empty if it is like none.
// Leading dashes and case do not count.
std::string did_you_mean(const std::string& typed, const std::vector<std::string>& words);

}  // namespace tolka::cli
