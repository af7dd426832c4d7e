// Numbers and token ids as files hold them: little-endian, like every machine that Tolka runs on.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "core/dtype.h"

namespace tolka::corpus {

template <typename Number>
void pack(Number number, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

// Reads a number and moves past it.
template <typename Number>
Number unpack(const char*& bytes) {
  Number number{};
  std::memcpy(static_cast<void*>(&number), bytes, sizeof number);
  bytes += sizeof number;
  return number;
}

// The bytes that each id takes: 2 or 4.
constexpr int token_width(Index vocabulary_size) {
  return vocabulary_size <= 65536 ? 2 : 4;
}

inline void pack_tokens(const std::vector<int>& tokens, int width, std::string& bytes) {
  size_t at = bytes.size();
  bytes.resize(at + tokens.size() * width);
  for (const int token : tokens) {
    width == 2 ? std::memcpy(&bytes[at], &token, 2) : std::memcpy(&bytes[at], &token, 4);
    at += width;
  }
}

inline std::vector<int> unpack_tokens(const char*& bytes, Index count, int width) {
  std::vector<int> tokens(count);
  for (int& token : tokens) token = width == 2 ? unpack<uint16_t>(bytes) : unpack<int32_t>(bytes);
  return tokens;
}

}  // namespace tolka::corpus
