#include "ops/search/step.h"

#include "cuda/backend.h"

namespace tolka::cuda {

void CudaBackend::run(const ops::BeginStep& op) {
  constexpr Index kThreads = 128;
  launcher_.launch(kernels::begin_step(), {ceil_div(op.rows.rows, kThreads), kThreads},
                   BeginStepArguments{op.rows.as<ops::StepRow>(), op.positions.as<int>(),
                                      op.state->beam_slots.as<ops::BeamSlot>(), rows_of(op.state->slot_table),
                                      op.state->slot_tokens.as<int>(), op.tokens.as<int>(),
                                      static_cast<int>(op.rows.rows)});
}

void CudaBackend::run(const ops::SearchStep& op) {
  launcher_.launch(
      kernels::search_step(static_cast<bool>(op.progress)), {op.requests.rows, kWarp},
      SearchStepArguments{op.requests.as<ops::StepRequest>(), op.candidates.as<ops::Candidate>(),
                          op.state->beam_slots.as<ops::BeamSlot>(), rows_of(op.state->slot_table),
                          op.choices.as<ops::Choice>(), static_cast<int>(op.candidates.cols / 2),
                          op.progress.as<ops::PhraseProgress>()});
}

}  // namespace tolka::cuda
