#pragma once

#include "decode/request.h"
#include "model/packed_sequences.h"
#include "ops/search.h"

namespace tolka::decode {

// The device's side of decoding: the cache, the search state, and the work of encoding and of one step.
// What goes where is decided by Batch.
class Stepper {
 public:
  // A request's part in the next step.
  struct Entry {
    const model::SearchOptions& search;
    int first_lane;
    int source_length;
    int prefilled;      // The positions that were in the cache before the first step.
    int first_token;    // The first step's input.
    int settled;        // The tokens of the result that are among those two.
    float first_score;  // Their log-probability.
    int position;       // The steps so far.
    int rows;
    const int* cells;  // One for each row.
  };

  Stepper(const model::Transformer& model, const model::TokenRules& rules, Index lanes, Index cells);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper();

  // Encodes sources into `cells` (one for each token), for the requests that start at `first_lanes`.
  void encode(const model::PackedSequences& sources, const std::vector<int>& cells,
              const std::vector<int>& first_lanes);

  // A stretch of a prompt, which starts at position `first`.
  struct Stretch {
    int lane;
    int first;
    int length;
  };
  // Runs the decoder over stretches, whose tokens lie end to end, and keeps their keys and values in `cells`.
  void prefill(const std::vector<Stretch>& stretches, const std::vector<int>& tokens,
               const std::vector<int>& cells);

  // Two steps may be under way at once, in slots 0 and 1. A step is: begin, add each request, launch, and
  // then wait, which gives a Choice for each lane.
  void begin(int slot);
  void add(const Entry& entry);
  void launch();
  const ops::Choice* wait(int slot);

 private:
  // One step's inputs. They travel as one upload.
  struct Plan {
    std::vector<ops::StepRow> rows;
    std::vector<int> positions;
    std::vector<int> bans;
    std::vector<ops::AttentionSpan> self_spans;
    std::vector<ops::AttentionSpan> cross_spans;
    std::vector<ops::StepRequest> requests;
    std::vector<ops::Draw> draws;
    int widest_beam = 1;
    bool samples = false;
  };

  template <typename T>
  Tensor append(const std::vector<T>& records, Index count, const T& spare);

  const model::Transformer& model_;
  ops::Backend& backend_;
  model::TokenRules rules_;
  Index lanes_;
  int positions_;
  model::Cache cache_;
  ops::SearchState state_;
  Tensor source_cells_;  // int32 [lanes * positions, 1]. A request uses the part of its first lane.
  Tensor banned_;
  Tensor choices_;  // Choice records: [2 slots * lanes].
  Tensor device_plan_;
  std::vector<int> host_plan_;
  Plan plan_;
  int slot_ = 0;
};

}  // namespace tolka::decode
