#include "formats/ct2/weights.h"

#include <algorithm>

#include "core/ascii.h"
#include "formats/ct2/architecture.h"
#include "formats/gathered_weights.h"

namespace tolka::formats::ct2 {
namespace {

using model::Parameter;

constexpr Index kTaps = 3;

const std::string& scope_of(const std::string& part, bool has_output_norms) {
  static const std::map<std::string, std::string> gemma{
      {"self.norm", "input_layer_norm"},
      {"self.output_norm", "post_attention_layer_norm"},
      {"feed_forward.norm", "pre_feedforward_layer_norm"},
      {"feed_forward.output_norm", "post_feedforward_layer_norm"}};
  if (has_output_norms && gemma.count(part) > 0) return gemma.at(part);
  static const std::map<std::string, std::string> scopes{{"output", "decoder/projection"},
                                                         {"norm", "layer_norm"},
                                                         {"embedding_norm", "layernorm_embedding"},
                                                         {"first_convolution", "conv1"},
                                                         {"second_convolution", "conv2"},
                                                         {"self.norm", "self_attention/layer_norm"},
                                                         {"self.query", "self_attention/linear_0"},
                                                         {"self.key", "self_attention/linear_0"},
                                                         {"self.value", "self_attention/linear_0"},
                                                         {"self.query_norm", "self_attention/q_norm"},
                                                         {"self.key_norm", "self_attention/k_norm"},
                                                         {"self.out", "self_attention/linear_1"},
                                                         {"cross.norm", "attention/layer_norm"},
                                                         {"cross.query", "attention/linear_0"},
                                                         {"cross.key", "attention/linear_1"},
                                                         {"cross.value", "attention/linear_1"},
                                                         {"cross.out", "attention/linear_2"},
                                                         {"feed_forward.norm", "ffn/layer_norm"},
                                                         {"feed_forward.gate", "ffn/linear_0"},
                                                         {"feed_forward.in", "ffn/linear_0"},
                                                         {"feed_forward.out", "ffn/linear_1"}};
  return scopes.at(part);
}

// From pairs of neighbours to pairs half a head apart. Scores do not change if queries and keys move alike.
StoredTensor deinterleave(const StoredTensor& tensor, Index head_size) {
  const std::vector<float> values = tensor.read_all();
  const Index columns = tensor.shape.size() == 2 ? tensor.shape[1] : 1;
  std::vector<float> moved(values.size());
  for (Index row = 0; row < tensor.shape[0]; ++row) {
    const Index place = row % head_size;
    const Index target = row - place + place / 2 + place % 2 * (head_size / 2);
    std::copy_n(values.data() + row * columns, columns, moved.data() + target * columns);
  }
  return StoredTensor::of(std::move(moved), tensor.shape);
}

// From [outputs, inputs, taps].
StoredTensor tap_by_tap(const StoredTensor& tensor) {
  const std::vector<float> values = tensor.read_all();
  const Index columns = tensor.shape[1];
  std::vector<float> moved(values.size());
  for (Index i = 0; i < static_cast<Index>(values.size()); ++i) {
    const Index column = i % columns;
    moved[i - column + column % kTaps * (columns / kTaps) + column / kTaps] = values[i];
  }
  return StoredTensor::of(std::move(moved), tensor.shape);
}

class Fetcher {
 public:
  Fetcher(Variables& variables, const model::Config& config) : variables_(variables), config_(config) {}

  StoredTensor operator()(const Parameter& parameter) const {
    const ParameterName name(parameter.name);
    const std::vector<Index>& shape = parameter.shape;
    if (name.part == "embedding") return whole(embeddings_name(variables_, name.stack), shape);
    if (name.part == "positions") return positions(name.stack, shape);
    if (ends_with(name.part, "relative_bias"))
      return whole(fmt::format("{}/layer_{}/self_attention/relative_attention_bias", name.stack,
                               std::max(name.layer, 0)),
                   shape);

    std::string prefix = name.stack.empty() ? "" : name.stack + "/";
    if (name.layer >= 0) prefix += fmt::format("layer_{}/", name.layer);
    const bool is_beside_gate = config_.gated && name.part == "feed_forward.in";
    const std::string scope =
        prefix + scope_of(name.part, config_.output_norms) + (is_beside_gate ? "_noact/" : "/");
    StoredTensor tensor =
        ends_with(name.part, "norm") ? norm(scope, name, shape) : linear(scope, name, shape);
    if (ends_with(name.part, "convolution") && !name.is_bias) return tap_by_tap(tensor);
    const bool is_turned = config_.positions == model::Positions::kRope &&
                           (starts_with(name.part, "self.query") || starts_with(name.part, "self.key"));
    if (is_turned && variables_.scalar(prefix + "self_attention/rotary_interleave") != 0.0F) {
      return deinterleave(tensor, sizes_of(name).head_size);
    }
    return tensor;
  }

 private:
  const model::StackConfig& sizes_of(const ParameterName& name) const {
    return name.stack == "encoder" ? config_.encoder : config_.decoder;
  }

  StoredTensor whole(const std::string& name, const std::vector<Index>& shape) const {
    StoredTensor tensor = variables_.tensor(name);
    expect_shape(name, tensor, shape);
    return tensor;
  }

  // BERT's first token type, the only one that a single text has, joins the positions.
  StoredTensor positions(const std::string& stack, const std::vector<Index>& shape) const {
    const auto first_rows = [&](const std::string& name, Index count) {
      return rows_of(whole(name, {variables_.size(name, 2, 0), shape[1]}), 0, count);
    };
    StoredTensor table = first_rows(stack + "/position_encodings/encodings", shape[0]);
    const std::string types = stack + "/embeddings_1/weight";
    if (stack != "encoder" || !variables_.has(types)) return table;
    const std::vector<float> type = first_rows(types, 1).read_all();
    std::vector<float> values = table.read_all();
    for (size_t i = 0; i < values.size(); ++i) values[i] += type[i % type.size()] * config_.embedding_scale;
    return StoredTensor::of(std::move(values), shape);
  }

  StoredTensor norm(const std::string& scope, const ParameterName& name,
                    const std::vector<Index>& shape) const {
    if (name.is_bias) {
      return config_.norm == ops::NormKind::kRms ? zero_vector(shape[0]) : whole(scope + "beta", shape);
    }
    StoredTensor gain = whole(scope + "gamma", shape);
    if (variables_.scalar(scope + "layer_norm_use_residual").value_or(0) == 0) return gain;
    std::vector<float> values = gain.read_all();
    for (float& value : values) value += 1;
    return StoredTensor::of(std::move(values), shape);
  }

  // Queries, keys and values share a matrix in self-attention, and keys and values in cross-attention.
  StoredTensor linear(const std::string& scope, const ParameterName& name,
                      const std::vector<Index>& shape) const {
    const std::string variable = scope + (name.is_bias ? "bias" : "weight");
    if (name.is_bias && !variables_.has(variable)) return zero_vector(shape[0]);
    const bool is_key = ends_with(name.part, ".key");
    const bool is_value = ends_with(name.part, ".value");
    if (!is_key && !is_value && name.part != "self.query") return whole(variable, shape);
    const model::StackConfig& sizes = sizes_of(name);
    const Index queries = starts_with(name.part, "self") ? Index{sizes.heads} * sizes.head_size : 0;
    const Index keys = Index{sizes.kv_heads} * sizes.head_size;
    std::vector<Index> fused = shape;
    fused[0] = queries + 2 * keys;
    return rows_of(whole(variable, fused), is_value ? queries + keys : is_key ? queries : 0, shape[0]);
  }

  Variables& variables_;
  const model::Config& config_;
};

}  // namespace

model::ParameterSource read_parameters(Variables& variables, const model::Config& config) {
  model::ParameterSource parameters = gather_weights(config, Fetcher(variables, config));
  // The aliases of the decoder's table, and BERT's pooler, which is for classifying and not for embedding.
  std::vector<std::string> unread{"pooler_dense/weight", "pooler_dense/bias"};
  if (config.has_decoder() && config.share_embeddings)
    unread.push_back(embeddings_name(variables, "encoder"));
  if (config.has_decoder() && config.tie_output) unread.emplace_back("decoder/projection/weight");
  for (const std::string& name : unread) {
    if (variables.has(name)) variables.tensor(name);
  }
  variables.scalar("pooler_activation");
  return parameters;
}

}  // namespace tolka::formats::ct2
