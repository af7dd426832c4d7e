#include "model/transformer.h"

#include "ops/copy_rows.h"

namespace tolka::model {

// x + out(inner(in(norm(x)))). A post-norm model leaves its norm to whatever reads the stream next, so there
// the sum starts from the normalised x.
template <typename Inner>
Tensor Transformer::add_sublayer(Tensor x, const Sublayer& sublayer, const ops::Epilogue& epilogue,
                                 const Inner& inner) const {
  ops::Prologue prologue{sublayer.norm, {}};
  if (sublayer.norm != nullptr && config_.norm_place == NormPlace::kAfterResidual) {
    prologue.normalized = backend_.temporary(x.rows, x.cols, DType::kFloat32);
  }
  const Tensor hidden = inner(ops::linear(backend_, x, *sublayer.in, prologue, epilogue));
  if (prologue.normalized) x = std::move(prologue.normalized);
  return ops::linear(backend_, hidden, *sublayer.out, {}, {ops::Activation::kNone, false, std::move(x)});
}

Tensor Transformer::forward(const Stack& stack, const Pass& pass) const {
  const Index query_width = Index{stack.self_rule.heads} * stack.self_rule.head_size;
  Tensor x = ops::embed(backend_, stack.embedding, pass.tokens, pass.positions);
  for (size_t i = 0; i < stack.layers.size(); ++i) {
    const Layer& layer = stack.layers[i];
    const Tensor cached = pass.cache != nullptr ? (*pass.cache)[i] : Tensor();

    x = add_sublayer(std::move(x), layer.self, {}, [&](const Tensor& projected) {
      const Tensor queries = projected.columns(0, query_width);
      const Tensor own = projected.columns(query_width, projected.cols - query_width);
      return cached ? ops::attention(backend_, stack.self_rule, pass.self, queries, cached, own)
                    : ops::attention(backend_, stack.self_rule, pass.self, queries, own);
    });
    if (layer.memory != nullptr) {
      x = add_sublayer(std::move(x), layer.cross, {}, [&](const Tensor& queries) {
        const Tensor memory = cached ? cached : ops::linear(backend_, pass.encoded, *layer.memory);
        return ops::attention(backend_, stack.cross_rule, pass.cross, queries, memory);
      });
    }
    x = add_sublayer(std::move(x), layer.feed_forward, {config_.activation, config_.gated, {}},
                     [](const Tensor& hidden) { return hidden; });
  }
  return x;
}

Tensor Transformer::encode(const Pass& pass) const {
  return ops::normalize(backend_, forward(parameters_.encoder, pass), *parameters_.encoder.last_norm);
}

Index Transformer::cell_bytes() const {
  const StackConfig& sizes = config_.decoder;
  return Index{sizes.layers} * 2 * sizes.key_heads * sizes.head_size * size_of(backend_.traits().cache_type);
}

Cache Transformer::make_cache(Index cells) const {
  const StackConfig& sizes = config_.decoder;
  Cache cache(sizes.layers);
  for (Tensor& layer : cache) {
    layer = backend_.zeros(cells, Index{2} * sizes.key_heads * sizes.head_size, backend_.traits().cache_type);
  }
  return cache;
}

void Transformer::remember(const Tensor& encoded, const Cache& cache, const Tensor& cells) const {
  for (size_t i = 0; i < cache.size(); ++i) {
    ops::copy_rows(backend_, ops::linear(backend_, encoded, *parameters_.decoder.layers[i].memory), cache[i],
                   cells);
  }
}

}  // namespace tolka::model
