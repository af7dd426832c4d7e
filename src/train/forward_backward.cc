#include "train/forward_backward.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/ascii.h"
#include "core/error.h"
#include "model/packed_sequences.h"
#include "ops/training/tape.h"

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

// The weights that a token of one layer meets in GEMMs, but for cross-attention's keys and values.
double layer_weights(const model::Config& config, const model::StackConfig& stack, bool has_cross) {
  const double heads = (has_cross ? 4 : 2) * stack.heads + 2 * stack.kv_heads;
  return config.width * (heads * stack.head_size + (config.gated ? 3.0 : 2.0) * stack.hidden_width);
}

// One side of a pass's examples, laid end to end.
struct Side {
  // A dropped token gets the embedding of zeros.
  void add(std::vector<int> tokens, unsigned first_key, float rate, int position_offset = 0) {
    for (size_t i = 0; i < tokens.size(); ++i) {
      const unsigned key = ops::scramble(first_key + 2 * i);
      keys.push_back(static_cast<int>(key));
      if (rate > 0 && ops::scramble(key) < std::ldexp(rate, 32)) tokens[i] = ops::kZeroEmbedding;
    }
    sequences.add(tokens, position_offset);
  }

  model::PackedSequences sequences;
  std::vector<int> keys;  // Of each row, for dropout.
};

// What the rows of the target side are to predict.
struct Answers {
  void add(const corpus::Example& example, bool with_links) {
    labels.insert(labels.end(), example.target.begin() + 1, example.target.end());
    weights.insert(weights.end(), example.weights.begin(), example.weights.end());
    weights.resize(labels.size(), 1);
    auto link = example.links.begin();
    for (int label = 0; with_links && label < labels_of(example); ++label) {
      for (; link != example.links.end() && link->target == label; ++link) links.push_back(link->source);
      link_starts.push_back(static_cast<int>(links.size()));
    }
  }

  std::vector<int> labels;
  std::vector<float> weights;
  std::vector<int> links;
  std::vector<int> link_starts{0};
};

FlatParameters::Policy policy_of(const ForwardBackward::Options& options) {
  return [options](const model::Parameter& parameter) {
    FlatParameters::Treatment treatment;
    treatment.is_trained = !options.holds_norm_biases || !ends_with(parameter.name, "norm.bias");
    treatment.is_decayed = options.decays_vectors || parameter.shape.size() == 2;
    return treatment;
  };
}

}  // namespace

const char* untrainable_part(const model::Config& config) {
  if (!config.has_decoder()) return "no decoder";
  if (config.mel_bins > 0) return "an encoder of sound";
  return nullptr;
}

ForwardBackward::Totals& ForwardBackward::Totals::operator+=(const Totals& more) {
  loss += more.loss;
  labels += more.labels;
  flops += more.flops;
  alignment_loss += more.alignment_loss;
  links += more.links;
  return *this;
}

ForwardBackward::ForwardBackward(ops::Backend& backend, const model::Config& config, const Options& options,
                                 const ProcessGroup* group)
    : backend_(backend),
      options_(options),
      parameters_(backend, config, policy_of(options), options.averages, options.rounds, group),
      model_(backend, config, parameters_) {
  require(options.alignment_weight == 0 || (config.has_encoder() && config.alignment_heads == 1),
          "guided alignment needs a translator whose alignments come from one head");
}

Index ForwardBackward::fit_pass_tokens(int max_length) const {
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
        ((config.output_norms ? 2 * join_bytes : 0) +
         (config.head_norms ? narrow * (stack->heads + stack->kv_heads) * stack->head_size : 0) +
         attentions * (join_bytes + narrow * 2 * (stack->heads + stack->kv_heads) * stack->head_size) +
         join_bytes + narrow * stack->hidden_width * ((config.gated ? 2 : 1) + kept));
  }
  // The arena takes up to half as much again as is in use, and validation needs room too.
  const Index room = backend_.available_bytes() * 55 / 100 - backend_.traits().chunk_logits * narrow;
  Index tokens = backend_.traits().training_tokens;
  while (tokens > max_length && tokens * token_bytes > room) tokens /= 2;
  return std::max<Index>(tokens, max_length);
}

// A GEMM's two gradients cost as much as it does, each.
double ForwardBackward::flops_of(const corpus::Example& example) const {
  const model::Config& config = model_.config();
  const model::StackConfig& encoder = config.encoder;
  const model::StackConfig& decoder = config.decoder;
  const auto source = static_cast<double>(example.source.size());
  const auto target = static_cast<double>(labels_of(example));
  const double per_source = encoder.layers * (layer_weights(config, encoder, false) +
                                              2 * source * encoder.heads * encoder.head_size) +
                            2.0 * decoder.layers * config.width * decoder.kv_heads * decoder.head_size;
  const double per_target = decoder.layers * (layer_weights(config, decoder, encoder.layers > 0) +
                                              (target + 2 * source) * decoder.heads * decoder.head_size) +
                            static_cast<double>(config.width) * decoder.vocabulary;
  return 6 * (source * per_source + target * per_target);
}

std::array<Tensor, 2> ForwardBackward::run_pass(const std::vector<Keyed>& part, float gradient_scale,
                                                bool is_last_of_share, Tensor& room) {
  const model::Config& config = model_.config();
  std::function<void(const Tensor&)> completed;
  if (is_last_of_share) completed = [this](const Tensor& parameter) { parameters_.complete(parameter); };
  ops::Tape tape(backend_, {[this](const Tensor& parameter) { return parameters_.gradient_of(parameter); },
                            options_.dropout, options_.recompute, options_.frozen_token,
                            options_.attention_dropout, options_.hidden_dropout, completed});
  Side sources;
  Tensor encoded;
  if (config.encoder.layers > 0) {
    for (const auto& [example, key] : part) sources.add(example->source, key, options_.source_dropout);
    tape.begin_stack(model::stage_by_row(backend_, sources.keys, 0), 1 / (1 - options_.source_dropout));
    encoded = model_.encode(sources.sequences.stage(backend_));
  }

  // A GPU is at work on the encoder meanwhile.
  Side inputs;
  Answers answers;
  for (const auto& [example, key] : part) {
    inputs.add({example->target.begin(), example->target.end() - 1}, key + 3, options_.target_dropout,
               config.position_offset(labels_of(*example)));
    answers.add(*example, options_.alignment_weight > 0);
  }
  model::Pass pass = inputs.sequences.stage(backend_);
  if (encoded) pass.cross = inputs.sequences.attending_to(backend_, sources.sequences);
  pass.encoded = std::move(encoded);
  const Index rows = pass.tokens.rows;
  answers.weights.resize(rows);
  ops::CrossEntropy loss;
  loss.classes = config.decoder.vocabulary - (options_.frozen_token == config.decoder.vocabulary - 1 ? 1 : 0);
  loss.labels = model::stage_by_row(backend_, answers.labels, 0);
  loss.weights = backend_.staged(answers.weights);
  loss.smoothing = options_.label_smoothing;
  loss.gradient_scale = gradient_scale;
  if (room.rows < rows)
    room = Tensor::over(backend_.allocate_visible(2 * rows * size_of(DType::kFloat32)), 2 * rows, 1,
                        DType::kFloat32);
  loss.losses = room.slice(0, rows);
  ops::AlignmentLoss guide;
  if (options_.alignment_weight > 0) {
    answers.link_starts.resize(rows + 1, static_cast<int>(answers.links.size()));
    guide = {backend_.staged(answers.link_starts), model::stage_by_row(backend_, answers.links, 0),
             gradient_scale * options_.alignment_weight, backend_.temporary(rows, 1, DType::kFloat32)};
    tape.guide(guide);
    pass.aligned = pass.cross;
    pass.alignments = backend_.temporary(rows, pass.cross.max_keys, DType::kFloat32);
  }
  tape.begin_stack(model::stage_by_row(backend_, inputs.keys, 0), 1 / (1 - options_.target_dropout));
  tape.backward(model_.decode(pass), model_.output_layer(), loss);
  return {loss.losses, guide.losses};
}

ForwardBackward::Totals ForwardBackward::accumulate_gradients(const std::vector<corpus::Example>& examples,
                                                              Index step, Index pass_tokens, float loss_scale,
                                                              std::optional<Share> share) {
  Totals totals;
  Index tokens = 0;
  for (const corpus::Example& example : examples) {
    totals.labels += example.scored_labels();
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
    std::vector<Keyed> part;
    for (Index taken = 0; next < examples.size() && taken < even; ++next) {
      part.push_back(
          {&examples[next], hash_of({options_.seed, static_cast<uint64_t>(step), own.first + next})});
      taken += tokens_of(examples[next]);
      tokens -= tokens_of(examples[next]);
    }
    // A GPU's attention starts from the end, and is done sooner if it meets the longest first.
    std::stable_sort(part.begin(), part.end(), [](const Keyed& a, const Keyed& b) {
      return tokens_of(*a.example) < tokens_of(*b.example);
    });
    if (loss_rooms_.size() == losses.size()) loss_rooms_.emplace_back();
    Tensor& room = loss_rooms_[losses.size()];
    if (!loss_rooms_.front()) backend_.prepare([&] { run_pass(part, scale, false, room); });
    losses.push_back(run_pass(part, scale, share && next == examples.size(), room));
  }
  parameters_.drop_frozen_gradients();
  if (share) parameters_.sum_gradients();
  if (!own.counts) return {};
  // A GPU is at work on the last backward pass meanwhile.
  backend_.wait_event(ops::Tape::kLossEvent);
  for (const auto& [of_labels, of_links] : losses) {
    totals.loss = std::accumulate(of_labels.as<float>(), of_labels.row<float>(of_labels.rows), totals.loss);
    if (!of_links) continue;
    const std::vector<float> values = backend_.floats_of(of_links);
    totals.alignment_loss = std::accumulate(values.begin(), values.end(), totals.alignment_loss);
  }
  totals.alignment_loss *= options_.alignment_weight;
  return totals;
}

}  // namespace tolka::train
