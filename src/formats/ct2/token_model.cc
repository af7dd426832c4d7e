#include "formats/ct2/token_model.h"

#include "formats/ct2/network.h"
#include "formats/gathered_weights.h"
#include "formats/hf/generation.h"

namespace tolka::formats::ct2 {
namespace {

constexpr int kMaxTokenTypes = 16;
constexpr float kTanh = 5;

std::vector<float> read_values(Variables& variables, const char* name, const std::vector<Index>& shape) {
  const StoredTensor tensor = variables.tensor(name);
  expect_shape(name, tensor, shape);
  return tensor.read_all();
}

// The table that was read has the first type's vector in it already.
void add_token_types(Variables& variables, TokenModel& result) {
  constexpr const char* kTypes = "encoder/embeddings_1/weight";
  constexpr const char* kPositions = "encoder.positions.weight";
  if (!variables.has(kTypes)) return;
  model::Config& config = result.model.config;
  result.token_types = variables.size(kTypes, 2, 0);
  require(result.token_types <= kMaxTokenTypes, "it has {} types of token, but Tolka supports up to {}",
          result.token_types, kMaxTokenTypes);
  const std::vector<float> types = read_values(variables, kTypes, {result.token_types, config.width});
  const std::vector<float> first =
      result.model.parameters(kPositions, {config.max_positions, config.width}).read_all();
  std::vector<float> all(first.size() * result.token_types);
  for (size_t i = 0; i < all.size(); ++i) {
    const size_t column = i % config.width;
    const float type = types[i / first.size() * config.width + column];
    all[i] = first[i % first.size()] + (type - types[column]) * config.embedding_scale;
  }
  config.max_positions *= result.token_types;
  result.model.parameters = [others = result.model.parameters,
                             table = StoredTensor::of(std::move(all), {config.max_positions, config.width})](
                                const std::string& name, const std::vector<Index>& shape) {
    return name == kPositions ? table : others(name, shape);
  };
}

Pooler read_pooler(Variables& variables, Index width) {
  if (!variables.has("pooler_dense/weight")) return {};
  require(variables.scalar("pooler_activation").value_or(kTanh) == kTanh,
          "its pooler_activation is not tanh, which alone is supported");
  return {read_values(variables, "pooler_dense/weight", {width, width}),
          variables.has("pooler_dense/bias") ? read_values(variables, "pooler_dense/bias", {width})
                                             : std::vector<float>(width)};
}

WhisperLists read_whisper_lists(const Settings& config, int vocabulary) {
  return {config.tokens("suppress_ids", vocabulary), config.tokens("suppress_ids_begin", vocabulary),
          config.tokens("lang_ids", vocabulary)};
}

}  // namespace

TokenModel read_token_model(const Bundle& folder) {
  const Settings config = read_settings(folder, "config.json");
  TokenModel result;
  StoredModel& model = result.model;
  result.special = read_network(folder, kModelFile, config, model, [&](Variables& variables) {
    const std::string layer = model.config.has_decoder() ? "decoder/layer_0/ffn/" : "encoder/layer_0/ffn/";
    result.weight_type = variables.tensor(layer + "linear_0/weight").dtype;
    result.float_type = variables.tensor(layer + "layer_norm/gamma").dtype;
    if (model.config.has_decoder()) return;
    add_token_types(variables, result);
    result.pooler = read_pooler(variables, model.config.width);
  });
  model.trained_in_bfloat16 = result.float_type == DType::kBFloat16;
  read_vocabularies(folder, result.special, model);
  if (model.config.mel_bins == 0) return result;
  result.whisper = read_whisper_lists(config, model.config.decoder.vocabulary);
  model.timing_heads = hf::read_timing_heads(config, model.config);
  return result;
}

}  // namespace tolka::formats::ct2
