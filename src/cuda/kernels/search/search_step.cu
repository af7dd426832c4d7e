// A warp for each request. One thread applies the rules, in shared memory; all of them move the data.

#include "cuda/kernels/prelude.cuh"
#include "ops/search/beam_rules.h"

template <typename Record>
__device__ inline void copy_records(const Record* source, int count, Record* target) {
  for (int i = threadIdx.x; i < count * static_cast<int>(sizeof(Record) / sizeof(int)); i += kWarp) {
    reinterpret_cast<int*>(target)[i] = reinterpret_cast<const int*>(source)[i];
  }
}

extern "C" __global__ void __launch_bounds__(kWarp) search_step(SearchStepArguments a) {
  __shared__ ops::Candidate candidates[ops::kMaxBeam * ops::kMaxCandidates];
  __shared__ ops::BeamSlot beam_slots[ops::kMaxBeam];
  __shared__ ops::Choice choices[ops::kMaxBeam];
  __shared__ ops::PhraseProgress progress[CONSTRAINED ? ops::kMaxBeam : 1];
  __shared__ ops::BankedExtensions::Room room;
  await_inputs();
  const ops::StepRequest request = a.requests[blockIdx.x];
  if (request.rows == 0) return;
  copy_records(a.candidates + request.first_row * a.per_row, request.rows * a.per_row, candidates);
  copy_records(a.beam_slots + request.first_beam_slot, request.beam, beam_slots);
  if (CONSTRAINED && request.constrained != 0)
    copy_records(a.progress + request.first_row, request.rows, progress);
  const ops::HistoryRange moving = ops::moving_slot_table(request);
  int* slot_table = row_of<int>(a.slot_table, request.first_beam_slot);
  for (int i = 0; i < request.beam && moving.first + threadIdx.x < moving.end; ++i)
    asm volatile(
        "prefetch.global.L1 [%0];" ::"l"(slot_table + i * a.slot_table.stride + moving.first + threadIdx.x));
  __syncthreads();
  if (threadIdx.x == 0)
    ops::advance_beam(request, candidates, a.per_row, CONSTRAINED ? progress : nullptr, beam_slots, choices,
                      room);
  __syncthreads();
  copy_records(beam_slots, request.beam, a.beam_slots + request.first_beam_slot);
  copy_records(choices, request.beam, a.choices + request.first_choice);
  for (int position = moving.first + threadIdx.x; position < moving.end; position += kWarp)
    ops::follow_parents(choices, request.beam, slot_table + position, a.slot_table.stride);
}
