#include "formats/gguf/architecture.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/ascii.h"
#include "formats/rope_scaling.h"
#include "formats/stored_model.h"
#include "ops/attention.h"

namespace tolka::formats::gguf {
namespace {

constexpr const char* kArchitectures[] = {"llama",  "qwen2",  "qwen3", "gemma",
                                          "gemma2", "gemma3", "phi3",  "hunyuan-dense"};
constexpr float kMaxFactor = 1e6F;

class Reader {
 public:
  Reader(const Settings& metadata, StoredTensors& tensors)
      : metadata_(metadata), tensors_(tensors), name_(metadata.text("general.architecture")) {
    if (metadata.text("general.type", "model") != "model")
      metadata.refuse("general.type", "give the file of the language model itself");
    if (std::find(std::begin(kArchitectures), std::end(kArchitectures), name_) == std::end(kArchitectures))
      metadata.refuse("general.architecture",
                      fmt::format("only these are supported: {}", fmt::join(kArchitectures, ", ")));
    if (integer("expert_count", 0, INT32_MAX, 0) > 1)
      metadata.refuse(key("expert_count"), "a mixture of experts is not supported");
    if (!metadata.flag(key("attention.causal"), true))
      metadata.refuse(key("attention.causal"), "only true is supported");
  }

  model::Config read() && {
    read_sizes();
    read_rope();
    config_.norm = ops::NormKind::kRms;
    config_.norm_place = model::NormPlace::kBeforeSublayer;
    config_.norm_epsilon = number("attention.layer_norm_rms_epsilon", 0, 1, 1e-5F);
    config_.activation = ops::Activation::kSwish;
    config_.gated = true;
    config_.biases = has("blk.0.attn_output.bias") || has("blk.0.ffn_down.bias");
    config_.input_biases = !config_.biases && (has("blk.0.attn_q.bias") || has("blk.0.attn_qkv.bias"));
    config_.head_norms = has("blk.0.attn_q_norm.weight");
    config_.head_norms_last = config_.head_norms && name_ == "hunyuan-dense";
    config_.tie_output = !has("output.weight");
    if (name_ == "phi3") read_window(0);
    if (starts_with(name_, "gemma")) read_gemma();
    return config_;
  }

 private:
  std::string key(const char* name) const { return name_ + "." + name; }
  int integer(const char* name, int least, int most, std::optional<int> usual = {}) const {
    return metadata_.integer(key(name), least, most, usual);
  }
  float number(const char* name, float least, float most, float usual) const {
    return metadata_.number(key(name), least, most, usual);
  }
  bool has(const char* tensor) const { return tensors_.count(tensor) > 0; }

  void read_sizes() {
    model::StackConfig& stack = config_.decoder;
    config_.width = integer("embedding_length", 1, kMaxWidth);
    config_.max_positions = std::min(integer("context_length", 8, INT32_MAX), kMaxRopePositions);
    stack.layers = integer("block_count", 1, kMaxLayers);
    stack.hidden_width = integer("feed_forward_length", 1, kMaxWidth);
    stack.heads = integer("attention.head_count", 1, kMaxWidth / ops::kMaxHeadSize);
    stack.kv_heads = integer("attention.head_count_kv", 1, stack.heads, stack.heads);
    if (stack.heads % stack.kv_heads != 0)
      metadata_.refuse(key("attention.head_count_kv"), "must divide the heads");
    stack.head_size = integer("attention.key_length", 1, kMaxWidth, config_.width / stack.heads);
    require(stack.head_size >= ops::kMinHeadSize && stack.head_size <= ops::kMaxHeadSize &&
                stack.head_size % 2 == 0,
            "{} has heads of {}, but they must be even and from {} to {}", metadata_.file().string(),
            stack.head_size, ops::kMinHeadSize, ops::kMaxHeadSize);
    const auto table = tensors_.find("token_embd.weight");
    require(table != tensors_.end() && table->second.shape.size() == 2 && table->second.shape[0] >= 2 &&
                table->second.shape[0] <= kMaxVocabulary,
            "{} has no table of embeddings; it may hold only a vocabulary", metadata_.file().string());
    stack.vocabulary = static_cast<int>(table->second.shape[0]);
  }

  std::vector<float> take_divisors(const char* name, Index count) {
    const auto node = tensors_.extract(name);
    if (!node) return {};
    std::vector<float> divisors =
        node.mapped().shape == std::vector{count} ? node.mapped().read_all() : std::vector<float>();
    require(are_divisors(divisors, count), "{}: {} must have {} positive numbers", metadata_.file().string(),
            name, count);
    return divisors;
  }

  void read_rope() {
    config_.positions = model::Positions::kRope;
    model::RopeConfig& rope = config_.rope;
    const int head_size = config_.decoder.head_size;
    const int size = integer("rope.dimension_count", 2, head_size, head_size);
    if (size % 2 != 0) metadata_.refuse(key("rope.dimension_count"), "must be even");
    if (size < head_size) rope.rotary_size = size;
    rope.base = number("rope.freq_base", 1, kMaxRopeBase, rope.base);
    const int original = integer("rope.scaling.original_context_length", 1, INT32_MAX, config_.max_positions);
    const float factor =
        number("rope.scaling.factor", 0, kMaxFactor, number("rope.scale_linear", 0, kMaxFactor, 1));
    const std::string type = metadata_.text(key("rope.scaling.type"), "linear");
    if (type == "yarn") {
      Yarn yarn{std::max(factor, 1.0F), original};
      yarn.beta_fast = number("rope.scaling.yarn_beta_fast", 1e-3F, kMaxFactor, yarn.beta_fast);
      yarn.beta_slow = number("rope.scaling.yarn_beta_slow", 1e-3F, kMaxFactor, yarn.beta_slow);
      yarn.truncates = metadata_.flag(key("rope.scaling.yarn_truncate"), true);
      apply_yarn(yarn, size, rope);
      rope.attention_factor = number("rope.scaling.yarn_attn_factor", 0, kMaxFactor, rope.attention_factor);
    } else if (type == "linear" && factor > 0) {
      rope.scaling_factor = std::max(factor, 1 / kMaxFactor);
    } else if (type != "linear" && type != "none" && type != "longrope") {
      metadata_.refuse(key("rope.scaling.type"), "only none, linear, yarn and longrope are supported");
    }
    rope.attention_factor *= number("rope.scaling.attn_factor", 0, 100, 1);
    if (has("rope_freqs.weight")) rope.divisors = take_divisors("rope_freqs.weight", size / 2);
    if (!has("rope_factors_long.weight")) return;
    rope.divisors = take_divisors("rope_factors_short.weight", size / 2);
    rope.long_divisors = take_divisors("rope_factors_long.weight", size / 2);
    rope.short_positions = std::min(original, kMaxRopePositions);
  }

  // Every `period`-th layer has none.
  void read_window(int period) {
    const int window = integer("attention.sliding_window", 0, INT32_MAX, name_ == "gemma2" ? 4096 : 0);
    if (window == 0 || (period == 0 && window >= config_.max_positions)) return;
    config_.window = std::min(window, config_.max_positions);
    period = integer("attention.sliding_window_pattern", 1, kMaxLayers, period);
    for (int i = period - 1; period > 0 && i < config_.decoder.layers; i += period)
      config_.global_layers.push_back(i);
  }

  void read_gemma() {
    config_.activation = ops::Activation::kGeluTanh;
    config_.embedding_scale = std::sqrt(static_cast<float>(config_.width));
    if (name_ == "gemma") return;
    const bool is_second = name_ == "gemma2";
    config_.output_norms = true;
    config_.logit_cap = number("final_logit_softcapping", 0, kMaxFactor, is_second ? 30 : 0);
    if (is_second) config_.attention_cap = number("attn_logit_softcapping", 0, kMaxFactor, 50);
    read_window(is_second ? 2 : 6);
    if (!is_second && config_.window > 0)
      config_.local_rope = model::RopeConfig{number("rope.freq_base_swa", 1, kMaxRopeBase, 10000)};
    // The files leave out this scale, which only the models of 27B have.
    const int share = config_.width / config_.decoder.heads;
    if (config_.decoder.layers == (is_second ? 46 : 62))
      config_.attention_scale = 1 / std::sqrt(static_cast<float>(std::max(share, 1)));
  }

  const Settings& metadata_;
  StoredTensors& tensors_;
  std::string name_;
  model::Config config_;
};

}  // namespace

model::Config read_architecture(const Settings& metadata, StoredTensors& tensors) {
  return Reader(metadata, tensors).read();
}

}  // namespace tolka::formats::gguf
