// The settings that set families apart. tests/cli compares each with its peer.

#include <numeric>

#include "decode/engine.h"

namespace tolka::testing {
namespace {

TOLKA_ON_EVERY_BACKEND(Variants);

constexpr int kVocabulary = 13;

model::Config rope_config() {
  model::Config config = t5_config(kVocabulary);
  config.encoder = {};
  config.positions = model::Positions::kRope;
  config.rope = {100, 4, 16, 1, 2};
  config.head_norms = config.input_biases = true;
  config.window = 5;
  return config;
}

model::Config layered_config() {
  model::Config config = rope_config();
  config.global_layers = {1};
  config.local_rope = model::RopeConfig{30};
  config.output_norms = true;
  config.attention_cap = 1.5F;
  config.logit_cap = 2.5F;
  return config;
}

model::Config recurrent_config() {
  model::Config config = marian_config(kVocabulary);
  config.recurrent = true;
  config.decoder.head_size = 8;  // So that a state is wider than a key.
  config.sinusoids = {true, 1};
  config.embedding_norm = true;
  return config;
}

model::Config sound_config() {
  model::Config config = marian_config(kVocabulary);
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.positions = model::Positions::kLearned;
  config.mel_bins = 10;
  config.sound_positions = 45;
  return config;
}

model::Config bare_config() {
  model::Config config = marian_config(kVocabulary);
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.embedding_norm = true;
  config.last_norm = false;
  return config;
}

std::vector<decode::Request> requests_for(const model::Config& config) {
  std::mt19937 random(4);
  std::vector<decode::Request> requests = random_requests(12, kVocabulary, 5);
  for (decode::Request& request : requests) {
    request.search().max_length = 1 + request.search().max_length / 2;
    request.search().min_length /= 2;
    if (!config.has_encoder()) request.source.resize(1 + request.source.size() / 2);
    if (config.has_encoder())
      request.prompt = random_ints(static_cast<Index>(random() % 3 * 7), kVocabulary, random);
    if (config.mel_bins > 0) {
      std::vector<float> sound =
          random_matrix(Index{2} * config.sound_positions, config.mel_bins, 1, random).values;
      sound.resize(sound.size() - (&request - requests.data()) % 4 * config.mel_bins);
      request.sound = std::make_shared<std::vector<float>>(std::move(sound));
    }
  }
  return requests;
}

TEST_P(Variants, WithACacheGiveTheScoresOfOneFullPassOfTheReference) {
  const model::Config configs[] = {rope_config(), layered_config(), recurrent_config(), sound_config(),
                                   bare_config()};
  for (const model::Config& config : configs) {
    SCOPED_TRACE(&config - configs);
    const model::TokenRules rules{config.recurrent ? ops::kZeroEmbedding : kStart, kEnd, {}, false, false};
    std::vector<decode::Request> requests = requests_for(config);
    const std::vector<decode::Result> results = Engine(backend(), config, {8, 0}, rules).run(requests);
    for (size_t i = 0; i < requests.size(); ++i) {
      requests[i].task = decode::ScoreTask{results[i].tokens};
      if (!results[i].reached_limit) requests[i].scoring().target.push_back(kEnd);
    }
    const std::vector<decode::Result> expected = Engine(reference, config, {8, 0}, rules).run(requests);
    for (size_t i = 0; i < requests.size(); ++i) {
      // As in search_test.cc, for log-probabilities of the order of 1; without a last norm they are larger.
      const double allowed = 4 * tolerance() *
                             std::max<double>(static_cast<double>(requests[i].scoring().target.size()),
                                              -expected[i].log_probability);
      EXPECT_NEAR(results[i].log_probability, expected[i].log_probability,
                  allowed * (config.last_norm ? 1 : 3))
          << i;
      EXPECT_EQ(results[i].token_scores.size(), expected[i].token_scores.size());
    }
  }
}

TEST_P(Variants, AnEncoderAloneGivesItsStates) {
  model::Config config = marian_config(kVocabulary);
  config.decoder = {};
  config.embedding_norm = true;
  std::vector<decode::Request> requests = random_requests(9, kVocabulary, 6);
  for (decode::Request& request : requests) request.task = decode::EncodeTask{};
  const std::vector<decode::Result> results = Engine(backend(), config).run(requests);
  Engine plain(reference, config);
  for (size_t i = 0; i < requests.size(); ++i) {
    ASSERT_EQ(results[i].states.size(), requests[i].source.size() * config.width);
    EXPECT_TRUE(are_close(results[i].states, plain.run({requests[i]})[0].states, 2 * tolerance()));
  }
}

TEST_P(Variants, EachRequestGetsItsOwnPoolings) {
  model::Config config = marian_config(kVocabulary);
  config.decoder = {};
  std::vector<decode::Request> requests = random_requests(9, kVocabulary, 6);
  for (decode::Request& request : requests) request.task = decode::EncodeTask{};
  const std::vector<decode::Result> whole = Engine(reference, config).run(requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    if (i % 4 != 3) requests[i].task = decode::EncodeTask{{ops::Pooling::kLast, ops::Pooling::kFirst}};
  }
  const std::vector<decode::Result> results = Engine(backend(), config).run(requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    const std::vector<float>& states = whole[i].states;
    std::vector<float> ends(states.end() - config.width, states.end());
    ends.insert(ends.end(), states.begin(), states.begin() + config.width);
    EXPECT_TRUE(are_close(results[i].states, i % 4 != 3 ? ends : states, 2 * tolerance())) << i;
  }
}

}  // namespace
}  // namespace tolka::testing
