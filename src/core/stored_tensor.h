#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "core/files.h"

namespace tolka {

// A floating-point tensor as it lies in a weights file. Its reader has checked that every element is inside
// the file. The data need not be aligned.
struct StoredTensor {
  DType dtype = DType::kFloat32;
  std::vector<Index> shape;
  std::vector<Index> strides;  // In elements, one for each dimension.
  const char* data = nullptr;
  std::shared_ptr<const MappedFile> file;  // Keeps `data` alive; null for a tensor in plain memory.

  // Row `row` of a matrix, or all of a vector (whose only row is 0).
  void read_row(Index row, float* values) const;
  // A whole matrix or vector, row after row.
  std::vector<float> read_all() const;
};

using StoredTensors = std::map<std::string, StoredTensor>;

}  // namespace tolka
