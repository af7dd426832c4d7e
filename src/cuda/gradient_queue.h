#pragma once

#include "ops/multiply.h"

namespace tolka::cuda {

// Matrices' gradients that wait until they can fill a GPU together. The work is counted in squares of the
// outputs, which is what a cluster of weight_gradients.cu takes at a time.
class GradientQueue {
 public:
  using Products = std::vector<ops::Multiply>;

  static Index squares_of(const Products& products);

  bool empty() const { return waiting_.empty(); }
  // Whether a product that waits writes where this one does.
  bool clashes_with(const ops::Multiply& op) const;
  // Returns what is to run now, if anything: whole waves of `wave` squares, or as much as a launch can take.
  Products add(const ops::Multiply& op, Index wave);
  // As much of the rest as can run together.
  Products take_more();

 private:
  Products of_depth(Index depth) const;
  Products take(Index depth, Index squares);

  Products waiting_;
};

}  // namespace tolka::cuda
