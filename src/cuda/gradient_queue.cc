#include "cuda/gradient_queue.h"

#include <algorithm>
#include <iterator>

#include "cuda/kernels/training_arguments.h"

namespace tolka::cuda {
namespace {

constexpr Index kSide = FusedTiles::kColumns;

ops::Multiply rows_of(ops::Multiply op, Index first, Index count) {
  op.left.stored = op.left.stored.columns(first, count);
  op.output = op.addend = op.output.slice(first, count);
  return op;
}

}  // namespace

Index GradientQueue::squares_of(const Products& products) {
  Index squares = 0;
  for (const ops::Multiply& op : products)
    squares += ceil_div(op.output.rows, kSide) * ceil_div(op.output.cols, kSide);
  return squares;
}

bool GradientQueue::clashes_with(const ops::Multiply& op) const {
  return std::any_of(waiting_.begin(), waiting_.end(), [&](const ops::Multiply& other) {
    return other.output.data < op.output.row(op.output.rows) &&
           op.output.data < other.output.row(other.output.rows);
  });
}

GradientQueue::Products GradientQueue::of_depth(Index depth) const {
  Products products;
  std::copy_if(waiting_.begin(), waiting_.end(), std::back_inserter(products),
               [&](const ops::Multiply& op) { return op.left.depth() == depth; });
  return products;
}

GradientQueue::Products GradientQueue::add(const ops::Multiply& op, Index wave) {
  waiting_.push_back(op);
  const Index depth = op.left.depth();
  const Products alike = of_depth(depth);
  const Index squares = squares_of(alike);
  if (squares >= wave) return take(depth, squares - squares % wave);
  return alike.size() >= WeightGradientsArguments::kMost ? take(depth, squares) : Products();
}

GradientQueue::Products GradientQueue::take_more() {
  return take(waiting_.front().left.depth(), squares_of(waiting_));
}

// The widest go first, so that bands of the narrow ones can make up the count.
GradientQueue::Products GradientQueue::take(Index depth, Index squares) {
  std::stable_sort(waiting_.begin(), waiting_.end(), [](const ops::Multiply& a, const ops::Multiply& b) {
    return a.output.cols > b.output.cols;
  });
  Products taken;
  Products left;
  for (const ops::Multiply& op : waiting_) {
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
