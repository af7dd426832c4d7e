#pragma once

#include <vector>

#include "core/tensor.h"

namespace tolka::ops {

// A back end's memory, and the copies to and from it.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  // Zeroed memory that outlives steps.
  virtual Memory allocate(Index bytes) = 0;
  // The same, for results: the host may read it directly, after wait_event().
  virtual Memory allocate_visible(Index bytes) = 0;
  // The same as allocate(), but only the first bytes that were committed may be touched, and only they take
  // memory. The host's pages do that by themselves. commit() returns false if the device is full.
  virtual Memory reserve(Index bytes) { return allocate(bytes); }
  virtual bool commit(const Memory& /*memory*/, Index /*bytes*/) { return true; }
  // Memory for values between ops. None may be held across a call of run_graph().
  virtual Memory lease(Index bytes) = 0;
  // The same, for a back end that gains by knowing the shape.
  virtual Memory lease_rows(Index rows, Index row_bytes) { return lease(rows * row_bytes); }
  virtual Index available_bytes() = 0;
  // `source` may be reused as soon as this returns.
  virtual void upload(void* target, const void* source, Index bytes) = 0;
  // Waits for all earlier work.
  virtual void download(void* target, const void* source, Index bytes) = 0;
  virtual void clear(void* target, Index bytes) = 0;

  Tensor zeros(Index rows, Index cols, DType type) {
    return Tensor::over(allocate(rows * cols * size_of(type)), rows, cols, type);
  }
  Tensor temporary(Index rows, Index cols, DType type) {
    Tensor tensor = Tensor::over(lease_rows(rows, cols * size_of(type)), rows, cols, type);
    tensor.id = ++last_id_;
    return tensor;
  }

  // Copies of host values on the device: one that lasts, and a temporary one. T is float, or is made of ints.
  template <typename T>
  Tensor constant(const std::vector<T>& values) {
    return filled(allocate(values.size() * sizeof(T)), values);
  }
  template <typename T>
  Tensor staged(const std::vector<T>& values) {
    return filled(lease(values.size() * sizeof(T)), values);
  }
  // Of a float32 tensor whose rows touch. Waits for all earlier work.
  std::vector<float> floats_of(const Tensor& tensor) {
    std::vector<float> values(tensor.rows * tensor.cols);
    download(values.data(), tensor.data, static_cast<Index>(values.size() * sizeof(float)));
    return values;
  }

 private:
  template <typename T>
  Tensor filled(const Memory& memory, const std::vector<T>& values) {
    upload(memory.get(), values.data(), values.size() * sizeof(T));
    return Tensor::over(memory, values.size(), sizeof(T) / 4,
                        std::is_same_v<T, float> ? DType::kFloat32 : DType::kInt32);
  }

  Index last_id_ = 0;
};

}  // namespace tolka::ops
