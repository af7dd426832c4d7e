// Plain values as bytes, between ranks. All ranks run the same build, so types lie as they do in memory.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/error.h"
#include "parallel/ranks.h"

namespace tolka::parallel {

class Message {
 public:
  explicit Message(std::string_view bytes = {}) : bytes_(bytes.begin(), bytes.end()) {}

  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

  template <typename T>
  Message& put(const T& value) {
    return put(&value, 1);
  }
  template <typename T>
  Message& put(const std::vector<T>& values) {
    return put(values.size()).put(values.data(), values.size());
  }

  template <typename T>
  T take() {
    T value{};
    std::memcpy(static_cast<void*>(&value), next<T>(1), sizeof value);
    return value;
  }
  template <typename T>
  std::vector<T> take_all() {
    const auto count = take<size_t>();
    const char* first = next<T>(count);
    std::vector<T> values(count);
    std::copy_n(first, count * sizeof(T), reinterpret_cast<char*>(values.data()));
    return values;
  }

 private:
  template <typename T>
  Message& put(const T* values, size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    const size_t start = bytes_.size();
    bytes_.resize(start + count * sizeof(T));
    std::copy_n(reinterpret_cast<const char*>(values), count * sizeof(T), bytes_.data() + start);
    return *this;
  }

  template <typename T>
  const char* next(size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (count > (bytes_.size() - taken_) / sizeof(T))
      fail("a message of another rank is cut short; all ranks must run the same build of Tolka");
    taken_ += count * sizeof(T);
    return bytes_.data() + taken_ - count * sizeof(T);
  }

  std::vector<char> bytes_;
  size_t taken_ = 0;
};

// Rank 0 gets every rank's value, in order. The others get only their own.
template <typename T>
std::vector<T> collect(Ranks& ranks, const T& own) {
  std::vector<T> all{own};
  if (ranks.rank() > 0) ranks.send(0, Message().put(own).bytes());
  for (int other = 1; ranks.rank() == 0 && other < ranks.size(); ++other)
    all.push_back(Message(ranks.receive(other)).take<T>());
  return all;
}

// Every rank gets rank 0's message.
inline Message broadcast(Ranks& ranks, const Message& message) {
  if (ranks.rank() > 0) return Message(ranks.receive(0));
  for (int other = 1; other < ranks.size(); ++other) ranks.send(other, message.bytes());
  return message;
}

// Every rank gets every rank's value.
template <typename T>
std::vector<T> exchange(Ranks& ranks, const T& own) {
  return broadcast(ranks, Message().put(collect(ranks, own))).template take_all<T>();
}

}  // namespace tolka::parallel
