// The two ends of a decoding step. All that search remembers stays on the device between them.
#pragma once

#include "ops/backend.h"
#include "ops/records.h"

namespace tolka::ops {

struct SearchState {
  Tensor lanes;        // Lane records.
  Tensor history;      // int32 [lanes, positions]: the cache cell of each of a hypothesis's ancestors.
  Tensor cell_tokens;  // int32 [cells, 1]: the decoder's input that each cell stands for.
};

// Adds each row's cell to its lane's history, and finds and notes the row's input token.
struct BeginStep {
  const SearchState* state = nullptr;
  Tensor rows;       // StepRow records.
  Tensor positions;  // int32 [rows, 1].
  Tensor tokens;     // int32 [rows, 1]; 0 in a spare row.
};

// Applies beam_rules.h to each request, and makes the histories follow.
struct SearchStep {
  const SearchState* state = nullptr;
  Tensor requests;       // StepRequest records.
  Tensor candidates;     // From top_tokens().
  Tensor choices;        // Choice records, written from each request's first_choice on.
  Tensor progress = {};  // From SteeredTokens, if any request is constrained.
};

Tensor begin_step(Backend& backend, const SearchState& state, const Tensor& rows, const Tensor& positions);

void reference(const BeginStep& op);
void reference(const SearchStep& op);

}  // namespace tolka::ops
