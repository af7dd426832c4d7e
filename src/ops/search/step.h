// The two ends of a decoding step. All that search remembers stays on the device between them.
#pragma once

#include "ops/backend.h"
#include "ops/records.h"

namespace tolka::ops {

struct SearchState {
  Tensor beam_slots;  // BeamSlot records.
  Tensor slot_table;  // int32 [beam slots, positions]: the KV cache slot of each of a hypothesis's ancestors.
  Tensor slot_tokens;  // int32 [slots, 1]: the decoder's input that each slot stands for.
};

// Appends each row's KV slot to its hypothesis's slot table, and finds and stores the row's input token.
struct BeginStep {
  const SearchState* state = nullptr;
  Tensor rows;       // StepRow records.
  Tensor positions;  // int32 [rows, 1].
  Tensor tokens;     // int32 [rows, 1]; 0 in a spare row.
};

// Applies beam_rules.h to each request, and makes the slot tables follow.
struct SearchStep {
  const SearchState* state = nullptr;
  Tensor requests;       // StepRequest records.
  Tensor candidates;     // From top_tokens().
  Tensor choices;        // Choice records, written from each request's first_choice on.
  Tensor progress = {};  // From ProcessedTopTokens, if any request is constrained.
};

Tensor begin_step(Backend& backend, const SearchState& state, const Tensor& rows, const Tensor& positions);

void reference(const BeginStep& op);
void reference(const SearchStep& op);

}  // namespace tolka::ops
