// What a search finds, checked against scoring, which uses no cache and no search.

#include <algorithm>
#include <cmath>

#include "decode/engine.h"

namespace tolka::testing {
namespace {

TOLKA_ON_EVERY_BACKEND(Decoding);

constexpr int kVocabulary = 13;  // Few enough tokens that the end token is often among the best.

std::vector<int> scored_tokens(const decode::Result& result) {
  std::vector<int> tokens = result.tokens;
  if (!result.reached_limit) tokens.push_back(kEnd);
  return tokens;
}

// Errors gather over a dozen ops, and a token's log-probability is of the order of 1.
double token_tolerance(double op_tolerance) {
  return 4 * op_tolerance;
}

TEST_P(Decoding, WithACacheGivesTheScoresOfOneFullPassOfTheReference) {
  for (const model::Config& config : {marian_config(kVocabulary), t5_config(kVocabulary)}) {
    const std::vector<decode::Request> requests = random_requests(24, kVocabulary, 1);
    Engine engine(backend(), config);
    Engine plain(reference, config);
    const std::vector<decode::Result> results = engine.run(requests);
    int ended = 0;
    for (size_t i = 0; i < requests.size(); ++i) {
      const std::vector<int> tokens = scored_tokens(results[i]);
      const float expected = plain.score(requests[i].source, tokens);
      const double allowed = token_tolerance(tolerance()) * static_cast<double>(tokens.size());
      EXPECT_NEAR(results[i].log_probability, expected, allowed) << "request " << i;
      EXPECT_NEAR(engine.score(requests[i].source, tokens), expected, allowed) << "request " << i;
      ended += results[i].reached_limit ? 0 : 1;
    }
    EXPECT_GT(ended, 0);
    EXPECT_LT(ended, 24);
  }
}

TEST_P(Decoding, KeepsToEachRequestsLimitsAndToTheBans) {
  const std::vector<decode::Request> requests = random_requests(40, kVocabulary, 2);
  const std::vector<decode::Result> results =
      Engine(backend(), t5_config(kVocabulary), {8, 0}, {kStart, kEnd, {1, 5, 12}, true, true}).run(requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    const auto length = static_cast<int>(results[i].tokens.size());
    EXPECT_GE(length, requests[i].search().min_length);
    EXPECT_LE(length, requests[i].search().max_length);
    EXPECT_EQ(results[i].reached_limit, length == requests[i].search().max_length);
    for (const int token : results[i].tokens)
      EXPECT_TRUE(token != kEnd && token != 1 && token != 5 && token != 12);
  }
}

TEST(Search, GreedyTakesTheLikeliestTokenAtEachStep) {
  ops::ReferenceBackend backend;
  Engine engine(backend, t5_config(kVocabulary));
  for (decode::Request& request : random_requests(6, kVocabulary, 3)) {
    request.task = decode::SearchTask{{1, 0, 8}};
    std::vector<int> expected;
    while (expected.size() < 8 && (expected.empty() || expected.back() != kEnd)) {
      std::vector<float> scores;
      expected.push_back(0);
      for (int& token = expected.back(); token < kVocabulary; ++token) {
        scores.push_back(token == kStart ? -INFINITY : engine.score(request.source, expected));
      }
      expected.back() = static_cast<int>(std::max_element(scores.begin(), scores.end()) - scores.begin());
    }
    EXPECT_EQ(scored_tokens(engine.start(request).get()), expected);
  }
}

// With three ordinary tokens and three steps, a beam of 32 drops nothing that could win.
TEST(Search, AWideBeamFindsTheBestOfAllOutputs) {
  std::vector<std::vector<int>> outputs{{kEnd}};
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].back() != kEnd) continue;
    for (const int token : {2, 3, 4}) {
      std::vector<int> longer(outputs[i].begin(), outputs[i].end() - 1);
      longer.push_back(token);
      if (longer.size() < 3) longer.push_back(kEnd);
      outputs.push_back(longer);
    }
  }
  ASSERT_EQ(outputs.size(), 40U);
  ops::ReferenceBackend backend;
  Engine engine(backend, t5_config(5));
  for (decode::Request& request : random_requests(12, 5, 4)) {
    const float penalty = request.search().length_penalty;
    request.task = decode::SearchTask{{ops::kMaxBeam, 0, 3, penalty, {ops::StopRule::kWhenHopeless}}};
    std::vector<float> scores;
    scores.reserve(outputs.size());
    for (const std::vector<int>& output : outputs) {
      scores.push_back(engine.score(request.source, output) /
                       std::pow(static_cast<float>(output.size()), penalty));
    }
    EXPECT_EQ(scored_tokens(engine.start(request).get()),
              outputs[std::max_element(scores.begin(), scores.end()) - scores.begin()]);
  }
}

}  // namespace
}  // namespace tolka::testing
