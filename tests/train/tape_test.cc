#include "ops/training/tape.h"

#include <cmath>
#include <numeric>

#include "ops/embed.h"
#include "ops/linear.h"
#include "support/backends.h"

namespace tolka::testing {
namespace {

TOLKA_ON_EVERY_TRAINING_BACKEND(Tape);

constexpr Index kWidth = 32;  // And the vocabulary.
constexpr Index kRows = 8;

struct Outcome {
  double loss;
  std::vector<float> gradient;  // Of the embeddings.
};

// A parallel block, y = x + f(x) + g(x), and then z = y + f(x + g(y)), which goes back to x.
Outcome run_branching(ops::Backend& backend, const Matrix& table) {
  const DType type = backend.traits().activation_type;
  std::mt19937 random(1);
  std::map<const void*, Tensor> gradients;
  const auto weights_of = [&](const Matrix& values) {
    ops::Weights weights{kWidth, kWidth, ops::weight_format(type), put(backend, values, type), false, {},
                         {},     {}};
    gradients[weights.matrix.data] = backend.zeros(kWidth, kWidth, DType::kFloat32);
    return weights;
  };
  const ops::Weights embeddings = weights_of(table);
  const ops::Weights f = weights_of(random_matrix(kWidth, kWidth, 0.1F, random));
  const ops::Weights g = weights_of(random_matrix(kWidth, kWidth, 0.1F, random));
  const ops::Weights output = weights_of(random_matrix(kWidth, kWidth, 0.2F, random));
  const auto add = [&](const Tensor& stream, const ops::Weights& weights, const Tensor& input) {
    return ops::linear(backend, input, weights, {}, {ops::Activation::kNone, false, stream});
  };
  std::vector<int> ids(kRows);
  std::iota(ids.begin(), ids.end(), 0);
  const Tensor tokens = backend.constant(ids);
  ops::CrossEntropy loss;
  loss.classes = kWidth;
  loss.labels = tokens;
  loss.weights = backend.constant(std::vector<float>(kRows, 1));
  loss.losses = backend.zeros(kRows, 1, DType::kFloat32);

  ops::Tape tape(backend, {[&](const Tensor& parameter) { return gradients.at(parameter.data); }});
  const Tensor x = ops::embed(backend, {&embeddings, 1, {}}, tokens, tokens);
  const Tensor y = add(add(x, f, x), g, x);
  tape.backward(add(y, f, add(x, g, y)), {nullptr, &output}, loss);
  const std::vector<float> losses = backend.floats_of(loss.losses);
  return {std::accumulate(losses.begin(), losses.end(), 0.0),
          backend.floats_of(gradients[embeddings.matrix.data])};
}

TEST_P(Tape, DifferentiatesAStreamThatBranchesAndMerges) {
  constexpr float kStep = 0.02F;
  std::mt19937 random(2);
  const Matrix table = random_matrix(kWidth, kWidth, 1, random);
  const std::vector<float> expected = run_branching(reference, table).gradient;
  for (Index i = 0; i < kRows * kWidth; i += 13) {
    const auto loss_at = [&](float shift) {
      Matrix moved = table;
      moved.values[i] += shift;
      return run_branching(reference, moved).loss;
    };
    // The loss is a float32 near 30, whose rounding, over the step, is about 1e-4.
    EXPECT_NEAR(expected[i], (loss_at(kStep) - loss_at(-kStep)) / (2 * kStep), 3e-4) << i;
  }
  EXPECT_TRUE(are_close(run_branching(backend(), table).gradient, expected, 8 * tolerance()));
}

}  // namespace
}  // namespace tolka::testing
