#pragma once

#include "model/parameters.h"
#include "ops/linear.h"
#include "ops/output.h"

namespace tolka::model {

// The KV cache: one tensor for each decoder layer. A row is a slot, and holds one position of a source or
// target.
using KvCache = std::vector<Tensor>;

// A head of the decoder's cross-attention, whose own probabilities are wanted.
struct WatchedHead {
  int layer;
  int head;
  Tensor output;
};

// One run of a stack over sequences that are packed end to end.
struct Pass {
  Tensor tokens;     // int32 [rows, 1].
  Tensor positions;  // Likewise.
  ops::AttentionLayout self;
  ops::AttentionLayout cross;
  // Attention reads from the KV cache if there is one, else from this pass's own rows and from `encoded`.
  const KvCache* cache = nullptr;
  Tensor encoded;
  // For an encoder of sound, in place of the tokens: float32 [frames, mel bins], and each sequence's number
  // of frames. Two frames make a row, and so does an odd last one.
  Tensor sound;
  std::vector<Index> sound_frames;
  // Optional: where the cross-attention of some spans, or all, is to go. See ops::Align.
  ops::AttentionLayout aligned;
  Tensor alignments;
  std::vector<WatchedHead> watched;
  // Optional: sees the residual stream as it enters each layer, in a post-norm model after its norm.
  std::function<void(const Tensor&)> on_layer_input;
};

// The one definition of the model, for every family and device, with a KV cache or without.
class Transformer {
 public:
  Transformer(ops::Backend& backend, const Config& config, const ParameterSource& source)
      : Transformer(backend, config, *load_for_decoding(backend, source)) {}
  Transformer(ops::Backend& backend, const Config& config, ParameterStore& store)
      : backend_(backend), config_(config), parameters_(backend, config, store) {}

  ops::Backend& backend() const { return backend_; }
  const Config& config() const { return config_; }

  // [rows, width], in `type` or float32. By default that is the activation type.
  Tensor encode(const Pass& pass, std::optional<DType> type = {}) const;
  // [rows, width]: the input of output_layer().
  Tensor decode(const Pass& pass) const { return forward(parameters_.decoder, pass); }
  ops::OutputLayer output_layer() const {
    return {parameters_.decoder.last_norm, parameters_.output, config_.logit_cap};
  }

  const std::vector<Tensor>& estimator_parameters() const { return parameters_.estimator; }

  Index slot_bytes() const;
  // Its slots have no memory until commit_kv_cache(), which returns false if there is not enough.
  KvCache reserve_kv_cache(Index slots) const;
  bool commit_kv_cache(const KvCache& cache, Index slots) const;
  // Stores what cross-attention needs of each encoded row in that row's slot.
  void store_cross_kv(const Tensor& encoded, const KvCache& cache, const Tensor& slots) const;

 private:
  Index cache_width() const;
  Tensor embed(const Stack& stack, const Pass& pass) const;
  Tensor embed_sound(const Pass& pass) const;
  Tensor project_input(const Sublayer& sublayer, Tensor& x, const ops::Epilogue& activation = {}) const;
  Tensor add_output(const Sublayer& sublayer, const Tensor& hidden, Tensor x) const;
  Tensor self_attention(const Layer& layer, Tensor x, const Pass& pass, const Tensor& kv_cache) const;
  Tensor ssru(const Layer& layer, Tensor x, const Pass& pass, const Tensor& kv_cache) const;
  Tensor cross_attention(const Layer& layer, int index, Tensor x, const Pass& pass,
                         const Tensor& kv_cache) const;
  Tensor feed_forward(const Layer& layer, Tensor x) const;
  Tensor forward(const Stack& stack, const Pass& pass) const;

  ops::Backend& backend_;
  Config config_;
  Parameters parameters_;
};

}  // namespace tolka::model
