#pragma once

#include <string>

#include "core/tensor.h"

namespace tolka::ops {

// Collectives over the ranks of a training run, which all make the same calls in the same order. The values
// are float32 [count, 1] on the back end's device, in one equal part for each rank. A call starts after the
// back end's work so far, and runs beside its later work, which must leave those values alone until finish().
class Collectives {
 public:
  virtual ~Collectives() = default;

  // What carries the values, for people.
  virtual std::string name() const = 0;
  // Each rank gets all the sums.
  virtual void all_reduce(const Tensor& values) = 0;
  // Each rank gets the sums of its own part. Its other parts are then undefined.
  virtual void reduce_scatter(const Tensor& values) = 0;
  // Each rank's own part goes to all the others.
  virtual void all_gather(const Tensor& values) = 0;
  virtual void finish() = 0;
};

}  // namespace tolka::ops
