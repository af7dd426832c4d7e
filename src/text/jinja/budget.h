#pragma once

#include <memory>

#include "text/jinja/template.h"

namespace tolka::text::jinja {

// What is left to the rendering on this thread. All values take their memory through Counted, so no operation
// can forget the limits, and no value may outlive the Budget.
class Budget {
 public:
  explicit Budget(const Limits& limits);
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

  // These throw past the limits.
  static void step(size_t count = 1);
  static void scan(size_t bytes) { step(1 + bytes / 64); }
  static void hold(size_t bytes);

  static void release(size_t bytes);

 private:
  Limits limits_;
  Limits left_;
};

template <typename T>
struct Counted {
  using value_type = T;

  Counted() = default;
  template <typename Other>
  Counted(const Counted<Other>& /*other*/) {}

  T* allocate(size_t count) {
    Budget::hold(count * sizeof(T));
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T* values, size_t count) {
    Budget::release(count * sizeof(T));
    std::allocator<T>().deallocate(values, count);
  }
  bool operator==(const Counted& /*other*/) const { return true; }
  bool operator!=(const Counted& /*other*/) const { return false; }
};

}  // namespace tolka::text::jinja
