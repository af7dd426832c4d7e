#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tolka::api {

// The source's and the target's column, if `row` is the header of a table of translations. `from` and `to`
// may be empty. Throws an Error if the titles contradict them, or leave the choice open.
std::optional<std::pair<size_t, size_t>> pair_columns(const std::vector<std::string>& row,
                                                      const std::string& from, const std::string& to);

}  // namespace tolka::api
