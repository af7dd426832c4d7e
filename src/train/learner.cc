#include "train/learner.h"

#include <algorithm>
#include <cmath>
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

// Adds the rows' keys for dropout, and gives a dropped token the embedding of zeros.
std::vector<int> keyed(std::vector<int> tokens, unsigned first_key, float rate, std::vector<int>& keys) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    const unsigned key = ops::scramble(first_key + 2 * i);
    keys.push_back(static_cast<int>(key));
    if (rate > 0 && ops::scramble(key) < std::ldexp(rate, 32)) tokens[i] = ops::kZeroEmbedding;
  }
  return tokens;
}

}  // namespace

const char* untrainable_part(const model::Config& config) {
  const bool is_pre_norm = config.norm_place == model::NormPlace::kBeforeSublayer;
  if (!config.has_decoder()) return "no decoder";
  if (config.mel_bins > 0) return "an encoder of sound";
  if (config.positions == model::Positions::kRotary || config.head_norms) return "rotary positions";
  if (is_pre_norm && config.embedding_norm) return "a norm of its embeddings before a pre-norm stack";
  if (is_pre_norm && !config.last_norm) return "no last norm";
  return nullptr;
}

// The examples of one pass, laid end to end.
struct Learner::Part {
  void add(const corpus::Example& example, unsigned key, const Options& options) {
    const std::vector<int>& target = example.target;
    if (!example.source.empty()) sources.add(keyed(example.source, key, options.source_dropout, source_keys));
    inputs.add(keyed({target.begin(), target.end() - 1}, key + 3, options.target_dropout, target_keys));
    labels.insert(labels.end(), target.begin() + 1, target.end());
    weights.insert(weights.end(), example.weights.begin(), example.weights.end());
    weights.resize(labels.size(), 1);
    auto link = example.links.begin();
    for (int label = 0; options.alignment_weight > 0 && label < labels_of(example); ++label) {
      for (; link != example.links.end() && link->target == label; ++link) links.push_back(link->source);
      link_starts.push_back(static_cast<int>(links.size()));
    }
  }

  model::PackedSequences sources;
  model::PackedSequences inputs;
  std::vector<int> labels;
  std::vector<float> weights;
  std::vector<int> source_keys;
  std::vector<int> target_keys;
  std::vector<int> links;
  std::vector<int> link_starts{0};
};

Learner::Totals& Learner::Totals::operator+=(const Totals& more) {
  loss += more.loss;
  labels += more.labels;
  flops += more.flops;
  alignment_loss += more.alignment_loss;
  links += more.links;
  return *this;
}

Learner::Learner(ops::Backend& backend, const model::Config& config, const Options& options, const Team* team)
    : backend_(backend),
      options_(options),
      parameters_(backend, config, options.averages, options.rounds, team),
      model_(backend, config, parameters_) {
  require(options.alignment_weight == 0 || (config.has_encoder() && config.alignment_heads == 1),
          "guided alignment needs a translator whose alignments come from one head");
}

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

std::array<Tensor, 2> Learner::run_pass(const Part& part, float gradient_scale, bool is_last_of_share) {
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

  std::function<void(const Tensor&)> completed;
  if (is_last_of_share) completed = [this](const Tensor& parameter) { parameters_.complete(parameter); };
  ops::Tape tape(backend_, {[this](const Tensor& parameter) { return parameters_.gradient_of(parameter); },
                            options_.dropout, options_.recompute, options_.frozen_token,
                            options_.attention_dropout, options_.hidden_dropout, completed});
  model::Pass pass = part.inputs.stage(backend_);
  if (config.encoder.layers > 0) {
    pass.cross = part.inputs.attending_to(backend_, part.sources);
    tape.begin_stack(model::stage_by_row(backend_, part.source_keys, 0), 1 / (1 - options_.source_dropout));
    pass.encoded = model_.encode(part.sources.stage(backend_));
  }
  ops::AlignmentLoss guide;
  if (options_.alignment_weight > 0) {
    std::vector<int> starts = part.link_starts;
    starts.resize(rows + 1, starts.back());
    guide = {backend_.staged(starts), model::stage_by_row(backend_, part.links, 0),
             gradient_scale * options_.alignment_weight, backend_.temporary(rows, 1, DType::kFloat32)};
    tape.guide(guide);
    pass.aligned = pass.cross;
    pass.alignments = backend_.temporary(rows, pass.cross.max_keys, DType::kFloat32);
  }
  tape.begin_stack(model::stage_by_row(backend_, part.target_keys, 0), 1 / (1 - options_.target_dropout));
  tape.learn(model_.decode(pass), model_.output_layer(), loss);
  return {loss.losses, guide.losses};
}

Learner::Totals Learner::add_gradients(const std::vector<corpus::Example>& examples, Index step,
                                       Index pass_tokens, float loss_scale, std::optional<Share> share) {
  Totals totals;
  Index tokens = 0;
  for (const corpus::Example& example : examples) {
    totals.labels += labels_of(example);
    totals.links += static_cast<Index>(example.links.size());
    totals.flops += flops_of(example);
    tokens += tokens_of(example);
  }
  const Share own = share.value_or(Share{0, totals.labels, true});
  const float scale = own.counts ? loss_scale / static_cast<float>(own.labels) : 0;
  std::vector<std::array<Tensor, 2>> losses;
  for (size_t next = 0; next < examples.size();) {
    // Passes of even size, of which the last is no sliver.
    const Index even = ceil_div(tokens, ceil_div(tokens, pass_tokens));
    std::vector<size_t> chosen;
    for (Index taken = 0; next < examples.size() && taken < even; ++next) {
      chosen.push_back(next);
      taken += tokens_of(examples[next]);
      tokens -= tokens_of(examples[next]);
    }
    // A GPU's attention starts from the end, and is done sooner if it meets the longest first.
    std::stable_sort(chosen.begin(), chosen.end(),
                     [&](size_t a, size_t b) { return tokens_of(examples[a]) < tokens_of(examples[b]); });
    Part part;
    for (const size_t i : chosen)
      part.add(examples[i], hash_of({options_.seed, static_cast<uint64_t>(step), own.first + i}), options_);
    losses.push_back(run_pass(part, scale, share && next == examples.size()));
  }
  parameters_.hold(options_.holds_norm_biases);
  if (share) parameters_.sum_gradients();
  if (!own.counts) return {};
  const auto add = [&](const Tensor& rows, double& sum) {
    const std::vector<float> values = backend_.floats_of(rows);
    sum = std::accumulate(values.begin(), values.end(), sum);
  };
  for (const auto& part : losses) {
    add(part[0], totals.loss);
    if (part[1]) add(part[1], totals.alignment_loss);
  }
  totals.alignment_loss *= options_.alignment_weight;
  return totals;
}

}  // namespace tolka::train
