#pragma once

#include <string>
#include <string_view>

#include "core/dtype.h"

namespace tolka::parallel {

// The processes of one training run, as one of them sees them. Calls wait, and come from one thread at a
// time. None returns if another rank has ended without leave(): this process then ends too.
class Ranks {
 public:
  Ranks(int rank, int size) : rank_(rank), size_(size) {}
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  // What carries the messages, for people.
  virtual const char* name() const = 0;

  // Between rank 0 and another. A message has less than 2 GB.
  virtual void send(int to, std::string_view bytes) = 0;
  virtual std::string receive(int from) = 0;

  // As in ops::Collectives. A part has `count` values.
  virtual void reduce_scatter(float* values, Index count) = 0;
  virtual void all_gather(float* values, Index count) = 0;

  // The last call, on every rank of a run that did not fail.
  virtual void leave() = 0;

 private:
  int rank_;
  int size_;
};

// The one function that the MPI module exports. It gives null unless MPI finds as many ranks as `size`.
using OpenMpi = Ranks*(int size);

}  // namespace tolka::parallel
