// The gradient of attention with no tensor cores: for float32, dropout, any head size and any GPU.
//
// It runs twice. First a warp takes one head of one query, and leaves its logsumexp and its delta. Then, with
// KEYS, a warp takes one head of one key, and meets the queries that see it.

#include "cuda/kernels/attention/plain_attention.cuh"

__device__ inline void query_backward(const PackedAttentionArguments& a, const ops::AttentionSpan& span,
                                      int head, int index) {
  const AttentionArguments& f = a.forward;
  const int row = span.first_query + index;
  const int position = span.keys - span.queries + index;
  const int first = f.window > 0 ? max(0, position + 1 - f.window) : 0;
  const int end = f.causal ? position + 1 : span.keys;
  const Vector query = Vector::load(f.queries, row, head);
  const Vector incoming = Vector::load(a.output_gradient, row, head);
  const float mean = incoming.dot(Vector::load(f.output, row, head));
  const float log_sum = log_sum_of(f, span, query, head, position, first, end);
  Vector result = {};
  for (int k = first; k < end; ++k) {
    const Vector key = Vector::load(f.kv, span.first_key + k, head / kGroup);
    const Vector value = Vector::load(f.kv, span.first_key + k, KV_HEADS + head / kGroup);
    const float gradient = power_of_two(score_of(f, query, key, head, k - position) - log_sum) *
                           (kept_share(a, row, head, k) * incoming.dot(value) - mean);
    result.add(gradient * slope_of(f, query, key), key);
    if (f.bias != nullptr && threadIdx.x % kWarp == 0)
      row_of<float>(a.bias_parts, row)[bias_index(f, head, k - position)] += gradient;
  }
  result.store(a.query_gradient, row, head);
  if (threadIdx.x % kWarp == 0)
    store_pack(Pack<float, 2>{{log_sum, mean}}, a.logsumexp + 2 * (head * a.rows + row));
}

__device__ inline void key_backward(const PackedAttentionArguments& a, const ops::AttentionSpan& span,
                                    int key_head, int index) {
  const AttentionArguments& f = a.forward;
  const int level = index - (span.keys - span.queries);  // The query at this key's position.
  const int end = f.window > 0 ? min(span.queries, level + f.window) : span.queries;
  const Vector key = Vector::load(f.kv, span.first_key + index, key_head);
  const Vector value = Vector::load(f.kv, span.first_key + index, KV_HEADS + key_head);
  Vector key_gradient = {};
  Vector value_gradient = {};
  for (int head = key_head * kGroup; head < (key_head + 1) * kGroup; ++head) {
    for (int q = f.causal ? max(0, level) : 0; q < end; ++q) {
      const int row = span.first_query + q;
      const Vector query = Vector::load(f.queries, row, head);
      const Vector incoming = Vector::load(a.output_gradient, row, head);
      const Pack<float, 2> logsumexp = load_pack<2>(a.logsumexp + 2 * (head * a.rows + row));
      const float probability = power_of_two(score_of(f, query, key, head, level - q) - logsumexp.at[0]);
      const float kept = kept_share(a, row, head, index);
      value_gradient.add(kept * probability, incoming);
      key_gradient.add(probability * (kept * incoming.dot(value) - logsumexp.at[1]) * slope_of(f, query, key),
                       query);
    }
  }
  key_gradient.store(a.kv_gradient, span.first_key + index, key_head);
  value_gradient.store(a.kv_gradient, span.first_key + index, KV_HEADS + key_head);
}

extern "C" __global__ void attention_backward(PackedAttentionArguments a) {
  await_inputs();
  for_own_share<KEYS != 0>(a, [&](const ops::AttentionSpan& span, int head, int index) {
    KEYS ? key_backward(a, span, head, index) : query_backward(a, span, head, index);
  });
}
