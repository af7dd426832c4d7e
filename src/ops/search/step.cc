#include "ops/search/step.h"

#include "core/error.h"
#include "ops/search/beam_rules.h"

namespace tolka::ops {

Tensor begin_step(Backend& backend, const SearchState& state, const Tensor& rows, const Tensor& positions) {
  require(rows.rows == positions.rows, "begin_step: {} rows, but {} positions", rows.rows, positions.rows);
  const BeginStep op{&state, rows, positions, backend.temporary(rows.rows, 1, DType::kInt32)};
  backend.run(op);
  return op.tokens;
}

void reference(const BeginStep& op) {
  for (Index index = 0; index < op.rows.rows; ++index) {
    const StepRow& row = op.rows.as<StepRow>()[index];
    int& token = op.tokens.as<int>()[index];
    if (row.beam_slot == kNone) {
      token = 0;
      continue;
    }
    token = row.token != kNone ? row.token : op.state->beam_slots.as<BeamSlot>()[row.beam_slot].token;
    op.state->slot_table.row<int>(row.beam_slot)[op.positions.as<int>()[index]] = row.slot;
    op.state->slot_tokens.as<int>()[row.slot] = token;
  }
}

void reference(const SearchStep& op) {
  const Tensor& slot_table = op.state->slot_table;
  BankedExtensions::Room room;
  for (Index index = 0; index < op.requests.rows; ++index) {
    const StepRequest& request = op.requests.as<StepRequest>()[index];
    if (request.rows == 0) continue;
    Choice* choices = op.choices.as<Choice>() + request.first_choice;
    advance_beam(request, op.candidates.row<Candidate>(request.first_row),
                 static_cast<int>(op.candidates.cols / 2),
                 op.progress ? op.progress.row<PhraseProgress>(request.first_row) : nullptr,
                 op.state->beam_slots.as<BeamSlot>() + request.first_beam_slot, choices, room);
    const HistoryRange moving = moving_slot_table(request);
    for (int position = moving.first; position < moving.end; ++position) {
      follow_parents(choices, request.beam, slot_table.row<int>(request.first_beam_slot) + position,
                     slot_table.stride);
    }
  }
}

}  // namespace tolka::ops
