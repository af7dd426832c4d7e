// A block for each span. First a thread turns a query's probabilities into the gradient of its scores. Then a
// thread sums that for one element of a query, and for one of a key.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"
#include "ops/align_rules.h"

extern "C" __global__ void align_backward(AlignBackwardArguments a) {
  using T = Element<TYPE>;
  const AttentionArguments& f = a.forward;
  await_inputs();
  const ops::AttentionSpan span = f.spans[blockIdx.x];
  const auto scores = [&](int query) { return row_of<float>(f.output, span.first_query + query); };
  for (int query = threadIdx.x; query < span.queries; query += blockDim.x) {
    const int* start = a.starts + span.first_query + query;
    a.losses[span.first_query + query] = ops::alignment_backward(
        scores(query), span.keys, a.links + start[0], start[1] - start[0], a.gradient_scale * f.scale);
  }
  __syncthreads();
  for (int task = threadIdx.x; task < (span.queries + span.keys) * a.head_size; task += blockDim.x) {
    const int i = task % a.head_size;
    const int query = task / a.head_size;
    const int key = query - span.queries;
    T& target = key < 0 ? row_of<T>(a.query_gradient, span.first_query + query)[i]
                        : row_of<T>(a.kv_gradient, span.first_key + key)[i];
    float sum = widen(target);
    if (key < 0) {
      for (int k = 0; k < span.keys; ++k)
        sum += scores(query)[k] * widen(row_of<T>(f.kv, span.first_key + k)[i]);
    } else {
      for (int q = 0; q < span.queries; ++q)
        sum += scores(q)[key] * widen(row_of<T>(f.queries, span.first_query + q)[i]);
    }
    narrow(sum, target);
  }
}
