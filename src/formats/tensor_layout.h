#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/stored_tensor.h"

namespace tolka::formats {

// A type of element under the names that files give it. A name is empty where the format has none.
struct ElementType {
  std::string_view safetensors_name;
  std::string_view torch_dtype;
  std::string_view torch_storage;
  Index size;
  std::optional<DType> dtype;  // Set for the types that Tolka loads.
};

// The type whose field `naming` equals `name`, or null.
const ElementType* find_element_type(std::string_view ElementType::*naming, std::string_view name);

// What a file claims about a tensor. Nothing in it has been checked.
struct TensorLayout {
  std::string_view name;
  const ElementType* type = nullptr;
  std::vector<Index> shape;
  std::vector<Index> strides;  // In elements. Empty for a dense row-major tensor.
  Index offset = 0;            // In elements.
  std::string_view storage;
};

// The product of the dimensions. Throws if the shape is negative or beyond the limits.
Index count_elements(const TensorLayout& layout);

// Checks that every element lies in the storage, then adds the tensor if Tolka loads its type.
void add_tensor(const TensorLayout& layout, StoredTensors& tensors);

}  // namespace tolka::formats
