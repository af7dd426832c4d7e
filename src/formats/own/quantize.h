// Rounding a matrix for storage. `name` is for messages.
#pragma once

#include "core/stored_tensor.h"

namespace tolka::formats::own {

// With a scale for each row.
StoredTensor as_int8(const std::string& name, const StoredTensor& matrix);
// To Q4_0, Q8_0 or F8. A matrix whose rows are not whole blocks is rounded to int8.
StoredTensor as_blocks(const std::string& name, const StoredTensor& matrix, BlockType type);

}  // namespace tolka::formats::own
