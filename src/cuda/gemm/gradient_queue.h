#pragma once

#include "ops/gemm.h"

namespace tolka::cuda {

// Matrices' gradients that wait until they can fill a GPU together. The work is counted in squares of the
// outputs, which is what a cluster of weight_gradients.cu takes at a time.
class GradientQueue {
 public:
  using Gemms = std::vector<ops::Gemm>;

  static Index squares_of(const Gemms& gemms);

  bool empty() const { return waiting_.empty(); }
  // Whether a GEMM that waits writes where this one does.
  bool clashes_with(const ops::Gemm& op) const;
  // Returns what is to run now, if anything: whole waves of `wave` squares, or as much as a launch can take.
  Gemms add(const ops::Gemm& op, Index wave);
  // As much of the rest as can run together.
  Gemms take_more();

 private:
  Gemms of_depth(Index depth) const;
  Gemms take(Index depth, Index squares);

  Gemms waiting_;
};

}  // namespace tolka::cuda
