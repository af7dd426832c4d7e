// The requests that take one pass with no cache. Each function takes a chunk from the front of `waiting`, and
// finishes its requests.
#pragma once

#include "decode/ensemble.h"
#include "decode/request.h"

namespace tolka::decode {

void score_chunk(const Ensemble& models, int start_token, Queue& waiting);
void encode_chunk(const model::Transformer& model, Queue& waiting);

}  // namespace tolka::decode
