#include "model/transformer.h"

#include "ops/align.h"
#include "ops/copy_rows.h"
#include "ops/ssru_scan.h"
#include "ops/training/add_dropout_norm.h"

namespace tolka::model {
namespace {

// A convolution over three neighbouring rows, with zeros beyond the ends, and a GELU.
Tensor convolve(ops::Backend& backend, const Tensor& input, const ops::Weights& weights, Index stride) {
  const DType type = backend.traits().activation_type;
  const Index rows = ceil_div(input.rows, stride);
  const Tensor taps = backend.temporary(rows, 3 * input.cols, type);
  backend.clear(taps.data, rows * taps.cols * size_of(type));
  for (Index tap = 0; tap < 3; ++tap) {
    const Index first = tap == 0 ? 1 : 0;
    const Index count = std::min(rows, ceil_div(input.rows + 1 - tap, stride)) - first;
    if (count == 0) continue;
    Tensor source = input.slice(first * stride + tap - 1, count);
    source.stride *= stride;
    ops::copy_rows(backend, source, taps.slice(first, count).columns(tap * input.cols, input.cols));
  }
  return ops::linear(backend, taps, weights, {}, {ops::Activation::kGelu, false, {}});
}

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

// x + inner(in(norm(x))). A post-norm model leaves its norm to whatever reads the stream next, so there the
// sum starts from the normalised x.
template <typename Inner>
Tensor Transformer::add_sublayer(Tensor x, const Sublayer& sublayer, const ops::Epilogue& epilogue,
                                 const Inner& inner) const {
  ops::Prologue prologue{sublayer.norm, {}};
  if (sublayer.norm != nullptr && config_.norm_place == NormPlace::kAfterResidual) {
    prologue.normalized = backend_.temporary(x.rows, x.cols, DType::kFloat32);
  }
  const Tensor projected = ops::linear(backend_, x, *sublayer.in, prologue, epilogue);
  if (prologue.normalized) x = std::move(prologue.normalized);
  return inner(projected, std::move(x));
}

Tensor Transformer::add_output(const Sublayer& sublayer, const Tensor& hidden, Tensor x) const {
  return ops::linear(backend_, hidden, *sublayer.out, {}, {ops::Activation::kNone, false, std::move(x)});
}

Tensor Transformer::embed(const Stack& stack, const Pass& pass) const {
  const Tensor x =
      pass.sound ? embed_sound(pass) : ops::embed(backend_, stack.embedding, pass.tokens, pass.positions);
  return stack.first_norm != nullptr ? ops::normalize(backend_, x, *stack.first_norm, DType::kFloat32) : x;
}

Tensor Transformer::embed_sound(const Pass& pass) const {
  Tensor x = backend_.temporary(pass.tokens.rows, config_.width, DType::kFloat32);
  backend_.clear(x.data, x.rows * x.cols * size_of(x.dtype));
  Index first_frame = 0;
  Index first = 0;
  for (const Index count : pass.sound_frames) {
    const Index positions = ceil_div(count, Index{2});
    const Tensor frames =
        convolve(backend_, pass.sound.slice(first_frame, count), *parameters_.convolutions[0], 1);
    ops::AddDropoutNorm add_dropout_norm;
    add_dropout_norm.stream = parameters_.encoder.embedding.positions.slice(0, positions);
    add_dropout_norm.branch = convolve(backend_, frames, *parameters_.convolutions[1], 2);
    add_dropout_norm.sum = x.slice(first, positions);
    add_dropout_norm.output = backend_.temporary(positions, x.cols, add_dropout_norm.branch.dtype);
    add_dropout_norm.moments = backend_.temporary(positions, 2, DType::kFloat32);
    backend_.run(add_dropout_norm);
    first_frame += count;
    first += positions;
  }
  return x;
}

Tensor Transformer::forward(const Stack& stack, const Pass& pass) const {
  const Index query_width = Index{stack.self_rule.heads} * stack.self_rule.head_size;
  // With no bias to centre them, some of such a model's hidden values grow huge.
  const ops::Epilogue activation{config_.activation, config_.gated, {}};
  Tensor x = embed(stack, pass);
  for (size_t i = 0; i < stack.layers.size(); ++i) {
    const Layer& layer = stack.layers[i];
    const Tensor cached = pass.cache != nullptr ? (*pass.cache)[i] : Tensor();

    x = add_sublayer(std::move(x), layer.self, {}, [&](const Tensor& projected, Tensor stream) {
      if (layer.recurrent)
        return ops::ssru_scan(backend_, pass.self, projected, as_states(cached, stream.cols), stream);
      if (layer.rope) ops::apply_rope(backend_, layer.rope, projected, pass.positions);
      const Tensor queries = projected.columns(0, query_width);
      const Tensor own = projected.columns(query_width, projected.cols - query_width);
      const Tensor hidden = cached
                                ? ops::attention(backend_, stack.self_rule, pass.self, queries, cached, own)
                                : ops::attention(backend_, stack.self_rule, pass.self, queries, own);
      return add_output(layer.self, hidden, std::move(stream));
    });
    if (layer.cross_kv != nullptr) {
      x = add_sublayer(std::move(x), layer.cross, {}, [&](const Tensor& queries, Tensor stream) {
        const Tensor cross_kv = cached ? cached : ops::linear(backend_, pass.encoded, *layer.cross_kv);
        if (pass.alignments && layer.aligned_heads > 0)
          ops::align(backend_, {&stack.cross_rule, &pass.aligned, queries, cross_kv, layer.aligned_heads,
                                pass.alignments});
        export_watched(backend_, pass, static_cast<int>(i), stack.cross_rule, queries, cross_kv);
        return add_output(layer.cross,
                          ops::attention(backend_, stack.cross_rule, pass.cross, queries, cross_kv),
                          std::move(stream));
      });
    }
    x = add_sublayer(std::move(x), layer.feed_forward, activation, [&](const Tensor& hidden, Tensor stream) {
      return add_output(layer.feed_forward, hidden, std::move(stream));
    });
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

KvCache Transformer::make_kv_cache(Index slots) const {
  const StackConfig& sizes = config_.decoder;
  KvCache cache(sizes.layers);
  for (Tensor& layer : cache) {
    layer = backend_.zeros(slots, cache_width(), backend_.traits().kv_cache_type)
                .columns(0, Index{2} * sizes.kv_heads * sizes.head_size);
  }
  return cache;
}

void Transformer::store_cross_kv(const Tensor& encoded, const KvCache& cache, const Tensor& slots) const {
  for (size_t i = 0; i < cache.size(); ++i) {
    ops::copy_rows(backend_, ops::linear(backend_, encoded, *parameters_.decoder.layers[i].cross_kv),
                   cache[i], slots);
  }
}

}  // namespace tolka::model
