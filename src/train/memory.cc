#include "train/memory.h"

#include "core/error.h"

namespace tolka::train {
namespace {

// What the backward pass needs of each token.
Index token_bytes(const model::Config& config, DType type, bool recomputes) {
  const Index narrow = size_of(type);
  const Index kept = recomputes ? 0 : 1;
  const Index join_bytes = config.width * (4 + kept * narrow);
  Index bytes =
      config.width * Index{24} + 3 * narrow * config.decoder.hidden_width;  // Gradients on their way.
  for (const model::StackConfig* stack : {&config.encoder, &config.decoder}) {
    const bool crosses = stack == &config.decoder && config.has_encoder();
    const Index heads_bytes = narrow * (stack->heads + stack->kv_heads) * stack->head_size;
    const Index layer_bytes = (config.output_norms ? 2 * join_bytes : 0) +
                              (config.head_norms ? heads_bytes : 0) +
                              (crosses ? 2 : 1) * (join_bytes + 2 * heads_bytes) + join_bytes +
                              narrow * stack->hidden_width * ((config.gated ? 2 : 1) + kept);
    // A window of sound has far more positions than its text.
    bytes += stack->layers * (crosses && config.mel_bins > 0 ? heads_bytes + layer_bytes / 8 : layer_bytes);
  }
  return bytes;
}

Index logits_bytes(const ops::BackendTraits& traits, const model::Config& config, Index tokens) {
  return std::min(traits.chunk_logits_of(config.decoder.vocabulary), tokens * config.decoder.vocabulary) *
         size_of(traits.activation_type);
}

// The least that a pass takes, with the arena's gaps.
Index pass_bytes(const ops::BackendTraits& traits, const model::Config& config, bool recomputes,
                 Index tokens) {
  return tokens * token_bytes(config, traits.activation_type, recomputes) * 11 / 10 +
         logits_bytes(traits, config, tokens);
}

// Wider layers keep a GPU busy with fewer tokens. Gradients of all weights take more, to repay their passes
// over memory.
Index ample_tokens(const ops::BackendTraits& traits, const model::Config& config) {
  constexpr Index kAmpleProducts = Index{65536} * 768 * 768;
  Index tokens = traits.training_tokens;
  while (tokens > (config.lora.rank > 0 ? 2048 : 8192) &&
         tokens * config.width * config.width > kAmpleProducts)
    tokens /= 2;
  return tokens;
}

Index count_of(const model::Parameter& parameter) {
  return parameter.shape[0] * (parameter.shape.size() == 2 ? parameter.shape[1] : 1);
}

// As one of its matrices tells.
double bytes_of_a_weight(const formats::StoredModel& model, const ops::BackendTraits& traits) {
  const model::Config& config = model.config;
  const StoredTensor matrix =
      model.parameters("decoder.0.feed_forward.in.weight", {config.decoder.hidden_width, config.width});
  if (matrix.blocks != nullptr)
    return 1.15 * static_cast<double>(matrix.blocks->bytes) / static_cast<double>(matrix.blocks->weights);
  return static_cast<double>(
      size_of(traits.asynchronous && !matrix.is_quantized() ? traits.activation_type : matrix.dtype));
}

std::string gigabytes(Index bytes) {
  return fmt::format("{:.1f} GB", static_cast<double>(bytes) / 1e9);
}

}  // namespace

// The arena takes up to half as much again as is in use, and validation needs room too.
Index fit_pass_tokens(ops::Backend& backend, const model::Config& config, bool recomputes, int max_length) {
  const ops::BackendTraits& traits = backend.traits();
  const Index room = backend.available_bytes() * 55 / 100;
  const Index bytes = token_bytes(config, traits.activation_type, recomputes);
  Index tokens = ample_tokens(traits, config);
  while (tokens > max_length && tokens * bytes + logits_bytes(traits, config, tokens) > room) tokens /= 2;
  return std::max<Index>(tokens, max_length);
}

bool must_recompute(ops::Backend& backend, const model::Config& config, Index tokens) {
  return pass_bytes(backend.traits(), config, false, tokens) > backend.available_bytes() * 3 / 4;
}

void require_room(ops::Backend& backend, const formats::StoredModel& model, const TrainingPlan& plan,
                  const ProcessGroup* group) {
  constexpr int kUsualRank = 16;
  constexpr double kInt4Bytes = 0.65;  // With the token tables in 8 bits.
  constexpr Index kShortestLength = 64;
  const ops::BackendTraits& traits = backend.traits();
  Index weights = 0;
  for (const model::Parameter& parameter : model::list_parameters(model.config))
    weights += count_of(parameter);
  const auto need = [&](int rank, double weight_bytes, Index length) {
    model::Config config = model.config;
    config.lora.rank = rank;
    return FlatParameters::bytes_for(config, traits.activation_type, plan.optimizer.average_rate > 0,
                                     plan.optimizer.rounding_bits > 0, group) +
           static_cast<Index>(rank > 0 ? weight_bytes * static_cast<double>(weights) : 0) +
           pass_bytes(traits, config, true, length);
  };
  const int rank = model.config.lora.rank;
  const double stored = model.parameters ? bytes_of_a_weight(model, traits) : 0;
  const Index available = backend.available_bytes();
  const Index wanted = need(rank, stored, plan.max_length);
  if (wanted <= available) return;

  const auto remedy = [&]() -> std::string {
    struct Way {
      std::string flags;
      int rank;
      double weight_bytes;
    };
    std::vector<Way> ways{{"", rank, stored}};
    const int low = rank > 0 ? std::min(rank, kUsualRank) : kUsualRank;
    if (stored > 0) ways.push_back({fmt::format(" --lora {}", low), low, stored});
    if (stored > 1)
      ways.push_back({fmt::format(" --lora {} over 4-bit weights, from tolka convert --precision int4", low),
                      low, kInt4Bytes});
    const Index shortest =
        model.config.mel_bins > 0 ? plan.max_length : std::min<Index>(kShortestLength, plan.max_length);
    for (Index length = plan.max_length; length >= shortest; length /= 2) {
      for (const Way& way : ways) {
        const Index bytes = need(way.rank, way.weight_bytes, length);
        if (bytes > available) continue;
        return fmt::format("it would fit in {} with{}{}", gigabytes(bytes),
                           length < plan.max_length ? fmt::format(" --max-length {}", length) : "",
                           way.flags);
      }
    }
    return fmt::format("choose a smaller model, as this one takes at least {}",
                       gigabytes(need(ways.back().rank, ways.back().weight_bytes, shortest)));
  };
  fail(
      "not enough memory: training {} {:.0f} million weights on examples of {} tokens needs {}, but {} are "
      "available; {}",
      rank > 0 ? "LoRA over" : "all", static_cast<double>(weights) / 1e6, plan.max_length, gigabytes(wanted),
      gigabytes(available), remedy());
}

}  // namespace tolka::train
