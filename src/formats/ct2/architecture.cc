#include "formats/ct2/architecture.h"

#include <algorithm>
#include <cmath>

#include "core/ascii.h"
#include "formats/rope_scaling.h"
#include "formats/size_limits.h"

namespace tolka::formats::ct2 {
namespace {

using model::Config;
using model::Positions;
using Scopes = std::vector<std::string>;  // Each ends with a slash, or is empty.

// For a model whose file sets no limit. The first is CTranslate2's default limit on a source.
constexpr int kTranslatorPositions = 1024;
constexpr int kLanguageModelPositions = 8192;

class ConfigReader {
 public:
  explicit ConfigReader(Variables& variables) : variables_(variables) {}

  Config read(std::optional<float> epsilon) {
    const std::string& spec = variables_.spec();
    if (spec != "TransformerDecoderSpec") list_scopes("encoder/", config_.encoder);
    if (spec != "TransformerEncoderSpec") list_scopes("decoder/", config_.decoder);
    refuse_other_layers();
    const std::string last = config_.has_decoder() ? "decoder" : "encoder";
    config_.width = variables_.size(embeddings_name(variables_, last), 2, 1);
    if (spec == "WhisperSpec") config_.mel_bins = variables_.size("encoder/conv1/weight", 3, 1);
    if (config_.has_encoder()) read_sizes("encoder", config_.encoder);
    if (config_.has_decoder()) read_sizes("decoder", config_.decoder);
    read_layers();
    config_.norm_epsilon = epsilon.value_or(config_.norm == ops::NormKind::kLayer ? 1e-5F : 1e-6F);
    read_attention();
    read_positions();
    read_embeddings();
    return config_;
  }

 private:
  void list_scopes(const std::string& stack, model::StackConfig& sizes) {
    stacks_.push_back(stack);
    for (; sizes.layers <= kMaxLayers; ++sizes.layers) {
      const std::string layer = fmt::format("{}layer_{}/", stack, sizes.layers);
      if (!variables_.has(layer + "self_attention/linear_0/weight")) break;
      layers_.push_back(layer);
      selves_.push_back(layer + "self_attention/");
      if (stack == "decoder/" && config_.has_encoder()) crosses_.push_back(layer + "attention/");
    }
    require(sizes.layers > 0, "it has no variable {}layer_0/self_attention/linear_0/weight", stack);
  }

  // These take the place of variables that would otherwise be reported as missing.
  void refuse_other_layers() const {
    for (const char* name : {"shared_layer_norm/gamma", "self_attention/memory_kv/weight",
                             "self_attention/relative_position_keys"}) {
      require(!variables_.has(layers_.back() + name),
              "it has the variable {}{}, whose effect is not supported", layers_.back(), name);
    }
    const std::string& last = layers_.back();
    require(!variables_.has(last + "input_layer_norm/gamma") ||
                (variables_.has(last + "post_feedforward_layer_norm/gamma") && !config_.has_encoder()),
            "it has the variable {}input_layer_norm/gamma, whose effect is supported only as in Gemma", last);
    require(!variables_.has("decoder/project_in/weight"),
            "it has the variable decoder/project_in/weight, whose effect is not supported");
  }

  // An attribute that all of the scopes must agree on.
  float common(const Scopes& scopes, const std::string& name, float fallback) {
    const float value = variables_.scalar(scopes.front() + name).value_or(fallback);
    for (const std::string& scope : scopes) {
      const float other = variables_.scalar(scope + name).value_or(fallback);
      require(other == value, "{}{} is {} and {}{} is {}, but Tolka needs them equal", scopes.front(), name,
              value, scope, name, other);
    }
    return value;
  }

  int integer(const Scopes& scopes, const std::string& name, int least, int most, int fallback) {
    const float value = common(scopes, name, static_cast<float>(fallback));
    require(value >= static_cast<float>(least) && value <= static_cast<float>(most),
            "{}{} is {}, but Tolka supports {} to {}", scopes.front(), name, value, least, most);
    return static_cast<int>(value);
  }

  // Old files give a stack's attribute once, at the top.
  int setting(const Scopes& stacks, const std::string& name, int least, int most, int fallback) {
    return integer(stacks, name, least, most, integer({""}, name, least, most, fallback));
  }

  float positive(const Scopes& scopes, const std::string& name, float fallback) {
    const float value = common(scopes, name, fallback);
    require(value > 0, "{}{} is {}, but must be positive", scopes.front(), name, value);
    return value;
  }

  bool any_has(const Scopes& scopes, const std::string& name) const {
    return std::any_of(scopes.begin(), scopes.end(),
                       [&](const std::string& scope) { return variables_.has(scope + name); });
  }

  Scopes attentions_of(const std::string& stack) const {
    Scopes scopes = stack == "decoder" ? crosses_ : Scopes();
    std::copy_if(selves_.begin(), selves_.end(), std::back_inserter(scopes),
                 [&](const std::string& scope) { return starts_with(scope, stack); });
    return scopes;
  }

  void read_sizes(const std::string& stack, model::StackConfig& sizes) {
    const Scopes attentions = attentions_of(stack);
    sizes.heads =
        setting({stack + "/"}, "num_heads", 1, kMaxWidth, variables_.spec() == "TransformerBig" ? 16 : 8);
    const int queries = variables_.size(stack + "/layer_0/self_attention/linear_1/weight", 2, 1);
    sizes.head_size = integer(attentions, "head_dim", 0, kMaxWidth, queries / sizes.heads);
    const bool multi_query = common(attentions, "multi_query", 0) != 0;
    sizes.kv_heads = integer(attentions, "num_heads_kv", 1, sizes.heads, multi_query ? 1 : sizes.heads);
    variables_.scalar(stack + "/multi_query_attention");  // It only repeats that.
    sizes.hidden_width = variables_.size(stack + "/layer_0/ffn/linear_0/weight", 2, 0);
    const bool reads_sound = stack == "encoder" && config_.mel_bins > 0;
    sizes.vocabulary = variables_.size(embeddings_name(variables_, reads_sound ? "decoder" : stack), 2, 0);
  }

  void read_layers() {
    using ops::Activation;
    constexpr Activation kActivations[] = {Activation::kRelu, Activation::kGeluTanh, Activation::kSwish,
                                           Activation::kGelu};
    config_.activation = kActivations[setting(stacks_, "activation", 0, 3, config_.mel_bins > 0 ? 3 : 0)];
    config_.gated = any_has(layers_, "ffn/linear_0_noact/weight");
    if (setting(stacks_, "pre_norm", 0, 1, 1) != 0) {
      config_.norm_place = model::NormPlace::kBeforeSublayer;
      config_.last_norm = any_has(stacks_, "layer_norm/gamma");
    }
    config_.output_norms = any_has(layers_, "post_feedforward_layer_norm/gamma");
    config_.embedding_norm = any_has(stacks_, "layernorm_embedding/gamma");
    config_.norm = any_has(selves_, "layer_norm/beta") ? ops::NormKind::kLayer : ops::NormKind::kRms;
    config_.biases = config_.norm == ops::NormKind::kLayer || any_has(selves_, "linear_1/bias") ||
                     any_has(layers_, "ffn/linear_0/bias");
    config_.input_biases = !config_.biases && any_has(selves_, "linear_0/bias");
  }

  void read_attention() {
    std::optional<bool> scaled;
    for (const std::string& stack : stacks_) {
      const bool is_encoder = stack == "encoder/";
      const int head_size = (is_encoder ? config_.encoder : config_.decoder).head_size;
      const float usual = 1 / std::sqrt(static_cast<float>(std::max(head_size, 1)));
      const float scale = common(attentions_of(is_encoder ? "encoder" : "decoder"), "queries_scale", usual);
      if (!config_.has_encoder() && scale != 1 && scale > 0 && std::abs(scale / usual - 1) >= 1e-6F) {
        config_.attention_scale = scale;
        continue;
      }
      config_.scale_attention = scale != 1;
      require((scale == 1 || std::abs(scale / usual - 1) < 1e-6F) && scaled != !config_.scale_attention,
              "the {}'s queries_scale is {}, but only 1 or 1 / sqrt(head size), throughout, is supported",
              is_encoder ? "encoder" : "decoder", scale);
      scaled = config_.scale_attention;
    }
    config_.head_norms = any_has(selves_, "q_norm/gamma");
    if (!config_.has_encoder()) {
      variables_.scalar("decoder/sliding_window");  // The layers' own counts.
      read_windows();
      config_.attention_cap = std::max(common(selves_, "attn_logit_softcapping", 0), 0.0F);
      config_.logit_cap = std::max(common({"decoder/"}, "final_logit_softcapping", 0), 0.0F);
    }
    if (!config_.has_decoder()) return;
    const model::StackConfig& decoder = config_.decoder;
    config_.alignment_layer =
        setting({"decoder/"}, "alignment_layer", -decoder.layers, decoder.layers - 1, -1);
    config_.alignment_heads = setting({"decoder/"}, "alignment_heads", 0, decoder.heads, 1);
  }

  void read_windows() {
    for (size_t i = 0; i < selves_.size(); ++i) {
      variables_.scalar(selves_[i] + "absolute_window");  // It is how any window works here.
      const bool is_local = integer({selves_[i]}, "sliding_window", 0, 1 << 24, 0) > 0;
      (is_local ? locals_ : globals_).push_back(selves_[i]);
      if (!is_local) config_.global_layers.push_back(static_cast<int>(i));
    }
    if (locals_.empty()) return config_.global_layers.clear();
    config_.window = integer(locals_, "sliding_window", 1, 1 << 24, 0);
  }

  void read_long_rope(const Scopes& scopes, int trained, int size, model::RopeConfig& rope) {
    for (const std::string& scope : scopes) {
      rope.divisors = variables_.tensor(scope + "rotary_scaling_short_factor").read_all();
      rope.long_divisors = variables_.tensor(scope + "rotary_scaling_long_factor").read_all();
    }
    require(trained > 1 && trained <= kMaxPositions && are_divisors(rope.divisors, size / 2) &&
                are_divisors(rope.long_divisors, size / 2),
            "its settings for LongRoPE are invalid");
    rope.short_positions = trained;
    const double factor =
        integer(scopes, "max_position_embeddings", 0, 1 << 24, 0) / static_cast<double>(trained);
    if (factor > 1)
      rope.attention_factor = static_cast<float>(std::sqrt(1 + std::log(factor) / std::log(trained)));
  }

  model::RopeConfig rope_of(const Scopes& scopes) {
    const int head_size = (config_.has_decoder() ? config_.decoder : config_.encoder).head_size;
    const int given = integer(scopes, "rotary_dim", 0, head_size, 0);
    const int size = given > 0 ? given : head_size;
    const bool is_whole = size == head_size;
    require(size % 2 == 0 && head_size % 2 == 0 && stacks_.size() == 1 &&
                (is_whole || (!config_.has_encoder() && common(scopes, "rotary_interleave", 1) == 0)),
            "rotary_dim is {} in heads of {}, but only even sizes in one stack are supported, and a part of "
            "a head only as in Phi",
            given, head_size);
    model::RopeConfig rope;
    rope.base = positive(scopes, "rotary_base", 10000);
    rope.rotary_size = is_whole ? 0 : size;
    rope.scaling_factor = positive(scopes, "rotary_scaling_factor", 1);
    const int kind = integer(scopes, "rotary_scaling_type", -1, 2, -1);
    if (kind < 0 || kind == 1) rope.scaling_factor = 1;
    const int trained = integer(scopes, "original_max_position_embeddings", 0, 1 << 24, 0);
    if (kind == 1) read_long_rope(scopes, trained, size, rope);
    if (kind == 2) {
      rope.original_max_positions = trained;
      rope.low_freq_factor = positive(scopes, "rotary_low_freq_factor", 1);
      rope.high_freq_factor = positive(scopes, "rotary_high_freq_factor", 4);
      require(trained > 0 && rope.high_freq_factor > rope.low_freq_factor,
              "its settings for Llama 3's rotation are invalid");
    }
    return rope;
  }

  void read_rope() {
    config_.positions = Positions::kRope;
    const bool is_mixed = !locals_.empty() && !globals_.empty();
    config_.rope = rope_of(is_mixed ? globals_ : selves_);
    if (is_mixed) {
      const model::RopeConfig local = rope_of(locals_);
      require(local.short_positions == 0, "LongRoPE is not supported beside a window in some layers");
      if (local.base != config_.rope.base || local.scaling_factor != config_.rope.scaling_factor)
        config_.local_rope = local;
    }
    if (const int limit = integer(selves_, "max_position_embeddings", 0, 1 << 24, 0)) {
      config_.max_positions = std::min(limit, kMaxPositions);
    }
  }

  void read_positions() {
    const std::string table = "position_encodings/encodings";
    config_.max_positions = config_.has_encoder() ? kTranslatorPositions : kLanguageModelPositions;
    if (variables_.has(selves_.front() + "rotary_dim")) return read_rope();
    if (const std::string bias = selves_.front() + "relative_attention_bias"; variables_.has(bias)) {
      config_.positions = Positions::kRelativeBias;
      config_.relative_buckets = variables_.size(bias, 2, 0);
      require(config_.relative_buckets >= 4 && config_.relative_buckets <= 1024,
              "{} has {} buckets, not 4 to 1024", bias, config_.relative_buckets);
      config_.relative_reach = integer(selves_, "relative_attention_max_distance",
                                       config_.relative_buckets / 2 + 1, kMaxPositions, 0);
      // But for UMT5, each stack's layers repeat its first one's.
      for (const std::string& scope : selves_) {
        const std::string own = scope + "relative_attention_bias";
        if (!variables_.has(own)) continue;
        const std::string first =
            scope.substr(0, scope.find('/')) + "/layer_0/self_attention/relative_attention_bias";
        if (variables_.tensor(own).read_all() != variables_.tensor(first).read_all())
          config_.bias_per_layer = true;
      }
    } else if (any_has(stacks_, table)) {
      config_.positions = Positions::kLearned;
      config_.max_positions = kMaxPositions;
      for (const std::string& stack : stacks_) {
        const int rows = std::min(variables_.size(stack + table, 2, 0), kMaxPositions);
        int& limit =
            stack == "encoder/" && config_.mel_bins > 0 ? config_.sound_positions : config_.max_positions;
        limit = limit == 0 ? rows : std::min(limit, rows);
      }
    } else {
      config_.sinusoids = {/*reach_slowest=*/true, /*first_position=*/1};
    }
    // These mean nothing unless decoder/alibi is set.
    variables_.scalar("decoder/alibi_use_positive_positions");
    variables_.scalar("decoder/scale_alibi");
  }

  // An integer is a switch for the root of the width, and any other number the factor itself.
  float embedding_scale(const std::string& stack) {
    const float root = std::sqrt(static_cast<float>(config_.width));
    float scale = root;
    // The last that is there counts.
    for (const char* name :
         {"embeddings_0/multiply_by_sqrt_depth", "embeddings/multiply_by_sqrt_depth", "scale_embeddings"}) {
      const std::optional<float> value = variables_.scalar(stack + name);
      if (value) scale = !variables_.is_integer(stack + name) ? *value : *value != 0 ? root : 1;
    }
    return scale;
  }

  void read_embeddings() {
    config_.embedding_scale = embedding_scale(stacks_.back());
    require(config_.mel_bins > 0 || embedding_scale(stacks_.front()) == config_.embedding_scale,
            "encoder/scale_embeddings and decoder/scale_embeddings differ, but Tolka needs them equal");
    const bool adds = setting({"encoder/"}, "embeddings_merge", 0, 1, 0) == 1;
    require(!variables_.has("encoder/embeddings_1/weight") ||
                (adds && !config_.has_decoder() && config_.positions == Positions::kLearned),
            "it has encoder/embeddings_1/weight, but features beside the source's tokens are not supported");
    config_.share_embeddings = false;
    if (!config_.has_decoder()) return;
    const std::string table = embeddings_name(variables_, "decoder");
    config_.share_embeddings = !config_.has_encoder() || config_.mel_bins > 0 ||
                               variables_.are_same(table, embeddings_name(variables_, "encoder"));
    config_.tie_output = variables_.are_same(table, "decoder/projection/weight");
    config_.output_bias = variables_.has("decoder/projection/bias");
    config_.output_scale = positive({"decoder/"}, "scale_outputs", 1);
  }

  Variables& variables_;
  Config config_;
  Scopes stacks_;
  Scopes layers_;
  Scopes selves_;   // Of self-attention.
  Scopes crosses_;  // Of cross-attention.
  Scopes locals_;   // Of a language model's self-attention: with a window,
  Scopes globals_;  // and without.
};

}  // namespace

Config read_config(Variables& variables, std::optional<float> epsilon) {
  return ConfigReader(variables).read(epsilon);
}

std::string embeddings_name(const Variables& variables, const std::string& stack) {
  const std::string first = stack + "/embeddings_0/weight";
  return variables.has(first) ? first : stack + "/embeddings/weight";
}

}  // namespace tolka::formats::ct2
