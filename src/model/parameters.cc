#include "model/parameters.h"

#include <cmath>
#include <utility>

#include "core/error.h"
#include "model/positions.h"

namespace tolka::model {

// Asks the source for every parameter that the config implies. Matrices are only noted, and loaded together
// at the end, so that a back end can pack and cache them as one.
class Parameters::Loader {
 public:
  Loader(Parameters& parameters, ops::Backend& backend, const Config& config, const ParameterSource& source)
      : parameters_(parameters), backend_(backend), config_(config), source_(source) {}

  void load() {
    const Index vocabulary = config_.decoder.vocabulary;
    parameters_.output = weights({{config_.tie_output ? "decoder.embedding" : "output", vocabulary}},
                                 config_.width, /*biases=*/false);
    if (config_.output_bias) pending_.back().biases = {source_("output.bias", {vocabulary})};
    const ops::Weights* table =
        config_.tie_output ? parameters_.output : embedding("decoder", config_.decoder);
    if (config_.positions == Positions::kSinusoidal) {
      positions_ = matrix(sinusoids(config_), config_.width);
    }
    parameters_.decoder = stack("decoder", config_.decoder, table, /*is_decoder=*/true);
    parameters_.norms_.back().scale = config_.output_scale;
    if (config_.encoder.layers > 0) {
      if (!config_.share_embeddings) table = embedding("encoder", config_.encoder);
      parameters_.encoder = stack("encoder", config_.encoder, table, /*is_decoder=*/false);
    }
    backend_.load(pending_);
  }

 private:
  struct Part {
    std::string name;
    Index outputs;
  };

  const ops::Weights* weights(const std::vector<Part>& parts, Index inputs, bool biases) {
    ops::WeightsSource source;
    for (const Part& part : parts) {
      source.matrices.push_back(source_(part.name + ".weight", {part.outputs, inputs}));
      if (biases) source.biases.push_back(source_(part.name + ".bias", {part.outputs}));
    }
    source.target = &parameters_.weights_.emplace_back();
    return pending_.emplace_back(std::move(source)).target;
  }

  const ops::Weights* embedding(const std::string& name, const StackConfig& sizes) {
    return weights({{name + ".embedding", sizes.vocabulary}}, config_.width, /*biases=*/false);
  }

  Tensor matrix(const std::vector<float>& values, Index cols) {
    return Tensor::over(backend_.constant(values).owner, static_cast<Index>(values.size()) / cols, cols,
                        DType::kFloat32);
  }

  // A small parameter, kept as plain float32.
  std::vector<float> floats(const std::string& name, const std::vector<Index>& shape) {
    const StoredTensor stored = source_(name, shape);
    const Index rows = shape.size() == 2 ? shape[0] : 1;
    std::vector<float> values(rows * shape.back());
    for (Index row = 0; row < rows; ++row) stored.read_row(row, values.data() + row * shape.back());
    if (stored.file) stored.file->release_pages();
    return values;
  }

  const ops::Norm* norm(const std::string& name) {
    ops::Norm& norm = parameters_.norms_.emplace_back();
    norm.kind = config_.norm;
    norm.epsilon = config_.norm_epsilon;
    norm.gain = backend_.constant(floats(name + ".weight", {config_.width}));
    if (config_.biases) norm.bias = backend_.constant(floats(name + ".bias", {config_.width}));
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
    result.embedding = {table, config_.embedding_scale, positions_};
    ops::AttentionRule rule;
    rule.heads = sizes.heads;
    rule.key_heads = sizes.key_heads;
    rule.head_size = sizes.head_size;
    rule.scale = config_.scale_attention ? 1 / std::sqrt(static_cast<float>(sizes.head_size)) : 1;
    result.cross_rule = rule;
    rule.causal = is_decoder;
    if (config_.positions == Positions::kRelativeBias) {
      rule.bias.values = matrix(
          floats(name + ".relative_bias.weight", {config_.relative_buckets, sizes.heads}), sizes.heads);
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
  const ParameterSource& source_;
  std::vector<ops::WeightsSource> pending_;
  Tensor positions_;
  const ops::Norm* deferred_norm_ = nullptr;
};

Parameters::Parameters(ops::Backend& backend, const Config& config, const ParameterSource& source) {
  Loader(*this, backend, config, source).load();
}

}  // namespace tolka::model
