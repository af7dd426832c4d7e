// Controls, checked against a plain search that gets each step's log-probabilities by scoring every token.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "decode/alternatives.h"
#include "decode/engine.h"
#include "support/scratch.h"

namespace tolka::testing {
namespace {

TOLKA_ON_EVERY_BACKEND(Controls);

constexpr int kVocabulary = 13;
using Tokens = std::vector<int>;
using Scores = std::vector<double>;

bool holds(const Tokens& tokens, const Tokens& part) {
  return std::search(tokens.begin(), tokens.end(), part.begin(), part.end()) != tokens.end();
}

Tokens with(Tokens tokens, int next) {
  tokens.push_back(next);
  return tokens;
}

Scores next_scores(Engine& plain, const Tokens& source, const Tokens& chosen) {
  std::vector<decode::Request> requests(kVocabulary);
  for (int token = 0; token < kVocabulary; ++token)
    requests[token] = {source, decode::ScoreTask{with(chosen, token)}};
  Scores scores;
  for (const decode::Result& result : plain.run(requests)) scores.push_back(result.token_scores.back());
  return scores;
}

void normalize(Scores& scores) {
  double sum = 0;
  for (const double score : scores) sum += std::exp(score);
  for (double& score : scores) score -= std::log(sum);
}

// What the controls, all but the repetition penalty, make of one step.
Scores controlled(Scores scores, const model::SearchOptions& search, const Tokens& chosen) {
  const model::Controls& controls = search.controls;
  const Tokens& list = controls.shortlist;
  for (int token = 0; token < kVocabulary && !list.empty(); ++token) {
    if (!holds(list, {token}) && !holds(controls.prefix, {token})) scores[token] = -HUGE_VAL;
  }
  normalize(scores);
  Tokens input = chosen;
  input.insert(input.begin(), kStart);
  for (int token = 0; token < kVocabulary; ++token) {
    const Tokens longer = with(input, token);
    const auto ends_with = [&](const Tokens& end) {
      return end.size() <= longer.size() && std::equal(end.rbegin(), end.rend(), longer.rbegin());
    };
    const int n = controls.no_repeat_ngram;
    if (token == kStart || (token == kEnd && static_cast<int>(chosen.size()) < search.min_length) ||
        (chosen.empty() && holds(controls.suppressed_first, {token})) ||
        std::any_of(controls.suppressed.begin(), controls.suppressed.end(), ends_with) ||
        (n > 0 && n <= static_cast<int>(longer.size()) && holds(input, {longer.end() - n, longer.end()}))) {
      scores[token] = -HUGE_VAL;
    }
    if (chosen.size() < controls.prefix.size())
      scores[token] = token == controls.prefix[chosen.size()] ? 0 : -HUGE_VAL;
  }
  return scores;
}

std::vector<decode::Request> controlled_requests(int count, unsigned seed) {
  std::mt19937 random(seed);
  const auto words = [&](unsigned length) {
    Tokens tokens = random_ints(length, kVocabulary - 2, random);
    for (int& token : tokens) token += 2;
    return tokens;
  };
  std::vector<decode::Request> requests = random_requests(count, kVocabulary, seed);
  for (decode::Request& request : requests) {
    request.source.resize(1 + request.source.size() / 8);
    request.search().max_length = 6;
    request.search().min_length %= 5;
    model::Controls& controls = request.search().controls;
    if (random() % 3 == 0) controls.prefix = words(1 + random() % 3);
    if (random() % 3 == 0) controls.no_repeat_ngram = 1 + static_cast<int>(random() % 3);
    if (random() % 3 == 0) controls.suppressed = {words(1), words(2), words(2), words(3)};
    if (random() % 3 == 0) controls.suppressed_first = words(4);
    if (random() % 3 == 0) controls.shortlist = {0, 1, 2, 3, 5, 6, 7, 9, 10, 12};
  }
  return requests;
}

TEST_P(Controls, GiveEachTokenItsScoreAndGreedySearchTheBest) {
  const model::Config config = t5_config(kVocabulary);
  const std::vector<decode::Request> requests = controlled_requests(16, 1);
  const std::vector<decode::Result> results = Engine(backend(), config).run(requests);
  Engine plain(reference, config);
  for (size_t i = 0; i < requests.size(); ++i) {
    Tokens chosen;
    for (const float score : results[i].token_scores) {
      const int token = chosen.size() < results[i].tokens.size() ? results[i].tokens[chosen.size()] : kEnd;
      const Scores scores =
          controlled(next_scores(plain, requests[i].source, chosen), requests[i].search(), chosen);
      EXPECT_NEAR(score, scores[token], 8 * tolerance()) << "request " << i << ", step " << chosen.size();
      if (requests[i].search().beam == 1) {
        EXPECT_GE(scores[token], *std::max_element(scores.begin(), scores.end()) - 8 * tolerance());
      }
      chosen.push_back(token);
    }
  }
}

TEST_P(Controls, LeaveNoMarkOnNeighbours) {
  if (backend().traits().asynchronous) GTEST_SKIP() << "a GPU's rounding depends on the batch";
  std::vector<decode::Request> requests = controlled_requests(24, 2);
  for (size_t i = 0; i < requests.size(); i += 5) {
    requests[i].search().controls.required = {{4, 8}};
    requests[i + 1].search().controls.repetition_penalty = 1.5F;
    requests[i + 2].search().coverage_penalty = 0.5F;
  }
  Engine engine(backend(), marian_config(kVocabulary));
  const std::vector<decode::Result> together = engine.run(requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    const decode::Result alone = engine.run({requests[i]})[0];
    EXPECT_EQ(together[i].tokens, alone.tokens);
    EXPECT_EQ(together[i].score, alone.score);
  }
}

// A GPU then takes only the batch's last rows through the controls.
TEST_P(Controls, HoldForAFewRequestsInALargeBatch) {
  constexpr int kCount = 300;
  const model::Config config = marian_config(kVocabulary);
  std::vector<decode::Request> requests = random_requests(kCount, kVocabulary, 4);
  for (int i = 0; i < kCount; ++i) {
    requests[i].source.resize(1 + requests[i].source.size() / 8);
    requests[i].task = decode::SearchTask{{4, 5, 5}};
    if (i % 30 == 0) requests[i].search().controls.required = {{4, 8}};
    if (i % 30 == 1) requests[i].search().controls.no_repeat_ngram = 1;
  }
  const std::vector<decode::Result> results = Engine(backend(), config, {kCount, 0}).run(requests);
  Engine plain(reference, config);
  for (int i = 0; i < kCount; ++i) {
    const Tokens& tokens = results[i].tokens;
    ASSERT_EQ(tokens.size(), 5U);
    EXPECT_TRUE(i % 30 != 0 || holds(tokens, {4, 8})) << i;
    EXPECT_TRUE(i % 30 != 1 || std::set<int>(tokens.begin(), tokens.end()).size() == 5) << i;
    EXPECT_NEAR(results[i].log_probability, plain.score(requests[i].source, tokens), 20 * tolerance()) << i;
  }
}

TEST_P(Controls, AHeavyRepetitionPenaltyRepeatsNothing) {
  // Every logit is negative, so a penalty can only lower it.
  const model::ParameterSource source = random_parameters(3);
  const auto parameters = [&](const std::string& name, const std::vector<Index>& shape) {
    return name == "output.bias" ? StoredTensor::of(std::vector<float>(kVocabulary, -9), shape)
                                 : source(name, shape);
  };
  Engine engine(backend(), marian_config(kVocabulary), {8, 0}, {kStart, kEnd, {}, false, false}, parameters);
  decode::Request request{{3, 4}, decode::SearchTask{{4, 9, 9}}};
  const auto distinct = [&] {
    const Tokens tokens = with(engine.run({request})[0].tokens, kStart);
    return std::set<int>(tokens.begin(), tokens.end()).size();
  };
  EXPECT_LT(distinct(), 10U);
  request.search().controls.repetition_penalty = 20;
  EXPECT_EQ(distinct(), 10U);
}

TEST_P(Controls, RequiredPhrasesAppearWhateverElseIsAsked) {
  std::mt19937 random(3);
  std::vector<decode::Request> requests = controlled_requests(60, 3);
  for (decode::Request& request : requests) {
    model::SearchOptions& search = request.search();
    search.max_length = static_cast<int>(search.controls.prefix.size() + random() % 5);
    search.controls.no_repeat_ngram *= 2;
    search.finish.stop = static_cast<ops::StopRule>(random() % 4);
    for (unsigned count = 1 + random() % 6; count > 0; --count) {
      // Of few tokens, so that phrases overlap themselves and each other.
      Tokens& phrase =
          search.controls.required.emplace_back(random_ints(1 + static_cast<Index>(random() % 4), 3, random));
      for (int& token : phrase) token += 2;
      search.max_length += static_cast<int>(phrase.size());
    }
    search.min_length = std::min(search.min_length, search.max_length);
  }
  const std::vector<decode::Result> results = Engine(backend(), t5_config(kVocabulary)).run(requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    for (const Tokens& phrase : requests[i].search().controls.required)
      EXPECT_TRUE(holds(results[i].tokens, phrase)) << i;
  }
}

// With one source token, every step attends to it alone.
TEST_P(Controls, AHintIsTakenAsOftenAsItIsGivenUnlessItIsBanned) {
  Engine engine(backend(), t5_config(kVocabulary));
  decode::Request request{{3}, decode::SearchTask{{1, 6, 6}}};
  request.search().controls.shortlist = {0, 2, 5, 9};
  const Tokens unhinted = engine.run({request})[0].tokens;
  request.search().controls.hints = {{{11, 7}, 0, 1, 2}};
  const Tokens hinted = engine.run({request})[0].tokens;
  EXPECT_EQ(Tokens(hinted.begin(), hinted.begin() + 2), (Tokens{11, 7}));
  EXPECT_TRUE(holds({hinted.begin() + 2, hinted.end()}, {11, 7}));

  request.search().controls.suppressed = {{11}, {7}};
  EXPECT_EQ(engine.run({request})[0].tokens, unhinted);
  request.search().controls.hints = {{{11}, 1, 1, 1}};
  EXPECT_TRUE(fails_with("a hint lies outside the source", [&] { engine.start(request); }));
}

TEST_P(Controls, TimestampsComeInPairsAndNeverGoBack) {
  constexpr int kFirst = 20;
  constexpr int kLastText = 12;
  std::vector<decode::Request> requests = random_requests(30, 53, 4);
  for (decode::Request& request : requests) {
    request.search().min_length = 0;
    request.search().controls.timestamps = {kFirst, 3};
    request.search().controls.suppressed = {{14}, {15}, {16}, {17}, {18}};
  }
  size_t pairs = 0;
  for (const decode::Result& result :
       Engine(backend(), t5_config(), {8, 0}, {kStart, kLastText + 1, {}, true, false}).run(requests)) {
    const Tokens& tokens = result.tokens;
    EXPECT_TRUE(tokens.at(0) >= kFirst && tokens[0] <= kFirst + 3);
    for (size_t i = 1, latest = 0; i < tokens.size(); ++i) {
      const bool closed = i >= 2 && tokens[i - 1] >= kFirst && tokens[i - 2] < kFirst;
      EXPECT_NE(tokens[i], kFirst - 1);
      if (tokens[i - 1] >= kFirst) {
        EXPECT_EQ(tokens[i] >= kFirst, closed);
      }
      if (tokens[i] < kFirst) continue;
      EXPECT_GE(tokens[i], tokens[latest] + (closed ? 0 : 1));
      latest = i;
      pairs += closed ? 1 : 0;
    }
  }
  EXPECT_GT(pairs, 10U);
}

TEST_P(Controls, AnEnsembleSumsItsMembersLogProbabilities) {
  const model::Config configs[] = {marian_config(kVocabulary), t5_config(kVocabulary)};
  const model::Transformer first(backend(), configs[0], random_parameters(3));
  const model::Transformer second(backend(), configs[1], random_parameters(3));
  decode::Scheduler scheduler(decode::Ensemble({{&first, 0.75F}, {&second, 0.5F}}),
                              {kStart, kEnd, {}, false, false}, {8, 0});
  Engine plain[] = {{reference, configs[0]}, {reference, configs[1]}};
  std::vector<decode::Request> requests = random_requests(8, kVocabulary, 5);
  const std::vector<decode::Result> results = scheduler.run_together(requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    decode::Request& request = requests[i];
    request.task =
        decode::ScoreTask{results[i].reached_limit ? results[i].tokens : with(results[i].tokens, kEnd)};
    const double expected = 0.75 * plain[0].score(request.source, request.scoring().target) +
                            0.5 * plain[1].score(request.source, request.scoring().target);
    const double allowed = 5 * tolerance() * static_cast<double>(request.scoring().target.size());
    EXPECT_NEAR(results[i].log_probability, expected, allowed);
    EXPECT_NEAR(scheduler.run_together({request})[0].log_probability, expected, allowed);
  }
}

TEST_P(Controls, RunnersUpHaveTheirOwnScoresAndAlignments) {
  const model::Config config = marian_config(kVocabulary);
  std::vector<decode::Request> requests = random_requests(10, kVocabulary, 6);
  for (decode::Request& request : requests) {
    request.task = decode::SearchTask{{4, 2, 9}};
    request.search().hypotheses = 3;
    request.search().alignments = true;
    request.search().coverage_penalty = 0.25F;
  }
  const std::vector<decode::Result> results = Engine(backend(), config).run(requests);
  Engine plain(reference, config);
  for (size_t i = 0; i < requests.size(); ++i) {
    std::vector<decode::Result> all = results[i].runners_up;
    all.insert(all.begin(), results[i]);
    ASSERT_EQ(all.size(), 3U);
    EXPECT_TRUE(all[0].score >= all[1].score && all[1].score >= all[2].score &&
                all[0].tokens != all[1].tokens);
    for (const decode::Result& result : all) {
      decode::Request request = requests[i];
      request.task = decode::ScoreTask{result.reached_limit ? result.tokens : with(result.tokens, kEnd)};
      request.scoring().gives_alignments = true;
      const decode::Result expected = plain.run({request})[0];
      EXPECT_TRUE(are_close(result.alignments, expected.alignments, 8 * tolerance()));
      EXPECT_TRUE(are_close(result.token_scores, expected.token_scores, 8 * tolerance()));
      Scores received(request.source.size());
      for (size_t j = 0; j < result.alignments.size(); ++j)
        received[j % received.size()] += result.alignments[j];
      double score = result.log_probability / static_cast<double>(request.scoring().target.size());
      for (const double sum : received) score += 0.25 * std::log(std::min(sum, 1.0));
      EXPECT_NEAR(result.score, score, 1e-4);
    }
  }
}

TEST_P(Controls, EveryEndTokenEndsAndWaitsForTheMinimum) {
  const std::vector<decode::Request> requests = random_requests(30, kVocabulary, 7);
  const std::vector<decode::Result> results =
      Engine(backend(), t5_config(kVocabulary), {8, 0}, {kStart, kEnd, {}, false, false, {5, 7, 9}})
          .run(requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    EXPECT_GE(static_cast<int>(results[i].tokens.size()), requests[i].search().min_length);
    for (const int end : {kEnd, 5, 7, 9}) EXPECT_FALSE(holds(results[i].tokens, {end}));
  }
}

TEST_P(Controls, ARequestMayHaveItsOwnEndTokensOrNone) {
  std::vector<decode::Request> requests = random_requests(30, kVocabulary, 7);
  const std::vector<decode::Result> expected =
      Engine(backend(), t5_config(kVocabulary), {8, 0}, {kStart, 5, {}, false, false, {7}}).run(requests);
  for (decode::Request& request : requests) request.search().ends = Tokens{5, 7};
  Engine engine(backend(), t5_config(kVocabulary), {8, 0}, {kStart, kEnd, {}, false, false});
  const std::vector<decode::Result> results = engine.run(requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    EXPECT_EQ(results[i].tokens, expected[i].tokens);
    EXPECT_EQ(results[i].end_token == 5 || results[i].end_token == 7, !results[i].reached_limit);
    requests[i].search().ends = Tokens();
  }
  for (const decode::Result& result : engine.run(requests)) EXPECT_TRUE(result.reached_limit);
}

TEST_P(Controls, ABeamThatWidensAfterAPrefixStillSeesThePrompt) {
  const model::Config config = t5_config(kVocabulary);
  decode::Request request{{3, 4}, decode::SearchTask{{3, 5, 5}}};
  request.prompt = {kStart, 4, 6, 9};
  request.search().hypotheses = 3;
  request.search().controls.prefix = {kEnd, 7};
  request.search().controls.scores_prefix = true;
  const decode::Result best = Engine(backend(), config).run({request})[0];
  Engine plain(reference, config);
  for (const decode::Result& result : {best, best.runners_up.at(0), best.runners_up.at(1)}) {
    request.task = decode::ScoreTask{result.tokens};
    ASSERT_EQ(result.tokens.size(), 5U);
    EXPECT_TRUE(are_close(result.token_scores, plain.run({request})[0].token_scores, 8 * tolerance()));
  }
}

TEST_P(Controls, ForgottenTokensMayBeRepeated) {
  Engine engine(backend(), t5_config(kVocabulary));
  decode::Request request{{3}, decode::SearchTask{{1, 1, 1}}};
  request.prompt = {kStart, 4, 6};
  request.search().controls.shortlist = {4, 6};
  request.search().controls.no_repeat_ngram = 1;
  request.search().controls.forgotten = 2;
  EXPECT_EQ(engine.run({request})[0].tokens, Tokens{4});
}

TEST_P(Controls, ASourceMayComeEncodedAndAScoreWithItsLogitsAndHeads) {
  model::Config config = marian_config(kVocabulary);
  config.alignment_layer = 0;
  Engine engine(backend(), config);
  decode::Request plain{{3, 4, 9, 2, 0}, decode::ScoreTask{{5, 6, 0}}};
  plain.scoring().gives_alignments = true;
  decode::Request encoding = plain;
  encoding.task = decode::EncodeTask{};
  decode::Request ready{{}, decode::ScoreTask{plain.scoring().target}};
  ready.encoded = std::make_shared<const std::vector<float>>(engine.run({encoding})[0].states);
  ready.scoring().gives_logits = true;
  const int heads = config.decoder.heads;
  for (int head = 0; head < heads; ++head) ready.scoring().watched.push_back({0, head});
  const std::vector<decode::Result> results = engine.run({plain, ready});
  EXPECT_TRUE(are_close(results[1].token_scores, results[0].token_scores, 8 * tolerance()));

  std::vector<float> mean(results[0].alignments.size());
  ASSERT_EQ(results[1].alignments.size(), heads * mean.size());
  for (size_t i = 0; i < results[1].alignments.size(); ++i)
    mean[i % mean.size()] += results[1].alignments[i] / heads;
  EXPECT_TRUE(are_close(mean, results[0].alignments, 8 * tolerance()));
  Scores last(results[1].logits.end() - kVocabulary, results[1].logits.end());
  normalize(last);
  EXPECT_NEAR(last[kEnd], results[0].token_scores.back(), 8 * tolerance());
}

TEST(Cancelling, FailsOnlyItsOwnRequestsWhetherTheyRunOrWait) {
  ops::ReferenceBackend backend;
  Engine engine(backend, t5_config(kVocabulary), {2, 0});
  const decode::Request kept{{3, 4}, decode::SearchTask{{2, 30, 30}}};
  decode::Request dropped = kept;
  int questions = 0;
  dropped.is_cancelled = [&questions] { return ++questions > 3; };
  std::future<decode::Result> futures[] = {engine.start(dropped), engine.start(kept), engine.start(dropped)};
  EXPECT_EQ(futures[1].get().tokens.size(), 30U);
  for (const int i : {0, 2}) EXPECT_TRUE(fails_with("cancelled", [&] { futures[i].get(); }));
}

TEST_P(Controls, SamplesKeepToThem) {
  std::vector<decode::Request> requests(200, {{3}, decode::SearchTask{{1, 1, 1}}});
  for (size_t i = 0; i < requests.size(); ++i) {
    requests[i].search().sampling = {50, 0, 1, i};
    requests[i].search().controls.shortlist = {0, 4, 6, 11};
    requests[i].search().controls.suppressed = {{6}};
  }
  std::set<int> seen;
  for (const decode::Result& result : Engine(backend(), t5_config(kVocabulary)).run(requests))
    seen.insert(result.tokens.at(0));
  EXPECT_EQ(seen, (std::set<int>{4, 11}));
}

TEST(Alternatives, AreTheLikeliestNextTokensEachCompleted) {
  ops::ReferenceBackend backend;
  Engine engine(backend, t5_config(kVocabulary));
  decode::Request request{{3, 4, 5}, decode::SearchTask{{2, 0, 7}}};
  request.search().controls.prefix = {8};
  request.search().hypotheses = 5;
  std::promise<decode::Result> promise;
  request.finish = [&](decode::Result result) { promise.set_value(std::move(result)); };
  decode::submit_alternatives(engine.scheduler(), request);
  const decode::Result best = promise.get_future().get();
  std::vector<decode::Result> all = best.runners_up;
  all.insert(all.begin(), best);
  ASSERT_EQ(all.size(), 5U);
  Scores scores = next_scores(engine, request.source, {8});
  scores[kStart] = scores[kEnd] = -HUGE_VAL;
  for (const decode::Result& result : all) {
    const auto top = std::max_element(scores.begin(), scores.end());
    EXPECT_EQ(Tokens(result.tokens.begin(), result.tokens.begin() + 2),
              (Tokens{8, static_cast<int>(top - scores.begin())}));
    EXPECT_NEAR(result.token_scores[1], *top, 1e-5);
    *top = -HUGE_VAL;
  }
}

TEST(BadControls, ThatCannotBeMetAreErrors) {
  ops::ReferenceBackend backend;
  Engine engine(backend, t5_config(kVocabulary));
  const auto fails = [&](const std::string& words, const model::Controls& controls) {
    decode::Request request{{3}, decode::SearchTask{{2, 3, 3}}};
    request.search().controls = controls;
    return fails_with(words, [&] { engine.start(request).get(); });
  };
  model::Controls controls;
  controls.required = {{2, 3}, {4, 5}};
  EXPECT_TRUE(fails("have 4 tokens, but the maximum length is 3", controls));
  controls.required = {{kVocabulary}};
  EXPECT_TRUE(fails("the required phrase has token 13", controls));
  controls = {};
  controls.shortlist = {0, 2};
  controls.no_repeat_ngram = 1;
  EXPECT_TRUE(fails("the controls leave no token to choose", controls));
}

}  // namespace
}  // namespace tolka::testing
