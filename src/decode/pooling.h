#pragma once

#include "decode/request.h"
#include "model/transformer.h"

namespace tolka::decode {

// Finishes some of the first requests, which have poolings. On a GPU that is several chunks, each of which is
// encoded while the results of the one before are handed out.
void pool_chunks(const model::Transformer& model, Queue& waiting);

}  // namespace tolka::decode
