// Chunked prefill, prefix caching and fairness. Work is counted in steps and tokens.

#include <numeric>

#include "cpu/open.h"
#include "decode/engine.h"
#include "support/scratch.h"

namespace tolka::testing {
namespace {

TOLKA_ON_EVERY_BACKEND(Prefill);

constexpr int kVocabulary = 13;

model::Config llama_config(int window = 0) {
  model::Config config = t5_config(kVocabulary);
  config.encoder = {};
  config.positions = model::Positions::kRope;
  config.max_positions = 8192;
  config.window = window;
  return config;
}

std::vector<int> text_of(Index length, unsigned seed) {
  std::mt19937 random(seed);
  return random_ints(length, kVocabulary, random);
}

decode::Request continuing(std::vector<int> prompt, int length, const std::string& key = "") {
  decode::Request request{std::move(prompt), decode::SearchTask{{1, length, length}}};
  request.search().cache_key = key;
  return request;
}

// Prompts that start alike, for all sorts of searches.
std::vector<decode::Request> related_requests() {
  std::vector<decode::Request> requests = random_requests(40, kVocabulary, 8);
  for (size_t i = 0; i < requests.size(); ++i) {
    const std::vector<int> start = text_of(static_cast<Index>(i * 37 % 150), i % 3);
    requests[i].source.insert(requests[i].source.begin(), start.begin(), start.end());
    requests[i].search().beam = 1 + requests[i].search().beam % 2;
    requests[i].search().controls.repetition_penalty = i % 5 == 0 ? 1.5F : 1;
  }
  return requests;
}

TEST_P(Prefill, ChunksCachedPrefixesAndPreemptionChangeNothing) {
  for (const int window : {0, 21}) {
    const model::Config config = llama_config(window);
    const std::vector<decode::Request> requests = related_requests();
    std::vector<decode::Request> apart = requests;
    for (size_t i = 0; i < apart.size(); ++i) apart[i].search().cache_key = std::to_string(i);
    const std::vector<decode::Result> alone = Engine(backend(), config, {1, 0, 1000}).run(apart);
    for (const decode::BatchLimits limits :
         {decode::BatchLimits{8, 0}, {8, 0, 2}, {5, 0, 23}, {16, 320, 50}}) {
      Engine engine(backend(), config, limits);
      for (const char* state : {"cold", "warm"}) {
        SCOPED_TRACE(fmt::format("window {}, steps of {}, {}", window, limits.step_tokens, state));
        const std::vector<decode::Result> results = engine.run(requests);
        size_t same = 0;
        for (size_t i = 0; i < results.size(); ++i) {
          if (results[i].tokens != alone[i].tokens) continue;
          ++same;
          // A GPU's kernels differ by the rows of a step, and their rounding may tip a near tie.
          const double allowed =
              backend().traits().asynchronous ? 4 * tolerance() * (alone[i].tokens.size() + 1) : 0;
          EXPECT_NEAR(results[i].log_probability, alone[i].log_probability, allowed) << i;
        }
        EXPECT_GE(same, 40 * least_share_alike());
      }
    }
  }
}

TEST_P(Prefill, ASequenceThatOutgrowsLongRopesShortPositionsIsComputedAgain) {
  model::Config config = llama_config();
  config.rope.long_divisors.assign(config.decoder.head_size / 2, 7);
  config.rope.short_positions = 40;
  Engine engine(backend(), config);
  for (const Index length : {35, 39, 40, 41}) {
    std::vector<int> text = text_of(length, 1);
    const decode::Result result = engine.run({continuing(text, 9)})[0];
    ASSERT_EQ(result.tokens.size(), 9U);
    for (size_t i = 0; i < result.tokens.size(); text.push_back(result.tokens[i++]))
      EXPECT_NEAR(result.token_scores[i], engine.score(text, {result.tokens[i]}), 8 * tolerance())
          << text.size();
  }
}

TEST_P(Prefill, TheKvCacheGrowsUnderRunningRequests) {
  std::vector<decode::Request> requests;
  for (unsigned i = 0; i < 8; ++i) requests.push_back(continuing(text_of(2000 + 13 * i, i), 20));
  Engine engine(backend(), llama_config(), {8, 32768});
  const std::vector<decode::Result> results = engine.run(requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    EXPECT_NEAR(results[i].log_probability, engine.score(requests[i].source, results[i].tokens),
                80 * tolerance());
  }
}

// A model on the CPU that notes the rows of each pass.
class Steps : public ::testing::Test {
 protected:
  Steps() {
    backend_->on_gemm_input = [this](const ops::Weights& weights, const Tensor& input, const ops::Norm*) {
      if (first_layer_ == nullptr) first_layer_ = &weights;
      if (first_layer_ == &weights) rows_.push_back(input.rows);
    };
  }

  Index take_tokens() {
    const Index tokens = std::accumulate(rows_.begin(), rows_.end(), Index{0});
    rows_.clear();
    return tokens;
  }

  std::unique_ptr<ops::Backend> backend_ = cpu::open_backend(DType::kFloat32, 2);
  const ops::Weights* first_layer_ = nullptr;
  std::vector<Index> rows_;
};

TEST_F(Steps, AStreamFlowsWhileALongPromptIsRead) {
  decode::Request stream = continuing({2, 3}, 100);
  std::vector<Index> gaps;  // The tokens that were computed for each of its own.
  stream.search().on_token = [&](int /*token*/, float /*score*/) {
    gaps.push_back(take_tokens());
    return true;
  };
  Engine(*backend_, llama_config()).run({continuing(text_of(4000, 1), 1), stream});
  EXPECT_EQ(std::accumulate(gaps.begin(), gaps.end(), Index{0}), 4000 + 101);
  EXPECT_LE(*std::max_element(gaps.begin(), gaps.end()), 200);
}

TEST_F(Steps, ACancelledPromptIsDroppedAfterOneStep) {
  decode::Request request = continuing(text_of(4000, 1), 1);
  request.is_cancelled = [&] { return rows_.size() >= 2; };
  EXPECT_TRUE(fails_with("cancelled", [&] { Engine(*backend_, llama_config()).run({request}); }));
  EXPECT_EQ(rows_.size(), 2U);
  EXPECT_LE(take_tokens(), 400);
}

TEST_F(Steps, ASecondQuestionReadsOnlyWhatIsNew) {
  Engine engine(*backend_, llama_config());
  std::vector<int> chat = text_of(4000, 1);
  const decode::Result first = engine.run({continuing(chat, 50)})[0];
  EXPECT_EQ(first.cached_tokens, 0);
  EXPECT_EQ(take_tokens(), 4049);
  chat.insert(chat.end(), first.tokens.begin(), first.tokens.end());
  chat.resize(4070, 5);
  EXPECT_EQ(engine.run({continuing(chat, 1)})[0].cached_tokens, 4048);
  EXPECT_EQ(take_tokens(), 22);
  EXPECT_EQ(engine.run({continuing(chat, 1, "another user")})[0].cached_tokens, 0);
  EXPECT_EQ(take_tokens(), 4070);
}

TEST_F(Steps, ManyChoicesReadTheirPromptOnce) {
  // The cache could not hold two copies of it.
  Engine(*backend_, llama_config(), {32, 7000})
      .run(std::vector<decode::Request>(32, continuing(text_of(4005, 1), 1)));
  EXPECT_EQ(take_tokens(), 4000 + 32 * 5);
}

TEST_F(Steps, AWindowsOldPagesAreFreed) {
  const decode::Request request = continuing(text_of(3000, 1), 300);
  const decode::Result roomy = Engine(*backend_, llama_config(40)).run({request})[0];
  EXPECT_EQ(Engine(*backend_, llama_config(40), {4, 96}).run({request})[0].token_scores, roomy.token_scores);
  EXPECT_TRUE(fails_with("not enough memory", [&] {
    Engine(*backend_, llama_config(), {4, 96}).run({request});
  }));
}

TEST_F(Steps, OneRequestsChoicesMakeRoomForAnother) {
  // First the batch is too small, and then the KV cache.
  for (const decode::BatchLimits limits : {decode::BatchLimits{8, 0}, {64, 1024}}) {
    std::vector<decode::Request> requests(24, continuing({2, 3}, 200));
    for (decode::Request& request : requests) request.search().group = &requests;
    const decode::Result alone = Engine(*backend_, llama_config()).run({requests.front()})[0];
    size_t waited = 0;
    requests.push_back(continuing({4, 5}, 3));
    requests.back().search().on_token = [&](int /*token*/, float /*score*/) {
      return (waited = rows_.size()) > 0;
    };
    rows_.clear();
    first_layer_ = nullptr;
    const std::vector<decode::Result> results = Engine(*backend_, llama_config(), limits).run(requests);
    EXPECT_EQ(waited, 3U);
    for (size_t i = 0; i + 1 < results.size(); ++i)
      EXPECT_EQ(results[i].log_probability, alone.log_probability);
  }
}

}  // namespace
}  // namespace tolka::testing
