#include "ops/output.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/error.h"
#include "ops/layers.h"
#include "ops/linear.h"
#include "ops/search/sampling.h"

namespace tolka::testing {
namespace {

using ops::Candidate;
using ops::kNone;

TOLKA_ON_EVERY_BACKEND(Output);

constexpr Index kWidth = 40;
constexpr double kLargestLogit = 5;  // They have a deviation of 1.1.

struct Layer {
  Layer(ops::Backend& backend, Index rows, Index vocabulary) {
    std::mt19937 random(vocabulary);
    weights = RandomWeights(vocabulary, kWidth, true, random).load(backend);
    norm = RandomNorm(ops::NormKind::kLayer, kWidth, random).load(backend);
    input = put(backend, random_matrix(rows, kWidth, 1, random));
  }

  std::vector<Candidate> top(ops::Backend& backend, const std::vector<int>& banned,
                             const std::vector<int>& by_row, bool renormalize, int count,
                             const std::vector<ops::Draw>& draws = {}) const {
    const ops::Bans bans{backend.constant(banned), backend.constant(by_row), renormalize};
    return get_records<Candidate>(backend,
                                  ops::top_tokens(backend, input, {&norm, &weights}, bans, count,
                                                  draws.empty() ? Tensor() : backend.constant(draws)));
  }

  ops::Weights weights;
  ops::Norm norm;
  Tensor input;
};

// The outlier channels' weights are small, so the logits and their tolerance stay as they are.
TEST_P(Output, OutlierChannelsLeaveTheOthersTheirPrecision) {
  const std::vector<int> outliers{39, 0, 17};
  const std::vector<int> listed{2, 64, 130, 200};
  std::mt19937 random(1);
  RandomWeights weights(201, kWidth, true, random);
  Matrix input = random_matrix(7, kWidth, 1, random);
  for (const int column : outliers) {
    for (Index row = 0; row < input.rows; ++row) input.values[row * kWidth + column] *= 128;
    for (Index row = 0; row < weights.matrix.rows; ++row) weights.matrix.values[row * kWidth + column] /= 128;
  }
  const std::vector<float> expected =
      get(reference, ops::linear(reference, put(reference, input), weights.load(reference)));
  std::vector<float> smoothing(kWidth, 1);
  for (const int column : outliers) smoothing[column] = 128;
  for (const ops::Weights& loaded :
       {weights.load(backend(), outliers), weights.load(backend(), {}, smoothing)}) {
    if (loaded.scales && backend().traits().asynchronous)
      GTEST_SKIP() << "a GPU does not round inputs to int8";
    EXPECT_TRUE(are_close(get(backend(), ops::linear(backend(), put(backend(), input), loaded)), expected,
                          tolerance()));
    const Tensor table = backend().zeros(loaded.outputs, kWidth, backend().traits().activation_type);
    backend().run(ops::Dequantize{&loaded, 0, table});
    EXPECT_TRUE(are_close(get(backend(), table), weights.matrix.values, tolerance()));
    const std::optional<ops::Weights> part = backend().gather(loaded, listed);
    if (!part) continue;
    std::vector<float> picked;
    for (Index row = 0; row < input.rows; ++row) {
      for (const int output : listed) picked.push_back(expected[row * weights.matrix.rows + output]);
    }
    EXPECT_TRUE(
        are_close(get(backend(), ops::linear(backend(), put(backend(), input), *part)), picked, tolerance()));
  }
}

TEST_P(Output, GatheredOutputsAreThoseOfTheWholeLayer) {
  std::mt19937 random(2);
  for (const auto& [rows, width, count] : {std::array{1, 7, 1}, {2, 64, 64}, {5, 96, 65}, {17, 200, 333}}) {
    SCOPED_TRACE(fmt::format("{} rows of {}, {} outputs", rows, width, count));
    const ops::Weights layer = RandomWeights(401, width, true, random).load(backend());
    std::vector<int> listed = random_ints(count, 401, random);
    listed.back() = 400;
    const std::optional<ops::Weights> part = backend().gather(layer, listed);
    if (!part) GTEST_SKIP() << "this back end masks the other outputs";
    const Tensor input = put(backend(), random_matrix(rows, width, 1, random));
    const std::vector<float> whole = get(backend(), ops::linear(backend(), input, layer));
    std::vector<float> expected;
    for (Index row = 0; row < rows; ++row) {
      for (const int output : listed) expected.push_back(whole[row * layer.outputs + output]);
    }
    EXPECT_EQ(get(backend(), ops::linear(backend(), input, *part)), expected);
  }
}

// Rounding may swap near ties, so a token is checked by its own logit, and a rank by its score.
TEST_P(Output, TopTokensMatchTheReference) {
  struct Case {
    Index rows;
    int vocabulary;
    int count;
    bool renormalize;
  };
  for (const Case& c : {Case{1, 7, 1, false}, Case{4, 257, 5, true}, Case{11, 1000, 33, false},
                        Case{3, 40001, 5, false}, Case{300, 2500, 2, true}, Case{4, 150001, 9, true}}) {
    SCOPED_TRACE(fmt::format("{} rows, {} tokens", c.rows, c.vocabulary));
    const Layer plain(reference, c.rows, c.vocabulary);
    const std::vector<float> logits =
        get(reference, ops::linear(reference, plain.input, plain.weights, {&plain.norm, {}}));
    // Banning a row's best token shows at once. Row 0 has its own banned twice.
    std::vector<int> by_row(c.rows, kNone);
    for (Index row = 0; row < c.rows; row += 2) {
      const float* first = &logits[row * c.vocabulary];
      by_row[row] = static_cast<int>(std::max_element(first, first + c.vocabulary) - first);
    }
    if (c.rows > 3) by_row[3] = ops::kSpareRow;
    const std::set<int> banned{by_row[0], 0, c.vocabulary - 1};
    const std::vector<int> list(banned.begin(), banned.end());

    const auto expected = plain.top(reference, list, by_row, c.renormalize, c.count);
    const auto actual =
        Layer(backend(), c.rows, c.vocabulary).top(backend(), list, by_row, c.renormalize, c.count);
    const double allowed = tolerance() * kLargestLogit;
    for (Index row = 0; row < c.rows; ++row) {
      if (by_row[row] == ops::kSpareRow) continue;
      std::set<int> seen = banned;
      seen.insert(by_row[row]);
      for (Index i = row * c.count; i < (row + 1) * c.count; ++i) {
        ASSERT_TRUE(actual[i].token >= 0 && actual[i].token < c.vocabulary &&
                    seen.insert(actual[i].token).second);
        ASSERT_NEAR(actual[i].log_probability, expected[i].log_probability, allowed);
        ASSERT_NEAR(logits[row * c.vocabulary + actual[i].token],
                    logits[row * c.vocabulary + expected[i].token], 2 * allowed);
      }
    }
  }
}

// A thread that helps another meets lower tokens after its own. Which thread does is a matter of chance.
TEST_P(Output, ATieGoesToTheLowerToken) {
  constexpr int kVocabulary = 60000;
  constexpr int kRows = 24;
  const Matrix zeros{kVocabulary, 8, std::vector<float>(size_t{kVocabulary} * 8)};
  std::mt19937 random(3);
  const Tensor input = put(backend(), random_matrix(kRows, 8, 1, random));
  for (int first = 11000; first < 40000; first += 2900) {
    Matrix biases{1, kVocabulary, std::vector<float>(kVocabulary)};
    std::fill(biases.values.begin() + first, biases.values.end(), 1.0F);
    ops::Weights weights;
    backend().load({{{zeros.stored()}, {biases.stored_as_vector()}, &weights}});
    const ops::Bans bans{backend().constant(std::vector<int>{0}), {}, false};
    for (int round = 0; round < 4; ++round) {
      const auto top =
          get_records<Candidate>(backend(), ops::top_tokens(backend(), input, {nullptr, &weights}, bans, 3));
      for (int i = 0; i < kRows * 3; ++i) ASSERT_EQ(top[i].token, first + i % 3);
    }
  }
}

TEST_P(Output, OffersNoMoreTokensThanThereAre) {
  const auto top = Layer(backend(), 1, 4).top(backend(), {1}, {2}, true, 4);
  EXPECT_EQ((std::set<int>{top[0].token, top[1].token}), (std::set<int>{0, 3}));
  EXPECT_NEAR(std::exp(top[0].log_probability) + std::exp(top[1].log_probability), 1, 1e-5);
  EXPECT_EQ(top[2].token, kNone);
  EXPECT_EQ(top[3].token, kNone);
}

TEST_P(Output, ARowThatIsNotNumbersHasNoTokens) {
  Layer layer(backend(), 2, 300);
  const float damaged = NAN;
  backend().upload(layer.input.data, &damaged, sizeof damaged);
  const auto top = layer.top(backend(), {7}, {kNone, kNone}, false, 2);
  EXPECT_EQ(top[0].token, kNone);
  EXPECT_EQ(top[1].token, kNone);
  EXPECT_NE(top[2].token, kNone);
}

// The running sums of the probabilities that a draw leaves to the tokens, by the definition.
std::vector<double> cumulative(const std::vector<float>& logits, const ops::Draw& draw) {
  std::vector<float> sorted = logits;
  std::sort(sorted.rbegin(), sorted.rend());
  const auto weight = [&](float logit) { return std::exp((double{logit} - sorted[0]) / draw.temperature); };
  size_t kept = draw.top_k > 0 ? std::min<size_t>(draw.top_k, sorted.size()) : sorted.size();
  while (kept < sorted.size() && sorted[kept] == sorted[kept - 1]) ++kept;
  std::vector<double> sums(kept);
  std::transform(sorted.begin(), sorted.begin() + kept, sums.begin(), weight);
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  const float least =
      sorted[std::lower_bound(sums.begin(), sums.end(), draw.top_p * sums.back()) - sums.begin()];
  const auto stays = [&](float logit) { return logit >= least && weight(logit) >= draw.min_p; };
  sums.assign(1, 0);
  for (const float logit : logits) sums.push_back(sums.back() + (stays(logit) ? weight(logit) : 0));
  for (double& sum : sums) sum /= sums.back();
  return sums;
}

// The logits are the biases alone, which every precision holds exactly. They have many ties.
TEST_P(Output, ADrawLandsWhereItsNumberPoints) {
  const ops::Draw kinds[] = {{1, 0, 1, 0},           {0.7F, 5, 1, 0}, {1.5F, 0, 0.83F, 0},
                             {0.5F, 40, 0.6F, 0},    {0, 0, 1, 0},    {1, 1 << 30, 0, 0},
                             {1e-30F, 0, 1, 0},      {100, 1, 1, 0},  {1, 0, 1, 0, 0.3F},
                             {2, 50, 0.9F, 0, 0.7F}, {1, 0, 1, 0, 1}};
  constexpr int kRows = 99;
  for (const auto& [vocabulary, renormalize] :
       {std::pair(7, true), std::pair(1030, false), std::pair(50257, false)}) {
    std::mt19937 random(vocabulary);
    const Matrix biases = random_matrix(1, vocabulary, 2, random);
    const Matrix zeros{vocabulary, 8, std::vector<float>(vocabulary * 8)};
    ops::Weights weights;
    backend().load({{{zeros.stored()}, {biases.stored_as_vector()}, &weights}});
    std::vector<float> logits = biases.values;
    const auto best = static_cast<int>(std::max_element(logits.begin(), logits.end()) - logits.begin());
    logits[best] = logits[3] = -INFINITY;
    double total = 0;
    for (const float logit : renormalize ? logits : biases.values) total += std::exp(logit);

    std::vector<ops::Draw> draws;
    for (size_t row = 0; row < kRows; ++row) {
      draws.push_back(kinds[row % std::size(kinds)]);
      draws.back().uniform = row < 11   ? 0
                             : row < 22 ? 1 - 0x1p-24F
                                        : ops::uniform_at(1, static_cast<int>(row));
    }
    const ops::Bans bans{backend().constant(std::vector<int>{3}),
                         backend().constant(std::vector<int>(kRows, best)), renormalize};
    const Tensor input = put(backend(), random_matrix(kRows, 8, 1, random));
    const auto drawn = get_records<Candidate>(
        backend(),
        ops::top_tokens(backend(), input, {nullptr, &weights}, bans, 2, backend().constant(draws)));
    for (size_t row = 0; row < kRows; ++row) {
      SCOPED_TRACE(fmt::format("{} tokens, row {}", vocabulary, row));
      const int token = drawn[2 * row].token;
      ASSERT_TRUE(token >= 0 && token < vocabulary);
      EXPECT_NEAR(drawn[2 * row].log_probability, logits[token] - std::log(total), 1e-4);
      ASSERT_EQ(drawn[2 * row + 1].token == kNone, draws[row].temperature > 0);
      if (draws[row].temperature == 0) {
        EXPECT_EQ(logits[token], *std::max_element(logits.begin(), logits.end()));
        continue;
      }
      // A GPU sums in float32.
      const std::vector<double> sums = cumulative(logits, draws[row]);
      EXPECT_LT(sums[token], sums[token + 1]);
      EXPECT_LE(sums[token], draws[row].uniform + 1e-5);
      EXPECT_GE(sums[token + 1], draws[row].uniform - 1e-5);
    }
  }
}

TEST_P(Output, ARowThatIsNotNumbersDrawsNoToken) {
  Layer layer(backend(), 2, 300);
  const float damaged = NAN;
  backend().upload(layer.input.data, &damaged, sizeof damaged);
  const auto top =
      layer.top(backend(), {7}, {kNone, kNone}, false, 1, std::vector<ops::Draw>(2, {1, 9, 0.5F, 0.5F}));
  EXPECT_EQ(top[0].token, kNone);
  EXPECT_NE(top[1].token, kNone);
}

TEST_P(Output, TokenScoresMatchTheReference) {
  for (const auto& [rows, vocabulary] : {std::pair(1, 3), std::pair(6, 513), std::pair(270, 3001)}) {
    std::mt19937 random(rows);
    std::vector<int> tokens = random_ints(rows, vocabulary, random);
    tokens.back() = vocabulary - 1;
    const auto run = [&, rows = rows, vocabulary = vocabulary](ops::Backend& backend) {
      const Layer layer(backend, rows, vocabulary);
      return get(backend, ops::token_scores(backend, layer.input, {&layer.norm, &layer.weights},
                                            backend.constant(tokens)));
    };
    EXPECT_TRUE(are_close(run(backend()), run(reference), tolerance())) << rows << " rows";
  }
}

}  // namespace
}  // namespace tolka::testing
