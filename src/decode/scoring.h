// The requests that take one pass with no KV cache. Each function takes a chunk from the front of `waiting`,
// and finishes its requests.
#pragma once

#include "decode/ensemble.h"
#include "decode/request.h"
#include "model/transformer.h"

namespace tolka::decode {

// The tensors that are lent as Result::kept_states. One that only this list holds is used again.
using KeptStates = std::vector<std::shared_ptr<const Tensor>>;

void score_chunk(const Ensemble& models, int start_token, Queue& waiting);
void encode_chunk(const model::Transformer& model, Queue& waiting, KeptStates& kept);
// Finishes some of the first requests, which have poolings. On a GPU that is several chunks, each of which is
// encoded while the results of the one before are handed out.
void pool_chunks(const model::Transformer& model, Queue& waiting);

}  // namespace tolka::decode
