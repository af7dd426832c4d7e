#include "decode/admission_queue.h"

#include <algorithm>

namespace tolka::decode {

void AdmissionQueue::push(Request request) {
  // A step ends about a 32nd of a batch's searches, and a translation may be twice as long as its source.
  constexpr Index kTokensPerBatch = 16;
  const Index tokens = std::min(static_cast<Index>(request.source.size()), kMostLead * kTokensPerBatch);
  requests_.emplace(arrivals_++ - tokens * batch_size_ / kTokensPerBatch, std::move(request));
}

void AdmissionQueue::fill(Queue& queue, size_t count) {
  while (queue.size() < count && !requests_.empty())
    queue.push_back(std::move(requests_.extract(requests_.begin()).mapped()));
}

}  // namespace tolka::decode
