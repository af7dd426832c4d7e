// Decoder-only models: prompts, sampling and streaming.

#include <algorithm>
#include <cmath>

#include "decode/engine.h"
#include "support/scratch.h"

namespace tolka::testing {
namespace {

TOLKA_ON_EVERY_BACKEND(Prompts);

constexpr int kVocabulary = 23;

model::Config decoder_config(int positions = 80) {
  model::Config config = marian_config(kVocabulary);
  config.encoder = {};
  config.max_positions = positions;
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.positions = model::Positions::kLearned;
  config.embedding_scale = 1;
  return config;
}

// Beam searches, greedy ones and samples.
std::vector<decode::Request> mixed_requests(int count) {
  std::vector<decode::Request> requests = random_requests(count, kVocabulary, 8);
  for (size_t i = 0; i < requests.size(); i += 2) {
    requests[i].search().beam = 1;
    requests[i].search().sampling = {1.5F, static_cast<int>(i % 3) * 5, i % 4 == 0 ? 1 : 0.9F, i};
  }
  return requests;
}

// The next token's log-probabilities under the penalties and biases, by their definition.
std::vector<double> penalized(Engine& plain, const decode::Request& request, const std::vector<int>& chosen) {
  std::vector<decode::Request> scorings;
  for (int token = 0; token < kVocabulary; ++token) {
    scorings.push_back({request.source, decode::ScoreTask{chosen}});
    scorings.back().scoring().target.push_back(token);
  }
  const model::Controls& controls = request.search().controls;
  std::vector<double> scores;
  for (const decode::Result& result : plain.run(scorings)) {
    const auto count = static_cast<float>(std::count(chosen.begin(), chosen.end(), result.tokens.back()));
    scores.push_back(result.token_scores.back() - count * controls.frequency_penalty -
                     (count > 0 ? controls.presence_penalty : 0));
  }
  for (const auto& [token, bias] : controls.biases) scores[token] += bias;
  double sum = 0;
  for (const double score : scores) sum += std::exp(score);
  for (double& score : scores) score -= std::log(sum);
  scores[kStart] = -HUGE_VAL;
  return scores;
}

TEST_P(Prompts, PenaltiesAndBiasesShapeTheChoiceAndTheLikeliestTokens) {
  std::vector<decode::Request> requests = mixed_requests(8);
  std::vector<std::vector<ops::Candidate>> lists(requests.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    decode::SearchTask& search = requests[i].search();
    search.min_length = 0;
    search.max_length = 9;
    if (i == 3) continue;  // A neighbour with no controls and a beam of its own.
    search.beam = 1;
    search.controls.presence_penalty = static_cast<float>(i % 3) - 1;
    search.controls.frequency_penalty = i < 4 ? -0.4F : 0.3F;
    if (i % 4 < 2) search.controls.biases = {{kEnd, -100}, {7, 2.5F}, {9, -1}};
    search.lists_likeliest = true;
    search.on_likeliest = [&list = lists[i]](const ops::Candidate* likeliest) {
      list.insert(list.end(), likeliest, likeliest + ops::kMaxLikeliest);
    };
  }
  const std::vector<decode::Result> results = Engine(backend(), decoder_config()).run(requests);
  Engine plain(reference, decoder_config());
  for (size_t i = 0; i < requests.size(); ++i) {
    if (i == 3) continue;
    ASSERT_EQ(lists[i].size(), results[i].token_scores.size() * ops::kMaxLikeliest);
    std::vector<int> chosen;
    for (const float score : results[i].token_scores) {
      SCOPED_TRACE(fmt::format("request {}, step {}", i, chosen.size()));
      const std::vector<double> scores = penalized(plain, requests[i], chosen);
      std::vector<double> sorted = scores;
      std::sort(sorted.rbegin(), sorted.rend());
      for (int rank = 0; rank < ops::kMaxLikeliest; ++rank) {
        const ops::Candidate& listed = lists[i][chosen.size() * ops::kMaxLikeliest + rank];
        EXPECT_NEAR(listed.log_probability, sorted[rank], 8 * tolerance());
        EXPECT_NEAR(listed.log_probability, scores.at(listed.token), 8 * tolerance());
      }
      chosen.push_back(chosen.size() < results[i].tokens.size() ? results[i].tokens[chosen.size()] : kEnd);
      EXPECT_NEAR(score, scores[chosen.back()], 8 * tolerance());
    }
  }
}

TEST_P(Prompts, ASearchHasTheScoreOfOnePassWithNoCache) {
  Engine engine(backend(), decoder_config(1100), {4, 0});
  std::vector<decode::Request> requests = mixed_requests(20);
  // These take several chunks on a CPU, and the model's last position.
  std::mt19937 random(1);
  for (const int beam : {1, 3})
    requests.push_back({random_ints(1095, kVocabulary, random), decode::SearchTask{{beam, 6, 6}}});
  requests.push_back({{5}, decode::SearchTask{{4, 3, 9}}});
  const std::vector<decode::Result> results = engine.run(requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    std::vector<int> target = results[i].tokens;
    if (!results[i].reached_limit) target.push_back(kEnd);
    const float expected = engine.score(requests[i].source, target);
    EXPECT_NEAR(results[i].log_probability, expected, 4 * tolerance() * std::max(1.0F, -expected))
        << "request " << i;
  }
}

TEST_P(Prompts, AScoreIsTheSumOfItsParts) {
  Engine engine(backend(), decoder_config());
  std::mt19937 random(2);
  const std::vector<int> text = random_ints(81, kVocabulary, random);
  const auto score = [&](int first, int end) {
    return engine.score({text.begin(), text.begin() + first}, {text.begin() + first, text.begin() + end});
  };
  const float whole = score(1, 81);
  EXPECT_NEAR(score(1, 30) + score(30, 81), whole, -whole * tolerance());
}

TEST_P(Prompts, NeitherNeighboursNorPreemptionChangeAResultOrItsStream) {
  // Among so many tokens the end is seldom drawn, so requests outgrow what was expected of them.
  model::Config config = decoder_config(400);
  config.decoder.vocabulary = 1500;
  std::vector<decode::Request> requests = mixed_requests(12);
  for (decode::Request& request : requests) {
    if (request.search().beam == 1) request.search().max_length = 340;
    request.search().min_length = request.search().max_length / 2;
  }
  const std::vector<decode::Result> alone = Engine(backend(), config, {1, 0}).run(requests);
  std::vector<std::vector<int>> streams(requests.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    if (requests[i].search().beam > 1) continue;
    requests[i].search().on_token = [&streams, i](int token, float /*score*/) {
      streams[i].push_back(token);
      return true;
    };
  }
  const std::vector<decode::Result> together = Engine(backend(), config, {8, 608}).run(requests);
  size_t same = 0;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (requests[i].search().on_token) {
      EXPECT_EQ(streams[i], together[i].tokens) << "request " << i;
    }
    same += together[i].tokens == alone[i].tokens ? 1 : 0;
    if (backend().traits().asynchronous) continue;
    EXPECT_EQ(together[i].log_probability, alone[i].log_probability) << "request " << i;
  }
  // A GPU's kernels differ by batch size, and one rounding among thousands of draws may change the rest. So
  // each result is also scored alone, which shows a wrong KV cache at any precision.
  Engine lone(backend(), config, {1, 0});
  for (size_t i = 0; i < requests.size(); ++i) {
    std::vector<float> scores = together[i].token_scores;
    scores.resize(together[i].tokens.size());
    const decode::Result scored = lone.run({{requests[i].source, decode::ScoreTask{together[i].tokens}}})[0];
    EXPECT_TRUE(are_close(scores, scored.token_scores, 8 * tolerance())) << "request " << i;
  }
  if (!backend().traits().asynchronous) {
    EXPECT_EQ(same, requests.size());
  } else if (GetParam().type == DType::kFloat32) {
    EXPECT_GE(same, requests.size() - 2);
  }
}

TEST_P(Prompts, AStreamCanBeCancelled) {
  Engine engine(backend(), decoder_config());
  decode::Request request{{2, 3, 4}, decode::SearchTask{{1, 30, 30}}};
  request.search().sampling = {1, 0, 1, 7};
  const std::vector<int> whole = engine.start(request).get().tokens;
  int calls = 0;
  request.search().on_token = [&calls](int /*token*/, float /*score*/) { return ++calls < 5; };
  const decode::Result cut = engine.start(request).get();
  EXPECT_EQ(cut.tokens, std::vector<int>(whole.begin(), whole.begin() + 5));
  EXPECT_FALSE(cut.reached_limit);
  request.search().on_token = {};
  EXPECT_EQ(engine.start(request).get().tokens, whole);
  EXPECT_EQ(calls, 5);
  request.search().sampling.seed = 8;
  EXPECT_NE(engine.start(request).get().tokens, whole);
}

TEST(Prompt, WhatDoesNotFitIsRefused) {
  ops::ReferenceBackend backend;
  Engine engine(backend, decoder_config());
  const auto sampled = [](int beam, model::Sampling sampling) {
    return decode::Request{{2}, decode::SearchTask{{beam, 0, 9, 1, {ops::StopRule::kWhenFull}, sampling}}};
  };
  const std::pair<const char*, decode::Request> cases[] = {
      {"prompt has 0 tokens", {{}, decode::SearchTask{{1, 0, 9}}}},
      {"outgrows", {{2, 3}, decode::SearchTask{{1, 0, 80}}}},
      {"outgrows", {{2, 3}, decode::ScoreTask{std::vector<int>(80)}}},
      {"can be streamed only",
       {{2}, decode::SearchTask{{2, 0, 9}, [](int /*token*/, float /*score*/) { return true; }}}},
      {"needs a beam of 1", sampled(2, {1})},
      {"temperature is nan", sampled(1, {NAN})},
      {"top-k is -1", sampled(1, {1, -1})},
      {"top-p is 2", sampled(1, {1, 0, 2})}};
  for (const auto& c : cases) EXPECT_TRUE(fails_with(c.first, [&] { engine.start(c.second); }));
}

}  // namespace
}  // namespace tolka::testing
