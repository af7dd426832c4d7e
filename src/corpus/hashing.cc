#include "corpus/hashing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace tolka::corpus {
namespace {

// One step of SplitMix64.
uint64_t scramble(uint64_t x) {
  x += 0x9E3779B97F4A7C15;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

}  // namespace

uint64_t mix(uint64_t key, uint64_t index) {
  return scramble(scramble(key) + index);
}

Permutation::Permutation(Index size, uint64_t key) : size_(size) {
  while (size_ >> half_bits_ >> half_bits_ != 0) ++half_bits_;
  for (size_t round = 0; round < round_keys_.size(); ++round) round_keys_[round] = mix(key, round);
}

// A Feistel network permutes a power of four. Applying it until the result is in range permutes the range.
Index Permutation::operator[](Index place) const {
  const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
  uint64_t value = place;
  do {
    uint64_t left = value >> half_bits_;
    uint64_t right = value & mask;
    for (const uint64_t key : round_keys_) left = std::exchange(right, left ^ (scramble(key + right) & mask));
    value = left << half_bits_ | right;
  } while (value >= size_);
  return static_cast<Index>(value);
}

void Fingerprint::add(std::string_view bytes) {
  add(bytes.size());
  for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    state_ = scramble(state_ + word);
  }
}

std::string Fingerprint::text() const {
  return fmt::format("{:016x}", state_);
}

}  // namespace tolka::corpus
