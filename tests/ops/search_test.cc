#include "ops/search/step.h"

#include <algorithm>

#include "support/backends.h"

namespace tolka::testing {
namespace {

using ops::kNone;

TOLKA_ON_EVERY_BACKEND(Search);

// Runs requests of several widths through steps with made-up candidates, and returns all that they leave.
std::vector<int> run_steps(ops::Backend& backend) {
  constexpr int kSteps = 36;
  constexpr int kPrefilled = 35;
  constexpr int kEnd = 0;
  const std::vector<int> beams{1, 4, 32, 3};
  const int beam_slots = 40;
  std::mt19937 random(5);
  const ops::SearchState state{
      backend.zeros(beam_slots, sizeof(ops::BeamSlot) / 4, DType::kInt32),
      Tensor::over(
          backend.constant(random_ints(Index{beam_slots} * (kPrefilled + kSteps), 999, random)).owner,
          beam_slots, kPrefilled + kSteps, DType::kInt32),
      backend.zeros(Index{beam_slots} * kSteps, 1, DType::kInt32)};
  const Tensor choices = backend.zeros(beam_slots, sizeof(ops::Choice) / 4, DType::kInt32);
  std::vector<int> trace;
  const auto note = [&](const Tensor& tensor) {
    const std::vector<int> words = get_records<int>(backend, tensor);
    trace.insert(trace.end(), words.begin(), words.end());
  };
  for (int step = 0, slot = 0; step < kSteps; ++step) {
    std::vector<ops::StepRow> rows;
    std::vector<ops::StepRequest> requests;
    int first_beam_slot = 0;
    for (const int beam : beams) {
      const int count = step == 0 ? 1 : beam;
      const ops::StopRule rule = beam == 3   ? ops::StopRule::kShrinking
                                 : beam == 4 ? ops::StopRule::kWhenBestEnded
                                             : ops::StopRule::kWhenHopeless;
      requests.push_back({static_cast<int>(rows.size()), count, first_beam_slot, beam, first_beam_slot, step,
                          kSteps, 1, rule, 1, kPrefilled, -2, beam, 0, ops::Ends{{kEnd, 7, kNone, kNone}}});
      for (int i = 0; i < count; ++i) rows.push_back({first_beam_slot + i, slot++, step == 0 ? 9 : kNone});
      first_beam_slot += beam;
    }
    rows.push_back({kNone, 0, 0});
    requests.push_back({});
    std::vector<ops::Candidate> candidates;
    for (size_t row = 0; row < rows.size(); ++row) {
      float score = 0;
      const int first_token = static_cast<int>(random() % 200);
      for (int i = 0; i < ops::kMaxCandidates; ++i) {
        score -= static_cast<float>(random() % 64) / 64;
        candidates.push_back({score, (first_token + i) % 200});
      }
    }
    const auto count = static_cast<Index>(rows.size());
    note(ops::begin_step(backend, state, backend.constant(rows),
                         backend.constant(std::vector<int>(count, kPrefilled + step))));
    const Tensor table = Tensor::over(backend.constant(candidates).owner, count,
                                      Index{2} * ops::kMaxCandidates, DType::kInt32);
    backend.run(ops::SearchStep{&state, backend.constant(requests), table, choices});
    note(choices);
    note(state.beam_slots);
    note(state.slot_table);
    note(state.slot_tokens);
  }
  return trace;
}

TEST_P(Search, StepsMatchTheReferenceBitForBit) {
  EXPECT_TRUE(run_steps(backend()) == run_steps(reference));
}

}  // namespace
}  // namespace tolka::testing
