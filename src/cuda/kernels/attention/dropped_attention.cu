// Attention whose probabilities are dropped, with no tensor cores. A warp takes one head of one query.

#include "cuda/kernels/attention/plain_attention.cuh"

extern "C" __global__ void dropped_attention(PackedAttentionArguments a) {
  const AttentionArguments& f = a.forward;
  await_inputs();
  for_own_share<false>(a, [&](const ops::AttentionSpan& span, int head, int index) {
    const int row = span.first_query + index;
    const int position = span.keys - span.queries + index;
    const int first = f.window > 0 ? max(0, position + 1 - f.window) : 0;
    const int end = f.causal ? position + 1 : span.keys;
    const Vector query = Vector::load(f.queries, row, head);
    const float log_sum = log_sum_of(f, span, query, head, position, first, end);
    Vector result = {};
    for (int k = first; k < end; ++k) {
      const Vector key = Vector::load(f.kv, span.first_key + k, head / kGroup);
      result.add(
          power_of_two(score_of(f, query, key, head, k - position) - log_sum) * kept_share(a, row, head, k),
          Vector::load(f.kv, span.first_key + k, KV_HEADS + head / kGroup));
    }
    result.store(f.output, row, head);
  });
}
