#include "model/parameters.h"

#include <cmath>
#include <utility>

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
    const Index vocabulary = config_.decoder.vocabulary;
    ops::Weights& output = parameters_.weights_.emplace_back();
    std::vector<Parameter> biases;
    if (config_.output_bias) biases.push_back({"output.bias", {vocabulary}});
    store_.place(
        {{config_.tie_output ? "decoder.embedding.weight" : "output.weight", {vocabulary, config_.width}}},
        biases, output);
    parameters_.output = &output;
    const ops::Weights* table = config_.tie_output ? &output : embedding("decoder", config_.decoder);
    if (config_.positions == Positions::kSinusoidal) {
      sinusoids_ = Tensor::over(backend_.constant(sinusoids(config_)).owner, config_.max_positions,
                                config_.width, DType::kFloat32);
    }
    parameters_.decoder = stack("decoder", config_.decoder, table, /*is_decoder=*/true);
    parameters_.norms_.back().scale = config_.output_scale;
    if (config_.encoder.layers > 0) {
      if (!config_.share_embeddings) table = embedding("encoder", config_.encoder);
      parameters_.encoder = stack("encoder", config_.encoder, table, /*is_decoder=*/false);
    }
    store_.finish();
  }

 private:
  struct Part {
    std::string name;
    Index outputs;
  };

  const ops::Weights* weights(const std::vector<Part>& parts, Index inputs, bool has_biases) {
    std::vector<Parameter> matrices;
    std::vector<Parameter> biases;
    for (const Part& part : parts) {
      matrices.push_back({part.name + ".weight", {part.outputs, inputs}});
      if (has_biases) biases.push_back({part.name + ".bias", {part.outputs}});
    }
    store_.place(matrices, biases, parameters_.weights_.emplace_back());
    return &parameters_.weights_.back();
  }

  const ops::Weights* embedding(const std::string& name, const StackConfig& sizes) {
    return weights({{name + ".embedding", sizes.vocabulary}}, config_.width, /*has_biases=*/false);
  }

  const ops::Norm* norm(const std::string& name) {
    ops::Norm& norm = parameters_.norms_.emplace_back();
    norm.kind = config_.norm;
    norm.epsilon = config_.norm_epsilon;
    norm.gain = store_.place({name + ".weight", {config_.width}});
    if (config_.biases) norm.bias = store_.place({name + ".bias", {config_.width}});
    return &norm;
  }

  Sublayer sublayer(const std::string& name, std::vector<Part> in, Index inner_width) {
    for (Part& part : in) part.name = name + "." + part.name;
    Sublayer result;
    result.in = weights(in, config_.width, config_.biases);
    result.out = weights({{name + ".out", config_.width}}, inner_width, config_.biases);
    result.norm = norm(name + ".norm");
    if (config_.norm_place == NormPlace::kAfterResidual) std::swap(result.norm, deferred_norm_);
    return result;
  }

  Layer layer(const std::string& name, const StackConfig& sizes, bool has_cross) {
    const Index queries = Index{sizes.heads} * sizes.head_size;
    const Index keys = Index{sizes.key_heads} * sizes.head_size;
    Layer result;
    result.self = sublayer(name + ".self", {{"query", queries}, {"key", keys}, {"value", keys}}, queries);
    if (has_cross) {
      result.cross = sublayer(name + ".cross", {{"query", queries}}, queries);
      result.memory = weights({{name + ".cross.key", keys}, {name + ".cross.value", keys}}, config_.width,
                              config_.biases);
    }
    std::vector<Part> in{{"in", sizes.hidden_width}};
    if (config_.gated) in.insert(in.begin(), {"gate", sizes.hidden_width});
    result.feed_forward = sublayer(name + ".feed_forward", in, sizes.hidden_width);
    return result;
  }

  Stack stack(const std::string& name, const StackConfig& sizes, const ops::Weights* table, bool is_decoder) {
    Stack result;
    result.embedding = {table, config_.embedding_scale, sinusoids_};
    if (config_.positions == Positions::kLearned) {
      result.embedding.positions =
          store_.place({name + ".positions.weight", {config_.max_positions, config_.width}});
    }
    ops::AttentionRule rule;
    rule.heads = sizes.heads;
    rule.key_heads = sizes.key_heads;
    rule.head_size = sizes.head_size;
    rule.scale = config_.scale_attention ? 1 / std::sqrt(static_cast<float>(sizes.head_size)) : 1;
    result.cross_rule = rule;
    rule.causal = is_decoder;
    if (config_.positions == Positions::kRelativeBias) {
      rule.bias.values =
          store_.place({name + ".relative_bias.weight", {config_.relative_buckets, sizes.heads}});
      rule.bias.buckets = backend_.constant(relative_buckets(config_, rule.causal));
    }
    result.self_rule = rule;
    for (int i = 0; i < sizes.layers; ++i) {
      result.layers.push_back(
          layer(fmt::format("{}.{}", name, i), sizes, is_decoder && config_.encoder.layers > 0));
    }
    result.last_norm = config_.norm_place == NormPlace::kAfterResidual
                           ? std::exchange(deferred_norm_, nullptr)
                           : norm(name + ".norm");
    return result;
  }

  Parameters& parameters_;
  ops::Backend& backend_;
  const Config& config_;
  ParameterStore& store_;
  Tensor sinusoids_;
  const ops::Norm* deferred_norm_ = nullptr;
};

Parameters::Parameters(ops::Backend& backend, const Config& config, ParameterStore& store) {
  Loader(*this, backend, config, store).load();
}

std::vector<Parameter> list_parameters(const Config& config) {
  struct Lister : ParameterStore {
    void place(const std::vector<Parameter>& matrices, const std::vector<Parameter>& biases,
               ops::Weights& /*target*/) override {
      all.insert(all.end(), matrices.begin(), matrices.end());
      all.insert(all.end(), biases.begin(), biases.end());
    }
    Tensor place(const Parameter& parameter) override {
      all.push_back(parameter);
      return {};
    }

    std::vector<Parameter> all;
  } lister;
  ops::ReferenceBackend backend;
  const Parameters parameters(backend, config, lister);
  return lister.all;
}

}  // namespace tolka::model
