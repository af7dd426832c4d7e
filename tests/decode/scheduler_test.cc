#include <algorithm>
#include <thread>

#include "cpu/open.h"
#include "decode/engine.h"
#include "support/scratch.h"

namespace tolka::testing {
namespace {

TOLKA_ON_EVERY_BACKEND(Scheduling);

constexpr int kVocabulary = 13;

void expect_identical(const std::vector<decode::Result>& actual,
                      const std::vector<decode::Result>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_EQ(actual[i].tokens, expected[i].tokens) << "request " << i;
    EXPECT_EQ(actual[i].log_probability, expected[i].log_probability) << "request " << i;
  }
}

TEST_P(Scheduling, AResultDoesNotDependOnItsNeighbours) {
  const bool on_gpu = backend().traits().asynchronous;
  const model::Config config = t5_config(kVocabulary);
  std::vector<decode::Request> requests = random_requests(60, kVocabulary, 5);
  const std::vector<decode::Result> alone = Engine(backend(), config, {1, 0}).run(requests);
  std::reverse(requests.begin(), requests.end());
  // The last cache holds little more than the largest request, so that others are pre-empted.
  for (const decode::BatchLimits limits : {decode::BatchLimits{3, 0}, {64, 0}, {16, 320}}) {
    std::vector<decode::Result> together = Engine(backend(), config, limits).run(requests);
    std::reverse(together.begin(), together.end());
    if (!on_gpu) {
      expect_identical(together, alone);
      continue;
    }
    int same = 0;
    for (size_t i = 0; i < alone.size(); ++i) same += together[i].tokens == alone[i].tokens ? 1 : 0;
    EXPECT_GE(same, 60 * least_share_alike());
  }
}

TEST_P(Scheduling, ARequestThatOutgrowsTheCacheFailsAlone) {
  Engine engine(backend(), marian_config(), {4, 64});
  std::future<decode::Result> large = engine.start({{2, 3}, decode::SearchTask{{8, 30, 30}}});
  std::future<decode::Result> small = engine.start({{2, 3}, decode::SearchTask{{2, 5, 5}}});
  EXPECT_TRUE(fails_with("not enough memory", [&] { large.get(); }));
  EXPECT_EQ(small.get().tokens.size(), 5U);
}

TEST_P(Scheduling, WeightsThatAreNotNumbersGiveAnError) {
  const model::ParameterSource sound = random_parameters(3);
  const Matrix damaged{48, 72, std::vector<float>(48 * 72, NAN)};
  Engine engine(backend(), marian_config(), {4, 0}, {kStart, kEnd, {}, false, false},
                [&](const std::string& name, const std::vector<Index>& shape) {
                  return name == "encoder.1.feed_forward.out.weight" ? damaged.stored() : sound(name, shape);
                });
  EXPECT_TRUE(fails_with("not numbers", [&] {
    engine.start({{2, 3}, decode::SearchTask{{4, 0, 9}}}).get();
  }));
  EXPECT_TRUE(fails_with("not numbers", [&] { engine.score({2, 3}, {4, kEnd}); }));
}

TEST(Scheduler, AResultDoesNotDependOnTheThreads) {
  const std::vector<decode::Request> requests = random_requests(30, 700, 6);
  for (const DType type : {DType::kFloat32, DType::kInt8}) {
    const auto run = [&](int threads) {
      return Engine(*cpu::open_backend(type, threads), marian_config(700), {16, 0}).run(requests);
    };
    expect_identical(run(5), run(1));
  }
}

TEST(Scheduler, ServesManyThreadsThatSearchAndScore) {
  const auto backend = cpu::open_backend(DType::kInt8, 2);
  Engine engine(*backend, t5_config(kVocabulary));
  std::vector<decode::Request> requests = random_requests(20, kVocabulary, 7);
  for (size_t i = 0; i < requests.size(); i += 3)
    requests[i].task = decode::ScoreTask{requests[i + 1].source};
  const std::vector<decode::Result> expected = engine.run(requests);
  std::vector<std::thread> threads(6);
  for (std::thread& thread : threads)
    thread = std::thread([&] { expect_identical(engine.run(requests), expected); });
  for (std::thread& thread : threads) thread.join();
}

TEST(Scheduler, ClosingAnswersEveryRequest) {
  const auto backend = cpu::open_backend(DType::kFloat32, 2);
  std::vector<std::future<decode::Result>> futures(2000);
  {
    Engine engine(*backend, marian_config(), {2, 0});
    for (auto& future : futures) future = engine.start({{2, 3}, decode::SearchTask{{4, 38, 38}}});
  }
  for (auto& future : futures) ASSERT_EQ(future.wait_for(std::chrono::seconds(0)), std::future_status::ready);
  EXPECT_TRUE(fails_with("closed", [&] { futures.back().get(); }));
}

TEST(Scheduler, RefusesWhatDoesNotSuitTheModel) {
  ops::ReferenceBackend backend;
  Engine engine(backend, marian_config());
  const std::pair<const char*, decode::Request> cases[] = {
      {"source has 0 tokens", {{}, decode::SearchTask{{4, 0, 9}}}},
      {"source has 41 tokens", {std::vector<int>(41), decode::SearchTask{{4, 0, 9}}}},
      {"source has token 53", {{53}, decode::SearchTask{{4, 0, 9}}}},
      {"target has token -1", {{2}, decode::ScoreTask{{-1}}}},
      {"beam is 33", {{2}, decode::SearchTask{{33, 0, 9}}}},
      {"maximum length is 41", {{2}, decode::SearchTask{{4, 0, 41}}}},
      {"minimum length is 10", {{2}, decode::SearchTask{{4, 10, 9}}}},
      {"length penalty is nan", {{2}, decode::SearchTask{{4, 0, 9, NAN}}}}};
  for (const auto& c : cases) EXPECT_TRUE(fails_with(c.first, [&] { engine.start(c.second); }));
}

}  // namespace
}  // namespace tolka::testing
