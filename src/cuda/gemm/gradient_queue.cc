#include "cuda/gemm/gradient_queue.h"

#include <algorithm>
#include <iterator>

#include "cuda/kernels/training_arguments.h"

namespace tolka::cuda {
namespace {

constexpr Index kSide = FusedTiles::kColumns;

ops::Gemm rows_of(ops::Gemm op, Index first, Index count) {
  op.left.stored = op.left.stored.columns(first, count);
  op.output = op.addend = op.output.slice(first, count);
  return op;
}

}  // namespace

Index GradientQueue::squares_of(const Gemms& gemms) {
  Index squares = 0;
  for (const ops::Gemm& op : gemms)
    squares += ceil_div(op.output.rows, kSide) * ceil_div(op.output.cols, kSide);
  return squares;
}

bool GradientQueue::clashes_with(const ops::Gemm& op) const {
  return std::any_of(waiting_.begin(), waiting_.end(), [&](const ops::Gemm& other) {
    return other.output.data < op.output.row(op.output.rows) &&
           op.output.data < other.output.row(other.output.rows);
  });
}

GradientQueue::Gemms GradientQueue::of_depth(Index depth) const {
  Gemms gemms;
  std::copy_if(waiting_.begin(), waiting_.end(), std::back_inserter(gemms),
               [&](const ops::Gemm& op) { return op.left.depth() == depth; });
  return gemms;
}

GradientQueue::Gemms GradientQueue::add(const ops::Gemm& op, Index wave) {
  waiting_.push_back(op);
  const Index depth = op.left.depth();
  const Gemms alike = of_depth(depth);
  const Index squares = squares_of(alike);
  if (squares >= wave) return take(depth, squares - squares % wave);
  return alike.size() >= WeightGradientsArguments::kMost ? take(depth, squares) : Gemms();
}

GradientQueue::Gemms GradientQueue::take_more() {
  return take(waiting_.front().left.depth(), squares_of(waiting_));
}

// The widest go first, so that bands of the narrow ones can make up the count.
GradientQueue::Gemms GradientQueue::take(Index depth, Index squares) {
  std::stable_sort(waiting_.begin(), waiting_.end(),
                   [](const ops::Gemm& a, const ops::Gemm& b) { return a.output.cols > b.output.cols; });
  Gemms taken;
  Gemms left;
  for (const ops::Gemm& op : waiting_) {
    const Index across = ceil_div(op.output.cols, kSide);
    const bool fits = op.left.depth() == depth && taken.size() < WeightGradientsArguments::kMost;
    const Index rows = fits ? std::min(op.output.rows, squares / across * kSide) : 0;
    if (rows > 0) taken.push_back(rows_of(op, 0, rows));
    if (rows < op.output.rows) left.push_back(rows_of(op, rows, op.output.rows - rows));
    squares -= ceil_div(rows, kSide) * across;
  }
  waiting_ = std::move(left);
  return taken;
}

}  // namespace tolka::cuda
