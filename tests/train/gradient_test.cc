// The gradients of whole models, which between them use every op and option.

#include <cmath>
#include <numeric>

#include "cpu/open.h"
#include "formats/own/quantize.h"
#include "support/random_model.h"
#include "train/forward_backward.h"

namespace tolka::testing {
namespace {

using train::ForwardBackward;
using Buffer = train::FlatParameters::Buffer;
using Gradients = std::map<std::string, std::vector<float>>;

TOLKA_ON_EVERY_TRAINING_BACKEND(Learning);

model::Config gpt2_config() {
  model::Config config = marian_config();
  config.encoder = {};
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.activation = ops::Activation::kGeluTanh;
  config.positions = model::Positions::kLearned;
  config.output_bias = false;
  return config;
}

// It is trained with every kind of dropout, a start of zeros and guided alignment.
model::Config student_config() {
  model::Config config = marian_config();
  config.encoder.layers = 1;
  config.recurrent = true;
  config.alignment_heads = 1;
  return config;
}

// With grouped heads, RoPE and QK norm, and a window in one layer.
model::Config qwen_config() {
  model::Config config = t5_config();
  config.encoder = {};
  config.positions = model::Positions::kRope;
  config.relative_buckets = 0;
  config.rope.base = 20;
  config.head_norms = true;
  config.window = 3;
  config.global_layers = {1};
  return config;
}

// All that Gemma, Phi and Hunyuan add to that.
model::Config gemma_config() {
  model::Config config = qwen_config();
  config.output_norms = config.head_norms_last = true;
  config.attention_cap = 1.5F;
  config.logit_cap = 2;
  config.rope.rotary_size = 4;
  config.rope.attention_factor = 1.25F;
  config.rope.divisors = {1, 2};
  config.rope.long_divisors = {3, 5};
  config.rope.short_positions = 4;
  return config;
}

model::Config whisper_config() {
  model::Config config = gpt2_config();
  config.encoder = config.decoder = {1, 3, 3, 16, 72, 53};
  config.mel_bins = 8;
  config.sound_positions = 40;
  return config;
}

model::Config with_lora(model::Config config, int rank, bool shares_inputs = false) {
  config.lora = {rank, shares_inputs};
  return config;
}

std::vector<model::Config> lora_configs() {
  return {with_lora(marian_config(), 3), with_lora(gpt2_config(), 8, true), with_lora(gemma_config(), 4),
          with_lora(whisper_config(), 2)};
}

std::vector<model::Config> full_configs() {
  model::Config large_heads = qwen_config();
  large_heads.head_norms = false;
  large_heads.decoder = {1, 2, 1, 256, 56, 53};
  large_heads.global_layers = {};
  model::Config mbart = marian_config();
  mbart.encoder.layers = mbart.decoder.layers = 1;
  mbart.norm_place = model::NormPlace::kBeforeSublayer;
  mbart.embedding_norm = true;
  model::Config without_last_norm = mbart;
  without_last_norm.embedding_norm = without_last_norm.last_norm = false;
  model::Config separate = marian_config();
  separate.activation = ops::Activation::kGelu;
  separate.share_embeddings = separate.tie_output = false;
  separate.output_scale = 0.5F;
  model::Config rectified = gpt2_config();
  rectified.activation = ops::Activation::kRelu;
  model::Config pre_norm_student = student_config();
  pre_norm_student.norm_place = model::NormPlace::kBeforeSublayer;
  pre_norm_student.activation = ops::Activation::kRelu;
  pre_norm_student.decoder.layers = 1;
  return {marian_config(),  t5_config(),   gpt2_config(),  separate,    rectified, student_config(),
          pre_norm_student, qwen_config(), gemma_config(), large_heads, mbart,     without_last_norm,
          whisper_config()};
}

std::vector<model::Config> configs() {
  std::vector<model::Config> all = full_configs();
  for (const model::Config& config : lora_configs()) all.push_back(config);
  return all;
}

std::vector<corpus::Example> random_examples(const model::Config& config, int count, int longest) {
  std::mt19937 random(count);
  std::vector<corpus::Example> examples(count);
  const auto tokens = [&](int least) {
    return random_ints(least + static_cast<Index>(random() % longest), 52, random);
  };
  for (corpus::Example& example : examples) {
    if (config.mel_bins > 0) {
      const Index frames = 1 + static_cast<Index>(random() % longest) * 2 + static_cast<Index>(random() % 2);
      example.sound = std::make_shared<const std::vector<float>>(
          random_matrix(frames, config.mel_bins, 1, random).values);
    } else if (config.encoder.layers > 0) {
      example.source = tokens(1);
    }
    example.target = tokens(2);
    if (!config.recurrent) continue;
    example.target[0] = ops::kZeroEmbedding;
    for (int label = 0; label + 1 < static_cast<int>(example.target.size()); ++label) {
      for (int source = label % 3; source < static_cast<int>(example.source.size()); source += 3)
        example.links.push_back({source, label});
    }
  }
  for (size_t i = 1; i < examples[0].target.size(); ++i)
    examples[0].weights.push_back(0.5F * static_cast<float>(i % 4));
  return examples;
}

ForwardBackward::Options options_for(const model::Config& config) {
  ForwardBackward::Options options{0.25F, 0.1F};
  if (!config.recurrent) return options;
  options.attention_dropout = options.hidden_dropout = options.source_dropout = options.target_dropout = 0.2F;
  options.alignment_weight = 0.5F;
  return options;
}

struct Result {
  double loss;
  Gradients gradients;
};

Result backward(ops::Backend& backend, const model::Config& config,
                const std::vector<corpus::Example>& examples,
                const std::optional<ForwardBackward::Options>& options = {}, Index pass_tokens = 1000,
                const model::ParameterSource& parameters = random_parameters(1)) {
  ForwardBackward forward_backward(backend, config, options.value_or(options_for(config)), nullptr,
                                   parameters);
  forward_backward.parameters().write(Buffer::kWeights, parameters);
  const ForwardBackward::Totals totals = forward_backward.accumulate_gradients(examples, 7, pass_tokens, 1);
  Result result{(totals.loss + totals.alignment_loss) / static_cast<double>(totals.labels), {}};
  const model::ParameterSource gradients = forward_backward.parameters().read(Buffer::kGradients);
  for (const auto& [name, shape] : model::trained_parameters(config)) {
    const bool is_fixed = config.mel_bins > 0 && name == "encoder.positions.weight";
    if (!is_fixed) result.gradients[name] = gradients(name, shape).read_all();
  }
  return result;
}

// An SSRU ends in a ReLU.
bool has_kinks(const model::Config& config) {
  return config.activation == ops::Activation::kRelu || config.recurrent;
}

double length_of(const std::vector<float>& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

// Some gradients are 0 in theory, such as a key's bias's, so errors are also allowed in proportion to the
// largest.
void expect_close(const Result& actual, const Result& expected, double tolerance) {
  EXPECT_NEAR(actual.loss, expected.loss, tolerance * expected.loss);
  double largest = 0;
  for (const auto& [name, values] : expected.gradients) largest = std::max(largest, length_of(values));
  for (auto [name, error] : actual.gradients) {
    const std::vector<float>& values = expected.gradients.at(name);
    for (size_t i = 0; i < error.size(); ++i) error[i] -= values[i];
    EXPECT_LE(length_of(error), tolerance * (length_of(values) + largest / 100)) << name;
  }
}

// Each parameter is moved along a direction that is half its own gradient, so that the slope is large, and
// half random, so that it also shows what the gradient lacks.
TEST(Gradients, MatchFiniteDifferences) {
  ops::ReferenceBackend backend;
  std::mt19937 random(1);
  for (const model::Config& config : configs()) {
    // A smooth loss allows a long stride, which drowns float32's noise. ReLU's kinks want a short one, and so
    // does a factor of LoRA, whose stride the other one magnifies.
    const double stride = has_kinks(config) || config.lora.rank > 0 ? 1e-3 : 1e-2;
    const std::vector<corpus::Example> examples = random_examples(config, 2, 6);
    const model::ParameterSource start = random_parameters(1);
    for (const auto& entry : backward(backend, config, examples).gradients) {
      const std::vector<float>& gradient = entry.second;
      std::vector<float> direction = random_matrix(1, static_cast<Index>(gradient.size()), 1, random).values;
      const double own = 1 / (length_of(gradient) + 1e-6);
      const double other = 1 / length_of(direction);
      for (size_t i = 0; i < gradient.size(); ++i)
        direction[i] = static_cast<float>(own * gradient[i] + other * direction[i]);
      const auto loss_at = [&](double distance) {
        std::vector<float> moved;
        const auto parameters = [&](const std::string& name, const std::vector<Index>& shape) {
          StoredTensor stored = start(name, shape);
          if (name != entry.first) return stored;
          moved = stored.read_all();
          for (size_t i = 0; i < moved.size(); ++i) moved[i] += static_cast<float>(distance * direction[i]);
          stored.data = reinterpret_cast<const char*>(moved.data());
          return stored;
        };
        return backward(backend, config, examples, {}, 1000, parameters).loss;
      };
      const double slope = std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0);
      // The loss is good to about 4e-7, and the rule to the stride's square.
      EXPECT_NEAR((loss_at(stride) - loss_at(-stride)) / (2 * stride), slope,
                  4e-7 / stride + 2e-3 * std::fabs(slope))
          << entry.first;
    }
  }
}

TEST_P(Learning, GivesTheGradientsOfTheReference) {
  for (const model::Config& config : configs()) {
    const std::vector<corpus::Example> examples = random_examples(config, 9, 39);
    // A share of the ReLUs as large as the rounding error switches, and the error in length is that share's
    // root.
    const bool kinked = has_kinks(config) && GetParam().type != DType::kFloat32;
    expect_close(backward(backend(), config, examples), backward(reference, config, examples),
                 kinked ? std::sqrt(tolerance()) : 4 * tolerance());
  }
}

TEST_P(Learning, RepeatsBitForBitWithOrWithoutRecomputing) {
  for (const model::Config& config : {marian_config(), t5_config(), gpt2_config(), student_config(),
                                      gemma_config(), with_lora(qwen_config(), 4)}) {
    ForwardBackward::Options recomputing = options_for(config);
    recomputing.recompute = true;
    const std::vector<corpus::Example> examples = random_examples(config, 30, 39);
    EXPECT_TRUE(backward(backend(), config, examples).gradients ==
                backward(backend(), config, examples, recomputing).gradients);
  }
}

// The reference reads the same values, as plain floats.
TEST_P(Learning, TakesLoraOverQuantizedWeights) {
  model::Config config = with_lora(qwen_config(), 4);
  config.width = 64;
  config.decoder.hidden_width = 128;
  const std::vector<corpus::Example> examples = random_examples(config, 9, 39);
  for (const bool in_blocks : {false, true}) {
    const auto parameters = [&, plain = random_parameters(1)](const std::string& name,
                                                              const std::vector<Index>& shape) {
      StoredTensor tensor = plain(name, shape);
      if (shape.size() == 1 || model::is_lora_factor(name)) return tensor;
      return in_blocks ? formats::own::as_blocks(name, tensor, BlockType::kQ40)
                       : formats::own::as_int8(name, tensor);
    };
    // A CPU keeps int8's scales in float16.
    expect_close(backward(backend(), config, examples, {}, 1000, parameters),
                 backward(reference, config, examples, {}, 1000, parameters),
                 4 * std::max(tolerance(), in_blocks ? 0 : tolerance(DType::kFloat16)));
  }
}

TOLKA_ON_BACKENDS(Float8, gpu_cases());

// With three bits of mantissa, each product is off by about 4%, and a gradient has come through a dozen.
TEST_P(Float8, GivesNearlyTheGradientsOfTheReference) {
  if (!backend().traits().trains_in_float8) GTEST_SKIP() << "it is for fp8";
  for (model::Config config : {marian_config(), qwen_config(), with_lora(gpt2_config(), 8)}) {
    config.encoder.hidden_width = config.decoder.hidden_width = 80;
    const std::vector<corpus::Example> examples = random_examples(config, 9, 39);
    const Result actual = backward(backend(), config, examples);
    expect_close(actual, backward(reference, config, examples), 0.25);
    ForwardBackward::Options recomputing = options_for(config);
    recomputing.recompute = true;
    EXPECT_TRUE(actual.gradients == backward(backend(), config, examples, recomputing).gradients);
  }
}

// The first of two ranks, whose twin hears nothing.
class LoneRank : public parallel::Ranks {
 public:
  LoneRank() : Ranks(0, 2) {}

  const char* name() const override { return "nothing"; }
  void send(int /*to*/, std::string_view /*bytes*/) override {}
  std::string receive(int /*from*/) override { return ""; }
  void reduce_scatter(float* /*values*/, Index /*count*/) override {}
  void all_gather(float* /*values*/, Index /*count*/) override {}
  void leave() override {}
};

// Shows each sum's values to a test, at the time when the sum starts.
class WatchedSums : public ops::Collectives {
 public:
  explicit WatchedSums(const std::function<void(const Tensor&)>& watch) : watch_(watch) {}

  std::string name() const override { return "nothing"; }
  void all_reduce(const Tensor& values) override { watch_(values); }
  void reduce_scatter(const Tensor& /*values*/) override {}
  void all_gather(const Tensor& /*values*/) override {}
  void finish() override {}

 private:
  const std::function<void(const Tensor&)>& watch_;
};

TEST_P(Learning, SumsStartDuringTheBackwardPassAndOnFinalGradients) {
  for (const model::Config& config : full_configs()) {
    std::function<void(const Tensor&)> watch = [](const Tensor& /*values*/) {};
    const train::ProcessGroup group{std::make_unique<LoneRank>(), false, [&](ops::Backend& /*backend*/) {
                                      return std::make_unique<WatchedSums>(watch);
                                    }};
    ForwardBackward forward_backward(backend(), config, options_for(config), &group);
    forward_backward.parameters().write(Buffer::kWeights, random_parameters(1));
    const std::string last =
        config.has_encoder() ? "encoder.0.self.query.weight" : "decoder.0.self.query.weight";
    const std::vector<Index> shape{Index{config.decoder.heads} * config.decoder.head_size, config.width};
    std::vector<std::pair<Tensor, std::vector<float>>> sums;
    size_t early = 0;
    watch = [&](const Tensor& values) {
      sums.emplace_back(values, get(backend(), values));
      if (length_of(forward_backward.parameters().read(Buffer::kGradients)(last, shape).read_all()) == 0)
        ++early;
    };
    forward_backward.accumulate_gradients(random_examples(config, 5, 9), 7, 1000, 1,
                                          ForwardBackward::Share{0, 50, true});
    EXPECT_GE(early, 3U);
    for (const auto& [values, seen] : sums) EXPECT_EQ(get(backend(), values), seen);
  }
}

TEST_P(Learning, ManyPassesGiveTheGradientsOfOne) {
  for (const model::Config& config : {marian_config(), student_config()}) {
    const std::vector<corpus::Example> examples = random_examples(config, 9, 39);
    expect_close(backward(backend(), config, examples, {}, 70), backward(backend(), config, examples),
                 4 * tolerance());
  }
}

TEST(Gradients, DoNotDependOnTheThreads) {
  for (const model::Config& config : {t5_config(), student_config(), gemma_config()}) {
    const std::vector<corpus::Example> examples = random_examples(config, 30, 39);
    EXPECT_TRUE(backward(*cpu::open_backend(DType::kFloat32, 1), config, examples).gradients ==
                backward(*cpu::open_backend(DType::kFloat32, 5), config, examples).gradients);
  }
}

TEST(Gradients, FeelEachKindOfDropout) {
  ops::ReferenceBackend backend;
  const std::vector<corpus::Example> examples = random_examples(marian_config(), 2, 20);
  const double plain = backward(backend, marian_config(), examples, ForwardBackward::Options()).loss;
  for (const auto kind :
       {&ForwardBackward::Options::attention_dropout, &ForwardBackward::Options::hidden_dropout,
        &ForwardBackward::Options::source_dropout, &ForwardBackward::Options::target_dropout}) {
    ForwardBackward::Options options;
    options.*kind = 0.5F;
    EXPECT_GT(std::fabs(backward(backend, marian_config(), examples, options).loss - plain), 1e-3);
  }
}

TEST(Gradients, LeaveMariansStartTokenAlone) {
  ops::ReferenceBackend backend;
  std::vector<corpus::Example> examples = random_examples(marian_config(), 2, 6);
  examples[0].target[0] = 52;
  ForwardBackward::Options options;
  options.frozen_token = 52;
  const std::vector<float> table =
      backward(backend, marian_config(), examples, options).gradients.at("decoder.embedding.weight");
  EXPECT_EQ(length_of({table.end() - 48, table.end()}), 0);
  EXPECT_GT(length_of({table.end() - 96, table.end()}), 0);
}

}  // namespace
}  // namespace tolka::testing
