// Attention whose probabilities are dropped, with no tensor cores. A warp takes one head of one query.

#include "cuda/kernels/plain_attention.cuh"

extern "C" __global__ void dropped_attention(PackedAttentionArguments a) {
  const AttentionArguments& f = a.forward;
  await_inputs();
  for_own_share<false>(a, [&](const ops::AttentionSpan& span, int head, int index) {
    const Query query(f, span, head, index);
    Vector result = {};
    for (int k = query.first; k < query.end; ++k) {
      const Vector key = Vector::load(f.memory, span.first_key + k, head / kGroup);
      result.add(query.probability(f, key, head, k) * kept_share(a, query.row, head, k),
                 Vector::load(f.memory, span.first_key + k, KEY_HEADS + head / kGroup));
    }
    result.store(f.output, query.row, head);
  });
}
