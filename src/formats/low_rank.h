#pragma once

#include "core/stored_tensor.h"

namespace tolka::formats {

// matrix + up x down, in the matrix's type, or for a quantised one in float16.
StoredTensor plus_product(const StoredTensor& matrix, const StoredTensor& up, const StoredTensor& down);

}  // namespace tolka::formats
