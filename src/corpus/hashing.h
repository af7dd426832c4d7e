// Checkpoints depend on these results, which are the same on every machine and must never change.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/dtype.h"

namespace tolka::corpus {

// A well-mixed number for each `index` of each `key`.
uint64_t mix(uint64_t key, uint64_t index);

// A shuffled order of [0, size), chosen by `key`, in which any place can be looked up by itself.
class Permutation {
 public:
  Permutation(Index size, uint64_t key);

  Index operator[](Index place) const;

 private:
  uint64_t size_;
  int half_bits_ = 4;
  std::array<uint64_t, 6> round_keys_{};
};

// Tells contents that differ by accident apart. It is no defence against a forger.
class Fingerprint {
 public:
  void add(uint64_t number) { state_ = mix(state_, number); }
  // Where one string ends and the next starts counts too.
  void add(std::string_view bytes);
  uint64_t value() const { return state_; }
  // Sixteen hexadecimal digits.
  std::string text() const;

 private:
  uint64_t state_ = 0;
};

}  // namespace tolka::corpus
