#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/block_formats.h"
#include "core/files.h"

namespace tolka {

// A tensor as it lies in a weights file. Its reader has checked that every element is inside
// the file. The data need not be aligned.
struct StoredTensor {
  DType dtype = DType::kFloat32;
  std::vector<Index> shape;
  std::vector<Index> strides;  // In elements, one for each dimension.
  const char* data = nullptr;
  std::shared_ptr<const MappedFile> file;  // Keeps `data` alive; null for a tensor in plain memory.
  std::shared_ptr<const void> owner = {};  // Optional: keeps plain memory alive.
  // For int8 alone: what each row's integers are multiplied by, or one factor for all rows.
  std::shared_ptr<const std::vector<float>> scales = {};
  // For kBlocks alone. The first stride is then a row's bytes, and the last is 0.
  const BlockFormat* blocks = nullptr;

  // A tensor that owns its values, which lie row after row.
  static StoredTensor of(std::vector<float> values, std::vector<Index> shape);
  static StoredTensor in_blocks(const BlockFormat& format, std::vector<Index> shape, const char* data,
                                std::shared_ptr<const void> owner = {});

  bool is_quantized() const { return dtype == DType::kInt8 || blocks != nullptr; }
  float scale_of(Index row) const { return (*scales)[scales->size() == 1 ? 0 : row]; }
  // Row `row` of a matrix, or all of a vector (whose only row is 0).
  void read_row(Index row, float* values) const;
  // A whole matrix or vector, row after row.
  std::vector<float> read_all() const;
};

using StoredTensors = std::map<std::string, StoredTensor>;

}  // namespace tolka
