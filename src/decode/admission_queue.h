#pragma once

#include <map>

#include "decode/request.h"

namespace tolka::decode {

// Orders the sources that wait for a large batch so that their searches end in about the order of their
// arrival. A longer source takes more steps, so it starts earlier. Otherwise a file would end with many
// steps in which a few long sentences run alone.
class AdmissionQueue {
 public:
  // A request overtakes fewer than this many batches of others, so none waits for ever.
  static constexpr Index kMostLead = 8;

  explicit AdmissionQueue(Index batch_size) : batch_size_(batch_size) {}

  size_t size() const { return requests_.size(); }
  void push(Request request);
  // Moves requests to the end of `queue` until that has `count`, or none is left.
  void fill(Queue& queue, size_t count);

 private:
  Index batch_size_;
  Index arrivals_ = 0;
  std::multimap<Index, Request> requests_;
};

}  // namespace tolka::decode
