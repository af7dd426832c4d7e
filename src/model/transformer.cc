#include "model/transformer.h"

#include "ops/align.h"
#include "ops/copy_rows.h"
#include "ops/embed_sound.h"
#include "ops/ssru_scan.h"

namespace tolka::model {
namespace {

// A recurrent layer keeps a float32 state where another keeps a key and a value.
Tensor as_states(const Tensor& cache, Index width) {
  if (!cache) return {};
  return {cache.owner, cache.data, DType::kFloat32,
          cache.rows,  width,      cache.stride * size_of(cache.dtype) / size_of(DType::kFloat32)};
}

void export_watched(ops::Backend& backend, const Pass& pass, int layer, const ops::AttentionRule& rule,
                    const Tensor& queries, const Tensor& cross_kv) {
  const Index size = rule.head_size;
  for (const WatchedHead& watched : pass.watched) {
    if (watched.layer != layer) continue;
    const Index key_head = watched.head / (rule.heads / rule.kv_heads);
    ops::align(backend, {&rule, &pass.aligned, queries.columns(watched.head * size, size),
                         cross_kv.columns(key_head * size, size), 1, watched.output});
  }
}

}  // namespace

Tensor Transformer::embed(const Stack& stack, const Pass& pass) const {
  const Tensor x =
      pass.sound ? embed_sound(pass) : ops::embed(backend_, stack.embedding, pass.tokens, pass.positions);
  return stack.first_norm != nullptr ? ops::normalize_stream(backend_, x, *stack.first_norm) : x;
}

Tensor Transformer::embed_sound(const Pass& pass) const {
  Tensor x = backend_.temporary(pass.tokens.rows, config_.width, DType::kFloat32);
  ops::embed_sound(backend_, {parameters_.convolutions, parameters_.encoder.embedding.positions, pass.sound,
                              pass.sound_frames, x});
  return x;
}

// A sublayer's norm and input projection. In a post-norm model the norm belongs to the sublayer before, so it
// replaces `x` too, and the residual sum starts from that.
Tensor Transformer::project_input(const Sublayer& sublayer, Tensor& x,
                                  const ops::Epilogue& activation) const {
  ops::Prologue prologue{sublayer.norm, {}};
  if (sublayer.norm != nullptr && config_.norm_place == NormPlace::kAfterResidual)
    prologue.normalized = backend_.temporary(x.rows, x.cols, DType::kFloat32);
  Tensor projected = ops::linear(backend_, x, *sublayer.in, prologue, activation);
  if (prologue.normalized) x = std::move(prologue.normalized);
  return projected;
}

// x + the output projection of `hidden`. The sum may take the place of `x`, if nothing else holds that.
Tensor Transformer::add_output(const Sublayer& sublayer, const Tensor& hidden, Tensor x) const {
  if (sublayer.output_norm != nullptr)
    return ops::add_normalized(backend_, ops::linear(backend_, hidden, *sublayer.out), *sublayer.output_norm,
                               x);
  ops::Epilogue epilogue;
  epilogue.residual = std::move(x);
  return ops::linear(backend_, hidden, *sublayer.out, {}, std::move(epilogue));
}

Tensor Transformer::self_attention(const Layer& layer, Tensor x, const Pass& pass,
                                   const Tensor& kv_cache) const {
  const Tensor qkv = project_input(layer.self, x);
  if (pass.on_layer_input) pass.on_layer_input(x);
  const ops::Rope rope{&layer.rope, qkv, pass.positions};
  const Index query_width = Index{layer.self_rule.heads} * layer.self_rule.head_size;
  const Tensor queries = qkv.columns(0, query_width);
  const Tensor kv = qkv.columns(query_width, qkv.cols - query_width);
  const Tensor hidden =
      ops::attention(backend_, layer.self_rule, pass.self, queries, kv_cache ? kv_cache : kv,
                     kv_cache ? kv : Tensor(), layer.rope ? &rope : nullptr);
  return add_output(layer.self, hidden, std::move(x));
}

Tensor Transformer::ssru(const Layer& layer, Tensor x, const Pass& pass, const Tensor& kv_cache) const {
  const Tensor gates = project_input(layer.self, x);
  return ops::ssru_scan(backend_, pass.self, gates, as_states(kv_cache, x.cols), x);
}

Tensor Transformer::cross_attention(const Layer& layer, int index, Tensor x, const Pass& pass,
                                    const Tensor& kv_cache) const {
  const Tensor queries = project_input(layer.cross, x);
  const Tensor kv = kv_cache ? kv_cache : ops::linear(backend_, pass.encoded, *layer.cross_kv);
  if (pass.alignments && layer.config.aligned_heads > 0)
    ops::align(backend_, {&layer.cross_rule, &pass.aligned,
                          queries.slice(0, std::min(queries.rows, pass.alignments.rows)), kv,
                          layer.config.aligned_heads, pass.alignments});
  export_watched(backend_, pass, index, layer.cross_rule, queries, kv);
  return add_output(layer.cross, ops::attention(backend_, layer.cross_rule, pass.cross, queries, kv),
                    std::move(x));
}

Tensor Transformer::feed_forward(const Layer& layer, Tensor x) const {
  const Tensor hidden =
      project_input(layer.feed_forward, x, {layer.config.activation, layer.config.gated, {}});
  return add_output(layer.feed_forward, hidden, std::move(x));
}

// x is the residual stream: float32 [rows, width]. Each sublayer returns x plus its own result.
Tensor Transformer::forward(const Stack& stack, const Pass& pass) const {
  Tensor x = embed(stack, pass);
  for (int i = 0; i < static_cast<int>(stack.layers.size()); ++i) {
    const Layer& layer = stack.layers[i];
    const Tensor kv_cache = pass.cache != nullptr ? (*pass.cache)[i] : Tensor();
    x = layer.config.recurrent ? ssru(layer, std::move(x), pass, kv_cache)
                               : self_attention(layer, std::move(x), pass, kv_cache);
    if (layer.config.cross_attends) x = cross_attention(layer, i, std::move(x), pass, kv_cache);
    x = feed_forward(layer, std::move(x));
  }
  return x;
}

Tensor Transformer::encode(const Pass& pass, std::optional<DType> type) const {
  const Tensor x = forward(parameters_.encoder, pass);
  const ops::Norm* norm = parameters_.encoder.last_norm;
  return norm != nullptr ? ops::normalize(backend_, x, *norm, type) : x;
}

Index Transformer::cache_width() const {
  const Index keys = Index{config_.decoder.kv_heads} * config_.decoder.head_size;
  return 2 * (config_.recurrent ? std::max<Index>(keys, config_.width) : keys);
}

Index Transformer::slot_bytes() const {
  return config_.decoder.layers * cache_width() * size_of(backend_.traits().kv_cache_type);
}

KvCache Transformer::reserve_kv_cache(Index slots) const {
  const StackConfig& sizes = config_.decoder;
  KvCache cache(sizes.layers);
  for (Tensor& layer : cache) {
    layer = Tensor::over(backend_.reserve(slots * slot_bytes() / sizes.layers), slots, cache_width(),
                         backend_.traits().kv_cache_type)
                .columns(0, Index{2} * sizes.kv_heads * sizes.head_size);
  }
  return cache;
}

bool Transformer::commit_kv_cache(const KvCache& cache, Index slots) const {
  return std::all_of(cache.begin(), cache.end(), [&](const Tensor& layer) {
    return backend_.commit(layer.owner, slots * slot_bytes() / config_.decoder.layers);
  });
}

void Transformer::store_cross_kv(const Tensor& encoded, const KvCache& cache, const Tensor& slots) const {
  for (size_t i = 0; i < cache.size(); ++i) {
    ops::copy_rows(backend_, ops::linear(backend_, encoded, *parameters_.decoder.layers[i].cross_kv),
                   cache[i], slots);
  }
}

}  // namespace tolka::model
