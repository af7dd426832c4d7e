// The requests that take one pass with no KV cache. Each function takes a chunk from the front of `waiting`,
// and finishes its requests.
#pragma once

#include "decode/ensemble.h"
#include "decode/request.h"

namespace tolka::decode {

// The tensors that are lent as Result::kept_states. One that only this list holds is used again.
using KeptStates = std::vector<std::shared_ptr<const Tensor>>;

void score_chunk(const Ensemble& models, int start_token, Queue& waiting);
void encode_chunk(const model::Transformer& model, Queue& waiting, KeptStates& kept);

}  // namespace tolka::decode
