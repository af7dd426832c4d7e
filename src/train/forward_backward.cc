#include "train/forward_backward.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/gathered_weights.h"
#include "model/packed_sequences.h"
#include "ops/training/tape.h"
#include "train/memory.h"

namespace tolka::train {
namespace {

Index labels_of(const corpus::Example& example) {
  return static_cast<Index>(example.target.size()) - 1;
}

Index source_rows(const corpus::Example& example, const model::Config& config) {
  return example.sound ? ceil_div(static_cast<Index>(example.sound->size()) / config.mel_bins, 2)
                       : static_cast<Index>(example.source.size());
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
  void add_sound(const std::vector<float>& frames, unsigned first_key, const model::Config& config) {
    sequences.add_sound(frames, config);
    for (unsigned i = 0; static_cast<Index>(keys.size()) < sequences.rows(); ++i)
      keys.push_back(static_cast<int>(ops::scramble(first_key + 2 * i)));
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

  // Leaves out the labels with no weight, such as a prompt's, which need no logits.
  ops::Tape::ScoredRows compact(ops::Backend& backend) {
    const auto unscored = static_cast<size_t>(std::count(weights.begin(), weights.end(), 0.0F));
    if (unscored == 0 || unscored == labels.size()) return {};
    std::vector<int> places(labels.size(), ops::kNone);
    std::vector<int> rows;
    for (size_t row = 0; row < places.size(); ++row) {
      if (weights[row] == 0) continue;
      labels[rows.size()] = labels[row];
      weights[rows.size()] = weights[row];
      places[row] = static_cast<int>(rows.size());
      rows.push_back(static_cast<int>(row));
    }
    labels.resize(rows.size());
    weights.resize(rows.size());
    return {model::stage_by_row(backend, places, ops::kNone), model::stage_by_row(backend, rows, ops::kNone)};
  }

  std::vector<int> labels;
  std::vector<float> weights;
  std::vector<int> links;
  std::vector<int> link_starts{0};
};

FlatParameters::Policy policy_of(const ForwardBackward::Options& options, const model::Config& config) {
  return [options, hears = config.mel_bins > 0](const model::Parameter& parameter) {
    const std::string& name = parameter.name;
    const bool is_matrix = parameter.shape.size() == 2;
    // Whisper's positions of sound are sinusoids, and its keys have no bias.
    const bool is_fixed = hears && (name == "encoder.positions.weight" || ends_with(name, ".key.bias"));
    FlatParameters::Treatment treatment;
    const formats::ParameterName parts(name);
    const bool holds_bias = ends_with(parts.part, "norm")      ? options.holds_norm_biases
                            : starts_with(parts.part, "self.") ? options.holds_attention_biases
                                                               : starts_with(parts.part, "feed_forward.") &&
                                                                     options.holds_feed_forward_biases;
    treatment.is_trained = !is_fixed && !(parts.is_bias && holds_bias);
    treatment.is_decayed = options.decays_vectors || (is_matrix && !is_fixed);
    treatment.uses_muon =
        options.uses_muon && is_matrix && parts.layer >= 0 && !ends_with(name, ".relative_bias.weight");
    return treatment;
  };
}

}  // namespace

ForwardBackward::Totals& ForwardBackward::Totals::operator+=(const Totals& more) {
  loss += more.loss;
  labels += more.labels;
  flops += more.flops;
  alignment_loss += more.alignment_loss;
  links += more.links;
  return *this;
}

ForwardBackward::ForwardBackward(ops::Backend& backend, const model::Config& config, const Options& options,
                                 const ProcessGroup* group, const model::ParameterSource& frozen)
    : backend_(backend),
      options_(options),
      frozen_(config.lora.rank > 0 ? std::make_unique<FrozenModel>(backend, config, frozen) : nullptr),
      parameters_(backend, config, policy_of(options, config), options.averages, options.rounds, group),
      model_(model_in(parameters_, config, backend)) {
  require(options.alignment_weight == 0 || (config.has_encoder() && config.alignment_heads == 1),
          "guided alignment needs a translator whose alignments come from one head");
}

std::unique_ptr<model::Transformer> ForwardBackward::model_in(model::ParameterStore& trained,
                                                              const model::Config& config,
                                                              ops::Backend& backend) const {
  return std::make_unique<model::Transformer>(backend, config, frozen_ ? *frozen_->with(trained) : trained);
}

// A back end that trains in FP8 would otherwise round them.
std::unique_ptr<model::Transformer> ForwardBackward::model_with(const model::ParameterSource& trained,
                                                                ops::Backend& backend) const {
  return model_in(*model::load_for_decoding(backend, trained, /*keeps_format=*/true), model_->config(),
                  backend);
}

Index ForwardBackward::tokens_of(const corpus::Example& example) const {
  return std::max(labels_of(example), source_rows(example, model_->config()));
}

// A GEMM's two gradients cost as much as it does, each, and a frozen matrix has only one.
double ForwardBackward::flops_of(const corpus::Example& example) const {
  const model::Config& config = model_->config();
  const model::StackConfig& encoder = config.encoder;
  const model::StackConfig& decoder = config.decoder;
  const auto source = static_cast<double>(source_rows(example, config));
  const auto target = static_cast<double>(labels_of(example));
  const double per_source = encoder.layers * (layer_weights(config, encoder, false) +
                                              2 * source * encoder.heads * encoder.head_size) +
                            2.0 * decoder.layers * config.width * decoder.kv_heads * decoder.head_size;
  const double per_target = decoder.layers * (layer_weights(config, decoder, encoder.layers > 0) +
                                              (target + 2 * source) * decoder.heads * decoder.head_size) +
                            static_cast<double>(config.width) * decoder.vocabulary;
  return (frozen_ ? 4 : 6) * (source * per_source + target * per_target);
}

std::array<Tensor, 2> ForwardBackward::run_pass(const std::vector<Keyed>& part, float gradient_scale,
                                                bool is_last_of_share, Tensor& room) {
  const model::Config& config = model_->config();
  std::function<void(const Tensor&)> completed;
  // LoRA's gradients are few, and are summed at the end.
  if (is_last_of_share && !frozen_)
    completed = [this](const Tensor& parameter) { parameters_.complete(parameter); };
  ops::Tape tape(backend_, {[this](const Tensor& parameter) { return parameters_.gradient_of(parameter); },
                            options_.dropout, options_.recompute, options_.frozen_token,
                            options_.attention_dropout, options_.hidden_dropout, completed});
  Side sources;
  Tensor encoded;
  if (config.encoder.layers > 0) {
    for (const auto& [example, key] : part) {
      example->sound ? sources.add_sound(*example->sound, key, config)
                     : sources.add(example->source, key, options_.source_dropout);
    }
    tape.begin_stack(model::stage_by_row(backend_, sources.keys, 0), 1 / (1 - options_.source_dropout));
    encoded = model_->encode(sources.sequences.stage(backend_));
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
  const ops::Tape::ScoredRows scored = answers.compact(backend_);
  ops::CrossEntropy loss;
  loss.classes = config.decoder.vocabulary - (options_.frozen_token == config.decoder.vocabulary - 1 ? 1 : 0);
  loss.labels = model::stage_by_row(backend_, answers.labels, 0);
  answers.weights.resize(loss.labels.rows);
  loss.weights = backend_.staged(answers.weights);
  loss.smoothing = options_.label_smoothing;
  loss.gradient_scale = gradient_scale;
  if (room.rows < rows)
    room = Tensor::over(backend_.allocate_visible(2 * rows * size_of(DType::kFloat32)), 2 * rows, 1,
                        DType::kFloat32);
  loss.losses = room.slice(0, loss.labels.rows);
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
  tape.backward(model_->decode(pass), model_->output_layer(), loss, scored);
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
  if (loss_rooms_.empty() && must_recompute(backend_, model_->config(), std::min(tokens, pass_tokens)))
    options_.recompute = true;
  std::vector<std::array<Tensor, 2>> losses;
  for (size_t next = 0; next < examples.size();) {
    // Passes of even size, of which the last is no sliver.
    const Index even = ceil_div(tokens, ceil_div(tokens, pass_tokens));
    std::vector<Keyed> part;
    for (Index taken = 0; next < examples.size() && taken < even; ++next) {
      if (taken > 0 && taken + tokens_of(examples[next]) > pass_tokens + pass_tokens / 8) break;
      part.push_back(
          {&examples[next], hash_of({options_.seed, static_cast<uint64_t>(step), own.first + next})});
      taken += tokens_of(examples[next]);
      tokens -= tokens_of(examples[next]);
    }
    // A GPU's attention starts from the end, and is done sooner if it meets the longest first.
    std::stable_sort(part.begin(), part.end(), [&](const Keyed& a, const Keyed& b) {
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
