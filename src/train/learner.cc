#include "train/learner.h"

#include <numeric>

#include "core/error.h"
#include "model/packed_sequences.h"
#include "ops/tape.h"

namespace tolka::train {
namespace {

Index labels_of(const corpus::Example& example) {
  return static_cast<Index>(example.target.size()) - 1;
}

Index tokens_of(const corpus::Example& example) {
  return std::max(labels_of(example), static_cast<Index>(example.source.size()));
}

unsigned hash_of(std::initializer_list<uint64_t> numbers) {
  unsigned hash = 1;
  for (const uint64_t number : numbers)
    hash = ops::scramble(ops::scramble(hash + static_cast<unsigned>(number)) + (number >> 32));
  return hash;
}

// The weights that a token of one layer meets in products, but for cross-attention's keys and values.
double layer_weights(const model::Config& config, const model::StackConfig& stack, bool has_cross) {
  const double heads = (has_cross ? 4 : 2) * stack.heads + 2 * stack.key_heads;
  return config.width * (heads * stack.head_size + (config.gated ? 3.0 : 2.0) * stack.hidden_width);
}

}  // namespace

// The examples of one pass, laid end to end.
struct Learner::Part {
  void add(const corpus::Example& example, unsigned key) {
    const std::vector<int>& target = example.target;
    if (!example.source.empty()) sources.add(example.source);
    inputs.add({target.begin(), target.end() - 1});
    labels.insert(labels.end(), target.begin() + 1, target.end());
    weights.insert(weights.end(), example.weights.begin(), example.weights.end());
    weights.resize(labels.size(), 1);
    for (size_t i = 0; i < example.source.size(); ++i)
      source_keys.push_back(static_cast<int>(ops::scramble(key + 2 * i)));
    for (size_t i = 1; i < target.size(); ++i)
      target_keys.push_back(static_cast<int>(ops::scramble(key + 2 * i + 1)));
  }

  model::PackedSequences sources;
  model::PackedSequences inputs;
  std::vector<int> labels;
  std::vector<float> weights;
  std::vector<int> source_keys;
  std::vector<int> target_keys;
};

Learner::Learner(ops::Backend& backend, const model::Config& config, const Options& options)
    : backend_(backend),
      options_(options),
      parameters_(backend, config, options.averages),
      model_(backend, config, parameters_) {}

Index Learner::fit_pass_tokens(int max_length) const {
  const model::Config& config = model_.config();
  const Index narrow = size_of(backend_.traits().activation_type);
  const Index kept = options_.recompute ? 0 : 1;
  const Index join_bytes = config.width * (4 + kept * narrow);
  Index token_bytes =
      config.width * Index{24} + 3 * narrow * config.decoder.hidden_width;  // Gradients on their way.
  for (const model::StackConfig* stack : {&config.encoder, &config.decoder}) {
    const Index attentions = stack == &config.decoder && config.encoder.layers > 0 ? 2 : 1;
    token_bytes +=
        stack->layers *
        (attentions * (join_bytes + narrow * 2 * (stack->heads + stack->key_heads) * stack->head_size) +
         join_bytes + narrow * stack->hidden_width * ((config.gated ? 2 : 1) + kept));
  }
  // The arena takes up to half as much again as is in use, and validation needs room too.
  const Index room = backend_.available_bytes() * 55 / 100 - backend_.traits().chunk_logits * narrow;
  Index tokens = backend_.traits().training_tokens;
  while (tokens > max_length && tokens * token_bytes > room) tokens /= 2;
  return std::max<Index>(tokens, max_length);
}

// A product's two gradients cost as much as it does, each.
double Learner::flops_of(const corpus::Example& example) const {
  const model::Config& config = model_.config();
  const model::StackConfig& encoder = config.encoder;
  const model::StackConfig& decoder = config.decoder;
  const auto source = static_cast<double>(example.source.size());
  const auto target = static_cast<double>(labels_of(example));
  const double per_source = encoder.layers * (layer_weights(config, encoder, false) +
                                              2 * source * encoder.heads * encoder.head_size) +
                            2.0 * decoder.layers * config.width * decoder.key_heads * decoder.head_size;
  const double per_target = decoder.layers * (layer_weights(config, decoder, encoder.layers > 0) +
                                              (target + 2 * source) * decoder.heads * decoder.head_size) +
                            static_cast<double>(config.width) * decoder.vocabulary;
  return 6 * (source * per_source + target * per_target);
}

Tensor Learner::run_pass(const Part& part, float gradient_scale) {
  const model::Config& config = model_.config();
  const Index rows = backend_.bucket(part.inputs.rows());
  std::vector<float> weights = part.weights;
  weights.resize(rows);
  ops::CrossEntropy loss;
  loss.classes = config.decoder.vocabulary - (options_.frozen_token == config.decoder.vocabulary - 1 ? 1 : 0);
  loss.labels = model::stage_by_row(backend_, part.labels, 0);
  loss.weights = backend_.staged(weights);
  loss.smoothing = options_.label_smoothing;
  loss.gradient_scale = gradient_scale;
  loss.losses = backend_.temporary(rows, 1, DType::kFloat32);

  ops::Tape tape(backend_, {[this](const Tensor& parameter) { return parameters_.gradient_of(parameter); },
                            options_.dropout, options_.recompute, options_.frozen_token});
  model::Pass pass = part.inputs.stage(backend_);
  if (config.encoder.layers > 0) {
    pass.cross = part.inputs.attending_to(backend_, part.sources);
    tape.set_dropout_keys(model::stage_by_row(backend_, part.source_keys, 0));
    pass.encoded = model_.encode(part.sources.stage(backend_));
  }
  tape.set_dropout_keys(model::stage_by_row(backend_, part.target_keys, 0));
  tape.learn(model_.decode(pass), model_.output_layer(), loss);
  return loss.losses;
}

Learner::Totals Learner::add_gradients(const std::vector<corpus::Example>& examples, Index step,
                                       Index pass_tokens, float loss_scale) {
  Totals totals;
  Index tokens = 0;
  for (const corpus::Example& example : examples) {
    totals.labels += labels_of(example);
    totals.flops += flops_of(example);
    tokens += tokens_of(example);
  }
  std::vector<Tensor> losses;
  for (size_t next = 0; next < examples.size();) {
    // Passes of even size, of which the last is no sliver.
    const Index share = ceil_div(tokens, ceil_div(tokens, pass_tokens));
    Part part;
    for (Index taken = 0; next < examples.size() && taken < share; ++next) {
      part.add(examples[next], hash_of({options_.seed, static_cast<uint64_t>(step), next}));
      taken += tokens_of(examples[next]);
      tokens -= tokens_of(examples[next]);
    }
    losses.push_back(run_pass(part, loss_scale / static_cast<float>(totals.labels)));
  }
  for (const Tensor& part : losses) {
    const std::vector<float> values = backend_.floats_of(part);
    totals.loss = std::accumulate(values.begin(), values.end(), totals.loss);
  }
  return totals;
}

}  // namespace tolka::train
