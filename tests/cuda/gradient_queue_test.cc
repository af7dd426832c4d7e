#include "cuda/gemm/gradient_queue.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "cuda/kernels/training_arguments.h"

namespace tolka::cuda {
namespace {

using Gemms = GradientQueue::Gemms;

// Only the shapes and addresses matter.
Memory untouched(Index bytes) {
  return {::operator new(bytes), [](void* data) { ::operator delete(data); }};
}

ops::Gemm gradient(Index rows, Index cols, Index depth) {
  const Tensor output = Tensor::over(untouched(4 * rows * cols), rows, cols, DType::kFloat32);
  const Tensor left = Tensor::over(untouched(2 * rows), depth, rows, DType::kBFloat16);
  return {{left, true}, {}, output, output, {}, {}};
}

TEST(GradientQueue, WaitsForAWholeWave) {
  GradientQueue queue;
  EXPECT_TRUE(queue.add(gradient(512, 512, 2000), 10).empty());
  EXPECT_TRUE(queue.add(gradient(512, 1024, 3000), 10).empty());
  EXPECT_EQ(GradientQueue::squares_of(queue.add(gradient(512, 1024, 2000), 10)), 10);
  EXPECT_EQ(GradientQueue::squares_of(queue.take_more()) + GradientQueue::squares_of(queue.take_more()), 10);
  EXPECT_TRUE(queue.empty());
}

TEST(GradientQueue, KnowsWhatWritesToTheSamePlace) {
  GradientQueue queue;
  ops::Gemm op = gradient(512, 64, 2000);
  const Tensor whole = op.output;
  op.output = whole.slice(0, 256);
  queue.add(op, 66);
  EXPECT_TRUE(queue.clashes_with(op));
  op.output = whole.slice(255, 2);
  EXPECT_TRUE(queue.clashes_with(op));
  op.output = whole.slice(256, 256);
  EXPECT_FALSE(queue.clashes_with(op));
}

TEST(GradientQueue, GivesEveryRowOnceInLaunchesThatFit) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const auto below = [&](Index bound) { return static_cast<Index>(random() % bound); };
    const Index wave = 1 + below(70);
    GradientQueue queue;
    Gemms added;
    std::map<const void*, Index> done;  // Rows, by output.
    const auto check = [&](const Gemms& launch) {
      EXPECT_LE(launch.size(), size_t{WeightGradientsArguments::kMost});
      for (const ops::Gemm& op : launch) {
        Index& first = done[op.output.owner.get()];
        EXPECT_EQ(op.left.depth(), launch.front().left.depth());
        EXPECT_EQ(op.left.rows(), op.output.rows);
        EXPECT_EQ(op.output.row(-first), op.output.owner.get());
        EXPECT_EQ(op.left.stored.columns(-first, 1).data, op.left.stored.owner.get());
        EXPECT_EQ(op.addend.data, op.output.data);
        first += op.output.rows;
      }
    };
    for (int i = 0; i < 40; ++i) {
      const Index bound = trial % 2 == 0 ? 40 : 200;
      added.push_back(gradient(8 + 8 * below(bound), 8 + 8 * below(bound), 2000 + below(2)));
      check(queue.add(added.back(), wave));
    }
    while (!queue.empty()) check(queue.take_more());
    for (const ops::Gemm& op : added) ASSERT_EQ(done[op.output.data], op.output.rows);
  }
}

}  // namespace
}  // namespace tolka::cuda
