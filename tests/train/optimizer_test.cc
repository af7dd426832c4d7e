#include "train/optimizer.h"

#include <cmath>

#include "support/random_model.h"
#include "support/scratch.h"
#include "train/forward_backward.h"

namespace tolka::train {
namespace {

using Buffer = FlatParameters::Buffer;

TEST(Schedule, WarmsUpThenFalls) {
  OptimizerSettings settings;
  settings.steps = 100;
  settings.warmup = 20;
  settings.learning_rate = 2;
  settings.final_fraction = 0.5F;
  const auto rate = [&](Schedule schedule, Index step) {
    settings.schedule = schedule;
    return learning_rate_at(settings, {step});
  };
  EXPECT_DOUBLE_EQ(rate(Schedule::kCosine, 0), 0.1);
  EXPECT_DOUBLE_EQ(rate(Schedule::kInverseSqrt, 19), 2);
  EXPECT_DOUBLE_EQ(rate(Schedule::kInverseSqrt, 79), 1);
  EXPECT_DOUBLE_EQ(rate(Schedule::kCosine, 40), 1.5 + std::sqrt(2) / 4);
  EXPECT_DOUBLE_EQ(rate(Schedule::kLinear, 40), 1.75);
  EXPECT_DOUBLE_EQ(rate(Schedule::kConstantThenDecay, 80), 2);
  EXPECT_DOUBLE_EQ(rate(Schedule::kConstantThenDecay, 85), 1.5);
  EXPECT_DOUBLE_EQ(rate(Schedule::kConstant, 99), 2);
}

TEST(Schedule, RampsInStepsOrInLabels) {
  OptimizerSettings settings;
  settings.learning_rate = 2;
  settings.schedule = Schedule::kRamp;
  EXPECT_EQ(learning_rate_at(settings, {}), 2);
  settings.ramp = {1, {10}, false, {100, Unit::kLabels}, 500};
  EXPECT_DOUBLE_EQ(learning_rate_at(settings, {}), 1);
  EXPECT_DOUBLE_EQ(learning_rate_at(settings, {5, 500}), 1.5);
  EXPECT_DOUBLE_EQ(learning_rate_at(settings, {25, 800}), 1);
  settings.ramp.cycles = true;
  EXPECT_DOUBLE_EQ(learning_rate_at(settings, {25, 800}), 0.75);
}

class Optimizer : public ::testing::Test {
 protected:
  Optimizer() { start(/*decays_vectors=*/false); }

  void start(bool decays_vectors) {
    ForwardBackward::Options options;
    options.averages = true;
    options.decays_vectors = decays_vectors;
    forward_backward = std::make_unique<ForwardBackward>(backend, testing::marian_config(), options);
    for (const Buffer buffer : {Buffer::kWeights, Buffer::kAverage}) fill(buffer, 1);
    settings.learning_rate = 0.5F;
    settings.schedule = Schedule::kConstant;
  }

  void fill(Buffer buffer, float value) {
    forward_backward->parameters().write(
        buffer, [&](const std::string& /*name*/, const std::vector<Index>& shape) {
          return StoredTensor{DType::kFloat32, shape, std::vector<Index>(shape.size()),
                              reinterpret_cast<char*>(&value), nullptr};
        });
  }
  float first(Buffer buffer, const char* name = "output.bias", const std::vector<Index>& shape = {53}) {
    return forward_backward->parameters().read(buffer)(name, shape).read_all()[0];
  }
  Outcome step(float gradient, double loss, DType type = DType::kFloat32) {
    fill(Buffer::kGradients, gradient);
    const Outcome outcome =
        update(forward_backward->parameters(), settings, state, {}, loss, 10, type).outcome;
    EXPECT_EQ(first(Buffer::kGradients), 0);
    return outcome;
  }

  ops::ReferenceBackend backend;
  std::unique_ptr<ForwardBackward> forward_backward;
  OptimizerSettings settings;
  OptimizerState state;
};

TEST_F(Optimizer, ClipsDecaysOnlyMatricesAndAverages) {
  settings.weight_decay = 0.5F;
  ASSERT_EQ(step(3, 1), Outcome::kApplied);
  double count = 0;
  for (const auto& [name, shape] : model::list_parameters(testing::marian_config())) {
    count += static_cast<double>(shape[0] * (shape.size() == 2 ? shape[1] : 1));
  }
  EXPECT_NEAR(first(Buffer::kFirstMoments), 0.1 / std::sqrt(count), 1e-8);
  EXPECT_NEAR(first(Buffer::kWeights), 0.5, 1e-5);
  EXPECT_NEAR(first(Buffer::kWeights, "decoder.embedding.weight", {53, 48}), 0.25, 1e-5);
  EXPECT_NEAR(first(Buffer::kAverage), 0.55, 1e-5);
}

TEST_F(Optimizer, CanSumOverLabelsAndDecayVectors) {
  settings.weight_decay = 0.5F;
  settings.clip = 0;
  settings.sums_labels = true;
  start(/*decays_vectors=*/true);
  ASSERT_EQ(step(3, 1), Outcome::kApplied);
  EXPECT_NEAR(first(Buffer::kFirstMoments), 3, 1e-5);
  EXPECT_NEAR(first(Buffer::kWeights), 0.25, 1e-5);
}

TEST_F(Optimizer, SkipsWhatIsNotFiniteUntilThereIsNoHope) {
  EXPECT_EQ(step(1, NAN), Outcome::kNotFinite);
  for (int i = 1; i < 49; ++i) ASSERT_EQ(step(INFINITY, 1), Outcome::kNotFinite);
  EXPECT_EQ(first(Buffer::kWeights), 1);
  EXPECT_TRUE(testing::fails_with("diverged", [&] { step(NAN, 1); }));
}

TEST_F(Optimizer, SkipsOutliersOnceItKnowsWhatIsUsual) {
  settings.loss_limit = settings.norm_limit = 5;
  for (int i = 0; i < 260; ++i)
    ASSERT_EQ(step(1 + 0.1F * static_cast<float>(i % 3), i == 3 ? 99 : 1 + i % 2), Outcome::kApplied);
  EXPECT_EQ(step(9, 1), Outcome::kOutlier);
  EXPECT_EQ(step(1, 9), Outcome::kOutlier);
  EXPECT_EQ(step(1, 0), Outcome::kApplied);
  EXPECT_EQ(state.updates, 261);
}

TEST_F(Optimizer, ScalesTheLossForFloat16) {
  settings.clip = 0;
  state = first_state(DType::kFloat16);
  EXPECT_EQ(step(INFINITY, 1, DType::kFloat16), Outcome::kNotFinite);
  EXPECT_EQ(state.loss_scale, 32768);
  state.steps_at_scale = 1999;
  EXPECT_EQ(step(32768, 1, DType::kFloat16), Outcome::kApplied);
  EXPECT_NEAR(first(Buffer::kFirstMoments), 0.1, 1e-7);
  EXPECT_EQ(state.loss_scale, 65536);
}

}  // namespace
}  // namespace tolka::train
