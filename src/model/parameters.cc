#include "model/parameters.h"

#include <cmath>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "model/positions.h"
#include "ops/reference_backend.h"

namespace tolka::model {

// Asks the store for every parameter that the config implies.
class Parameters::Loader {
 public:
  Loader(Parameters& parameters, ops::Backend& backend, const Config& config, ParameterStore& store)
      : parameters_(parameters), backend_(backend), config_(config), store_(store) {}

  void load() {
    if (config_.positions == Positions::kSinusoidal) {
      sinusoids_ = Tensor::over(backend_.constant(sinusoids(config_)).owner, config_.max_positions,
                                config_.width, DType::kFloat32);
    }
    const ops::Weights* table = config_.has_decoder() ? load_decoder() : nullptr;
    if (config_.mel_bins > 0) {
      parameters_.convolutions = {
          weights({{"encoder.first_convolution", config_.width}}, Index{3} * config_.mel_bins, true),
          weights({{"encoder.second_convolution", config_.width}}, Index{3} * config_.width, true)};
    } else if (config_.has_encoder() && (table == nullptr || !config_.share_embeddings)) {
      table = embedding("encoder", config_.encoder);
    }
    if (config_.has_encoder())
      parameters_.encoder = stack("encoder", config_.encoder, table, /*is_decoder=*/false);
    if (config_.estimator.is_comet()) load_estimator(config_.estimator);
    store_.finish();
    for (const auto& [weights, lora] : loras_) weights->lora = lora;
  }

 private:
  struct Part {
    std::string name;
    Index outputs;
    bool lacks_bias = false;  // Though the parts that it is stacked with have theirs.
  };

  // Returns its table of embeddings.
  const ops::Weights* load_decoder() {
    const Index vocabulary = config_.decoder.vocabulary;
    ops::Weights& output = parameters_.weights_.emplace_back();
    std::vector<Parameter> biases;
    if (config_.output_bias) biases.push_back({"output.bias", {vocabulary}});
    store_.place(
        {{config_.tie_output ? "decoder.embedding.weight" : "output.weight", {vocabulary, config_.width}}},
        biases, output);
    store_.note_token_table();
    parameters_.output = &output;
    const ops::Weights* table = config_.tie_output ? &output : embedding("decoder", config_.decoder);
    parameters_.decoder = stack("decoder", config_.decoder, table, /*is_decoder=*/true);
    if (parameters_.decoder.last_norm != nullptr) {
      parameters_.norms_.back().scale = config_.output_scale;
      store_.note_output_norm(last_gain_, output, config_.has_encoder() && config_.mel_bins == 0);
    } else {
      require(config_.output_scale == 1, "a decoder with no last norm cannot scale its output");
    }
    return table;
  }

  void load_estimator(const EstimatorConfig& config) {
    const Index vectors =
        config.kind == EstimatorKind::kUnified ? 1 : (config.kind == EstimatorKind::kRegression ? 6 : 4);
    Index inputs = vectors * config_.width;
    for (size_t i = 0; i <= config.hidden_widths.size(); ++i) {
      const Index outputs = i < config.hidden_widths.size() ? config.hidden_widths[i] : 1;
      parameters_.estimator.push_back(
          store_.place({fmt::format("estimator.{}.weight", i), {outputs, inputs}}));
      parameters_.estimator.push_back(store_.place({fmt::format("estimator.{}.bias", i), {outputs}}));
      inputs = outputs;
    }
  }

  const ops::Weights* weights(const std::vector<Part>& parts, Index inputs, bool has_biases) {
    std::vector<Parameter> matrices;
    std::vector<Parameter> biases;
    for (const Part& part : parts) {
      matrices.push_back({part.name + ".weight", {part.outputs, inputs}});
      if (has_biases) biases.push_back({part.lacks_bias ? "" : part.name + ".bias", {part.outputs}});
    }
    store_.place(matrices, biases, parameters_.weights_.emplace_back());
    return &parameters_.weights_.back();
  }

  const ops::Weights* layer_weights(const std::vector<Part>& parts, Index inputs, bool has_biases) {
    const ops::Weights* result = weights(parts, inputs, has_biases);
    const Index rank = config_.lora.rank;
    if (rank == 0) return result;
    LoraParameters factors;
    for (const Part& part : parts) {
      if (factors.downs.empty() || !config_.lora.shares_inputs)
        factors.downs.push_back({part.name + ".lora_a", {rank, inputs}});
      factors.ups.push_back({part.name + ".lora_b", {part.outputs, rank}});
    }
    loras_.emplace_back(&parameters_.weights_.back(), store_.place_lora(factors));
    return result;
  }

  const ops::Weights* embedding(const std::string& name, const StackConfig& sizes) {
    const ops::Weights* table =
        weights({{name + ".embedding", sizes.vocabulary}}, config_.width, /*has_biases=*/false);
    store_.note_token_table();
    return table;
  }

  const ops::Norm* norm(const std::string& name) {
    ops::Norm& norm = parameters_.norms_.emplace_back();
    norm.kind = config_.norm;
    norm.epsilon = config_.norm_epsilon;
    norm.gain = store_.place(last_gain_ = {name + ".weight", {config_.width}});
    if (config_.biases) norm.bias = store_.place({name + ".bias", {config_.width}});
    return &norm;
  }

  // With no inner width, there is no output projection.
  Sublayer sublayer(const std::string& name, const LayerConfig& layer, std::vector<Part> in,
                    Index inner_width, bool input_biases = false) {
    for (Part& part : in) part.name = name + "." + part.name;
    Sublayer result;
    result.in = layer_weights(in, config_.width, config_.biases || input_biases);
    if (inner_width > 0)
      result.out = layer_weights({{name + ".out", config_.width}}, inner_width, config_.biases);
    if (inner_width > 0 && layer.output_norms) result.output_norm = norm(name + ".output_norm");
    result.norm = norm(name + ".norm");
    if (config_.norm_place == NormPlace::kAfterResidual) std::swap(result.norm, deferred_norm_);
    return result;
  }

  ops::RopeParameters rope(const std::string& name, const StackConfig& sizes, const RopeConfig& rope) {
    ops::RopeParameters result{sizes.heads, sizes.kv_heads, sizes.head_size, {}, {}, config_.norm_epsilon,
                               {}};
    if (config_.positions == Positions::kRope)
      result.frequencies = backend_.constant(rope_frequencies(rope, rope.divisors, sizes.head_size));
    if (rope.short_positions > 0)
      result.long_frequencies =
          backend_.constant(rope_frequencies(rope, rope.long_divisors, sizes.head_size));
    result.factor = rope.attention_factor;
    result.norms_last = config_.head_norms_last;
    if (config_.head_norms) {
      result.query_gain = store_.place({name + ".query_norm.weight", {sizes.head_size}});
      result.key_gain = store_.place({name + ".key_norm.weight", {sizes.head_size}});
    }
    return result;
  }

  Layer layer(const std::string& name, const StackConfig& sizes, const LayerConfig& config,
              const ops::RelativeBias& bias) {
    const Index queries = Index{sizes.heads} * sizes.head_size;
    const Index keys = Index{sizes.kv_heads} * sizes.head_size;
    Layer result;
    result.config = config;
    const float usual = config_.scale_attention ? 1 / std::sqrt(static_cast<float>(sizes.head_size)) : 1;
    const float scale = config_.attention_scale != 0 ? config_.attention_scale : usual;
    result.self_rule = {sizes.heads,   sizes.kv_heads, sizes.head_size,      scale, config.causal,
                        config.window, bias,           config_.attention_cap};
    result.self_rule.long_contexts = !config_.has_encoder();
    result.cross_rule = {sizes.heads, sizes.kv_heads, sizes.head_size, scale, /*causal=*/false, /*window=*/0,
                         {}};
    if (config.recurrent) {
      result.self = sublayer(name + ".self", config,
                             {{"input", config_.width, true}, {"forget", config_.width}}, 0, true);
    } else {
      result.self = sublayer(name + ".self", config, {{"query", queries}, {"key", keys}, {"value", keys}},
                             queries, config_.input_biases);
      result.rope = rope(name + ".self", sizes, config.rope);
    }
    if (config.cross_attends) {
      result.cross = sublayer(name + ".cross", config, {{"query", queries}}, queries);
      result.cross_kv = layer_weights({{name + ".cross.key", keys}, {name + ".cross.value", keys}},
                                      config_.width, config_.biases);
    }
    std::vector<Part> in{{"in", sizes.hidden_width}};
    if (config.gated) in.insert(in.begin(), {"gate", sizes.hidden_width});
    result.feed_forward = sublayer(name + ".feed_forward", config, in, sizes.hidden_width);
    return result;
  }

  Stack stack(const std::string& name, const StackConfig& sizes, const ops::Weights* table, bool is_decoder) {
    Stack result;
    result.embedding = {table, config_.embedding_scale, sinusoids_};
    if (config_.positions == Positions::kLearned) {
      result.embedding.positions = store_.place(
          {name + ".positions.weight",
           {is_decoder ? config_.max_positions : Index{config_.token_types} * config_.source_positions(),
            config_.width}});
    }
    if (config_.embedding_norm) {
      (config_.norm_place == NormPlace::kAfterResidual ? deferred_norm_ : result.first_norm) =
          norm(name + ".embedding_norm");
    }
    ops::RelativeBias bias;
    if (config_.relative_buckets > 0)
      bias.buckets = backend_.constant(relative_buckets(config_, /*causal=*/is_decoder));
    for (int i = 0; i < sizes.layers; ++i) {
      const std::string own = fmt::format("{}.{}", name, i);
      if (bias.buckets && (i == 0 || config_.bias_per_layer)) {
        bias.values = store_.place({(config_.bias_per_layer ? own + ".self" : name) + ".relative_bias.weight",
                                    {config_.relative_buckets, sizes.heads}});
      }
      result.layers.push_back(layer(own, sizes, config_.layer(is_decoder, i), bias));
    }
    if (config_.norm_place == NormPlace::kAfterResidual) {
      result.last_norm = std::exchange(deferred_norm_, nullptr);
    } else if (config_.last_norm) {
      result.last_norm = norm(name + ".norm");
    }
    return result;
  }

  Parameters& parameters_;
  ops::Backend& backend_;
  const Config& config_;
  ParameterStore& store_;
  Tensor sinusoids_;
  std::vector<std::pair<ops::Weights*, ops::Lora>> loras_;
  Parameter last_gain_;
  const ops::Norm* deferred_norm_ = nullptr;
};

Parameters::Parameters(ops::Backend& backend, const Config& config, ParameterStore& store) {
  Loader(*this, backend, config, store).load();
}

std::vector<Parameter> classifier_parameters(const Config& config) {
  if (config.labels == 0) return {};
  return {{"classifier.dense.weight", {config.width, config.width}},
          {"classifier.dense.bias", {config.width}},
          {"classifier.out.weight", {config.labels, config.width}},
          {"classifier.out.bias", {config.labels}}};
}

namespace {

struct Lister : ParameterStore {
  explicit Lister(const Config& config) {
    ops::ReferenceBackend backend;
    const Parameters parameters(backend, config, *this);
  }

  void place(const std::vector<Parameter>& matrices, const std::vector<Parameter>& biases,
             ops::Weights& /*target*/) override {
    all.insert(all.end(), matrices.begin(), matrices.end());
    std::copy_if(biases.begin(), biases.end(), std::back_inserter(all),
                 [](const Parameter& bias) { return !bias.name.empty(); });
  }
  Tensor place(const Parameter& parameter) override {
    all.push_back(parameter);
    return {};
  }
  ops::Lora place_lora(const LoraParameters& factors) override {
    loras.push_back(factors);
    return {};
  }

  std::vector<Parameter> all;
  std::vector<LoraParameters> loras;
};

}  // namespace

std::vector<Parameter> list_parameters(const Config& config) {
  std::vector<Parameter> all = Lister(config).all;
  for (const Parameter& parameter : classifier_parameters(config)) all.push_back(parameter);
  return all;
}

std::vector<LoraParameters> list_loras(const Config& config) {
  return Lister(config).loras;
}

std::vector<Parameter> trained_parameters(const Config& config) {
  if (config.lora.rank == 0) return list_parameters(config);
  std::vector<Parameter> all;
  for (const LoraParameters& factors : list_loras(config)) {
    all.insert(all.end(), factors.downs.begin(), factors.downs.end());
    all.insert(all.end(), factors.ups.begin(), factors.ups.end());
  }
  return all;
}

bool is_lora_factor(const std::string& name) {
  return ends_with(name, ".lora_a") || ends_with(name, ".lora_b");
}

}  // namespace tolka::model
