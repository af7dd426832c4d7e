#pragma once

#include "decode/request.h"
#include "model/transformer.h"

namespace tolka::decode {

// Scores one chunk of requests from the front of `waiting`, in one pass with no cache, and finishes them.
void score_chunk(const model::Transformer& model, int start_token, Queue& waiting);

}  // namespace tolka::decode
