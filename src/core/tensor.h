#pragma once

#include <memory>

#include "core/dtype.h"

namespace tolka {

// Bytes on some device, freed with the last reference.
using Memory = std::shared_ptr<void>;

// A matrix on some device. Copies and slices share the memory. A default tensor stands for "none".
struct Tensor {
  Memory owner;
  void* data = nullptr;
  DType dtype = DType::kFloat32;
  Index rows = 0;
  Index cols = 0;
  Index stride = 0;  // Elements from one row to the next.
  Index id = 0;  // Of a back end's temporary and its slices: it tells that from others at the same address.

  static Tensor over(const Memory& memory, Index rows, Index cols, DType dtype) {
    return {memory, memory.get(), dtype, rows, cols, cols};
  }

  explicit operator bool() const { return data != nullptr; }

  template <typename T = void>
  T* row(Index index) const {
    return static_cast<T*>(static_cast<void*>(static_cast<char*>(data) + index * stride * size_of(dtype)));
  }
  template <typename T>
  T* as() const {
    return static_cast<T*>(data);
  }

  Tensor slice(Index first, Index count) const { return {owner, row(first), dtype, count, cols, stride, id}; }
  Tensor columns(Index first, Index count) const {
    return {owner, as<char>() + first * size_of(dtype), dtype, rows, count, stride, id};
  }
};

}  // namespace tolka
