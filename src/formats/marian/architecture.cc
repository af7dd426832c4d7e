#include "formats/marian/architecture.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/ascii.h"
#include "formats/gathered_weights.h"
#include "formats/size_limits.h"

namespace tolka::formats::marian {
namespace {

using model::Config;
using model::NormPlace;

// Marian's positions have no end, but its decoder takes at most 1,000 tokens by default.
constexpr int kPositions = 1024;

// Whether the model was saved by an earlier release, going by a text such as "v1.10.25 abc 2021-11-10".
bool predates(const Options& options, const std::array<Index, 3>& release) {
  const std::string text = options.text("version", "");
  std::string_view rest = text;
  std::array<Index, 3> version{};
  for (Index& part : version) {
    rest = trim(rest, "v.");
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    if (digits.empty()) return false;
    part = parse_count(digits).value_or(0);
    rest.remove_prefix(digits.size());
  }
  return version < release;
}

void refuse_other_networks(const Options& options) {
  require(options.has("type"),
          "it does not say what type of model it holds; give the model, and not its optimizer's state, or a "
          "config file with the model's options");
  if (options.text("type", "") != "transformer") options.refuse("type", "only transformer is supported");
  options.refuse_if_set({"ulr", "lemma-dim-emb", "factors-dim-emb", "transformer-pool", "right-left",
                         "transformer-no-projection", "transformer-rnn-projection", "transformer-no-bias",
                         "transformer-no-affine", "transformer-disable-position-embeddings"});
  if (options.text("transformer-attention-mask", "default") != "default") {
    options.refuse("transformer-attention-mask", "only default is supported");
  }
  for (const char* key : {"transformer-ffn-depth", "transformer-decoder-ffn-depth"}) {
    const int depth = options.integer(key, 0, kMaxLayers, 2);
    if (depth != 0 && depth != 2) options.refuse(key, "only 2 is supported");
  }
}

// Each option is a string of steps: d for dropout, a for the residual, n for a layer norm, r for an RMS norm.
void read_norms(const Options& options, Config& config) {
  const auto steps = [&](const std::string& key, const char* fallback) {
    std::string letters = options.text("transformer-" + key, fallback);
    letters.erase(std::remove(letters.begin(), letters.end(), 'd'), letters.end());
    return letters;
  };
  const auto refuse = [&](const std::string& key) {
    options.refuse(
        "transformer-" + key,
        "the supported orders are post-norm (nothing before, dan after) and pre-norm (n before, da "
        "after), with one kind of norm throughout");
  };
  const std::string before = steps("preprocess", "");
  const std::string after = steps("postprocess", "dan");
  const bool is_pre_norm = after == "a" && (before == "n" || before == "r");
  if (!is_pre_norm && !before.empty()) refuse("preprocess");
  if (!is_pre_norm && after != "an" && after != "ar") refuse("postprocess");
  const std::string norm = is_pre_norm ? before : after.substr(1);
  const std::string first = steps("postprocess-emb", "");
  const std::string last = steps("postprocess-top", "");
  if (!first.empty() && first != norm) refuse("postprocess-emb");
  if (!last.empty() && (last != norm || !is_pre_norm)) refuse("postprocess-top");
  if (is_pre_norm && predates(options, {1, 11, 0})) {
    options.refuse("version",
                   "before 1.11 a pre-norm model normalised only its queries, which is not supported");
  }
  config.norm = norm == "n" ? ops::NormKind::kLayer : ops::NormKind::kRms;
  config.norm_place = is_pre_norm ? NormPlace::kBeforeSublayer : NormPlace::kAfterResidual;
  config.norm_epsilon = kNormEpsilon;
  config.embedding_norm = !first.empty();
  config.last_norm = !is_pre_norm || !last.empty();
}

ops::Activation read_activation(const Options& options) {
  const std::string key = "transformer-ffn-activation";
  const std::string name = options.text(key, "swish");
  if (name == "swish") return ops::Activation::kSwish;
  if (name == "relu") return ops::Activation::kRelu;
  if (name != "gelu") options.refuse(key, "only relu, swish and gelu are supported");
  if (predates(options, {1, 12, 3})) options.refuse(key, "its form before Marian 1.12.3 is not supported");
  return ops::Activation::kGelu;
}

bool is_recurrent(const Options& options) {
  const std::string key = "transformer-decoder-autoreg";
  const std::string kind = options.text(key, "self-attention");
  if (kind == "self-attention") return false;
  if (kind != "rnn" || options.text("dec-cell", "gru") != "ssru") {
    options.refuse(key, "only self-attention, and rnn with the dec-cell ssru, are supported");
  }
  options.refuse_if_set({"layer-normalization"});
  return true;
}

// Takes tensors from the file, and notes which.
class Tensors {
 public:
  explicit Tensors(const StoredTensors& tensors) : tensors_(tensors) {}

  bool has(const std::string& name) const { return tensors_.count(name) != 0; }

  const StoredTensor& take(const std::string& name) {
    require(has(name), "it has no floating-point tensor {}, which its options call for", name);
    taken_.insert(name);
    return tensors_.at(name);
  }

  StoredTensor take(const std::string& name, const std::vector<Index>& shape) {
    expect_shape(name, take(name), shape);
    return take(name);
  }

  int rows(const std::string& name) {
    const std::vector<Index>& shape = take(name).shape;
    require(shape.size() == 2, "the tensor {} is not a matrix", name);
    return static_cast<int>(std::min<Index>(shape[0], INT32_MAX));
  }

  void refuse_rest() const {
    for (const auto& entry : tensors_) {
      require(taken_.count(entry.first) != 0, "it has the tensor {}, for which its options leave no place",
              printable(entry.first));
    }
  }

 private:
  const StoredTensors& tensors_;
  std::set<std::string> taken_;
};

// All but the tying of embeddings and the vocabularies' sizes.
Config read_layers(const Options& options) {
  refuse_other_networks(options);
  Config config;
  read_norms(options, config);
  config.activation = read_activation(options);
  config.recurrent = is_recurrent(options);
  config.width = options.integer("dim-emb", 4, kMaxWidth, 512);
  config.output_bias = !options.flag("output-omit-bias");

  model::StackConfig& encoder = config.encoder;
  encoder.heads = encoder.kv_heads = options.integer("transformer-heads", 1, kMaxWidth, 8);
  require(config.width % encoder.heads == 0, "its {} heads do not divide its width of {}", encoder.heads,
          config.width);
  encoder.head_size = config.width / encoder.heads;
  encoder.hidden_width = options.integer("transformer-dim-ffn", 1, kMaxWidth, 2048);
  model::StackConfig& decoder = config.decoder = encoder;
  if (const int width = options.integer("transformer-decoder-dim-ffn", 0, kMaxWidth, 0))
    decoder.hidden_width = width;
  encoder.layers = options.integer("enc-depth", 1, kMaxLayers, 1);
  decoder.layers = options.integer("dec-depth", 1, kMaxLayers, 1);

  config.max_positions = kPositions;
  config.sinusoids.reach_slowest = true;
  config.embedding_scale = std::sqrt(static_cast<float>(config.width));
  const std::string key = "transformer-guided-alignment-layer";
  config.alignment_layer =
      options.text(key, "last") == "last" ? -1 : options.integer(key, 1, decoder.layers, 1) - 1;
  config.alignment_heads = 1;
  return config;
}

Config stored_config(const Options& options, Tensors& tensors) {
  Config config = read_layers(options);
  config.share_embeddings = tensors.has("Wemb");
  config.tie_output = !tensors.has("decoder_ff_logit_out_Wt") && !tensors.has("decoder_ff_logit_out_W");
  require(!config.tie_output || options.flag("tied-embeddings") || options.flag("tied-embeddings-all"),
          "it has no floating-point tensor decoder_ff_logit_out_Wt, which its options call for");
  config.encoder.vocabulary = tensors.rows(stored_name(config, "encoder.embedding.weight"));
  config.decoder.vocabulary = tensors.rows(stored_name(config, "decoder.embedding.weight"));
  return config;
}

// The parameter whose values a decoder's layer uses.
std::string untied(const std::string& parameter, const Options& options, const Config& config) {
  const ParameterName name(parameter);
  if (name.stack != "decoder" || name.layer < 0) return parameter;
  const int layer =
      options.integer("transformer-tied-layers", 1, config.decoder.layers, name.layer + 1, name.layer);
  return fmt::format("decoder.{}.{}.{}", layer - 1, name.part, name.is_bias ? "bias" : "weight");
}

StoredTensor fetch(const model::Parameter& parameter, const Config& config, Tensors& tensors) {
  const std::vector<Index>& shape = parameter.shape;
  const std::string name = stored_name(config, parameter.name);
  if (name.empty()) return zero_vector(shape[0]);
  if (shape.size() == 1) {
    StoredTensor vector = tensors.take(name, {1, shape[0]});
    vector.shape = shape;
    vector.strides = {vector.strides.back()};
    return vector;
  }
  if (parameter.name == "output.weight" && tensors.has("decoder_ff_logit_out_W")) {
    return swap_axes(tensors.take("decoder_ff_logit_out_W", {shape[1], shape[0]}));
  }
  if (ParameterName(parameter.name).layer < 0) return tensors.take(name, shape);
  return swap_axes(tensors.take(name, {shape[1], shape[0]}));
}

std::string norm_name(const Config& config, const std::string& stem, bool is_bias, bool is_before) {
  const bool is_rms = config.norm == ops::NormKind::kRms;
  if (is_rms && is_bias) return "";
  return stem + (is_rms ? "_rms_scale" : is_bias ? "_ln_bias" : "_ln_scale") + (is_before ? "_pre" : "");
}

Options options_of(const TensorFile& file, const Options& outer) {
  const bool has_own = !file.options.empty() && !outer.flag("ignore-model-config");
  Options options = has_own ? Options(file.options, "special:model.yml") : Options();
  options.fall_back_on(outer);
  return options;
}

}  // namespace

std::string stored_name(const Config& config, const std::string& parameter) {
  const ParameterName name(parameter);
  if (name.part == "output") return name.is_bias ? "decoder_ff_logit_out_b" : "decoder_ff_logit_out_Wt";
  if (name.part == "embedding") return config.share_embeddings ? "Wemb" : name.stack + "_Wemb";
  if (name.part == "embedding_norm") return norm_name(config, name.stack + "_emb", name.is_bias, true);
  if (name.part == "norm") return norm_name(config, name.stack + "_top", name.is_bias, false);

  const std::string sublayer = name.part.substr(0, name.part.find('.'));
  const std::string piece = name.part.substr(sublayer.size() + 1);
  const bool is_ffn = sublayer == "feed_forward";
  const bool is_rnn = sublayer == "self" && name.stack == "decoder" && config.recurrent;
  const std::string prefix = fmt::format("{}_l{}_{}", name.stack, name.layer + 1,
                                         is_ffn               ? "ffn"
                                         : is_rnn             ? "rnn"
                                         : sublayer == "self" ? "self"
                                                              : "context");
  if (piece == "norm") {
    const bool is_before = config.norm_place == NormPlace::kBeforeSublayer;
    const char* stem = is_rnn && is_before ? "" : is_ffn || is_rnn ? "_ffn" : "_Wo";
    return norm_name(config, prefix + stem, name.is_bias, is_before);
  }
  // Query, key, value, out and forget go by their first letters.
  const std::string letter = is_ffn             ? (piece == "in" ? "1" : "2")
                             : piece == "input" ? ""
                                                : piece.substr(0, 1);
  return prefix + (name.is_bias ? "_b" : "_W") + letter;
}

Config new_config(const Options& options) {
  Config config = read_layers(options);
  const bool ties_all = options.flag("tied-embeddings-all");
  config.share_embeddings = ties_all || options.flag("tied-embeddings-src");
  config.tie_output = ties_all || options.flag("tied-embeddings");
  return config;
}

StoredModel read_architecture(const TensorFile& file, const Options& outer) {
  const Options options = options_of(file, outer);
  Tensors tensors(file.tensors);
  StoredModel model;
  const Config& config = model.config = stored_config(options, tensors);
  model.parameters = gather_weights(config, [&](const model::Parameter& parameter) {
    return fetch({untied(parameter.name, options, config), parameter.shape}, config, tensors);
  });
  tensors.refuse_rest();
  return model;
}

std::map<std::string, std::string> names_in_file(const TensorFile& file, const Options& outer,
                                                 const Config& config) {
  const Options options = options_of(file, outer);
  std::map<std::string, std::string> names;
  for (const model::Parameter& parameter : model::list_parameters(config))
    names[parameter.name] = stored_name(config, untied(parameter.name, options, config));
  if (file.tensors.count("decoder_ff_logit_out_W") != 0) names["output.weight"] = "decoder_ff_logit_out_W";
  return names;
}

}  // namespace tolka::formats::marian
