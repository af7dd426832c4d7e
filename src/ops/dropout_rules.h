// Which values dropout keeps. It is a function of a row's key, the place in the model and the column, so it
// does not depend on the batch or the device, and the backward pass needs no stored mask. NVRTC compiles this
// file too.
#pragma once

namespace tolka {
namespace ops {

constexpr unsigned kFirstMixer = 0x7feb352dU;
constexpr unsigned kSecondMixer = 0x846ca68bU;

inline unsigned scramble(unsigned x) {
  x = (x ^ (x >> 16)) * kFirstMixer;
  x = (x ^ (x >> 15)) * kSecondMixer;
  return x ^ (x >> 16);
}

// The column under which a query's probability of a key is dropped.
inline int attention_column(int head, int key) {
  return static_cast<int>((static_cast<unsigned>(head) << 16) + key);
}

struct DropoutRule {
  const unsigned* keys;  // One for each row. Null if nothing is dropped.
  unsigned site;
  int threshold;  // A value is kept if its 31 random bits reach this.
  float factor;   // Multiplies those that are kept.

  unsigned stream(long long row) const { return scramble(keys[row] + site * 0x9e3779b9U); }
  float factor_at(unsigned stream, int column) const {
    return static_cast<int>(scramble(stream + column) >> 1) >= threshold ? factor : 0;
  }
};

}  // namespace ops
}  // namespace tolka
