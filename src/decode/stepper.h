#pragma once

#include "decode/sources.h"
#include "decode/steering.h"
#include "ops/search.h"

namespace tolka::decode {

// The device's side of decoding: the cache, the search state, and the work of encoding and of one step.
// What goes where is decided by Batch.
class Stepper {
 public:
  // A request's part in the next step.
  struct Entry {
    const model::SearchOptions& search;
    const Steering& steering;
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

  Stepper(const Ensemble& models, const model::TokenRules& rules, Index lanes, Index cells);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper();

  Steering steering_for(const model::SearchOptions& search) { return {models_, rules_, search, programs_}; }

  // Encodes sources into `cells` (one for each position), for the requests that start at `first_lanes`.
  void encode(const Sources& sources, const std::vector<int>& cells, const std::vector<int>& first_lanes);

  // A stretch of a prompt, which starts at position `first`.
  struct Stretch {
    int lane;
    int first;
    int length;
    int source_length;
  };
  // Runs the decoder over stretches, whose tokens lie end to end, and keeps their keys and values in `cells`.
  void prefill(const std::vector<Stretch>& stretches, const std::vector<int>& tokens,
               const std::vector<int>& cells);
  // Starts a lane's history with cells that are filled already.
  void adopt(int lane, const std::vector<int>& cells);

  // Two steps may be under way at once, in slots 0 and 1. A step is: begin, add each request, launch, and
  // then wait, which gives a Choice for each lane.
  void begin(int slot);
  // Returns the request's first row. It is fastest if those that are steered come after the others.
  int add(const Entry& entry);
  void launch();
  const ops::Choice* wait(int slot);
  // After wait(): [rows, source positions], for the requests that need them.
  Tensor alignments(int slot);

 private:
  // Consecutive rows that take the same way through the output layer.
  struct Run {
    int first_row;
    bool steered;
    const std::vector<ops::Weights>* gathered;  // Optional.
  };

  // One step's inputs. They travel as one upload.
  struct Plan {
    std::vector<ops::SteeredRow> steered_rows;
    std::vector<ops::StepRow> rows;
    std::vector<int> positions;
    std::vector<int> bans;
    std::vector<ops::AttentionSpan> self_spans;
    std::vector<ops::AttentionSpan> cross_spans;
    std::vector<ops::AttentionSpan> aligned_spans;
    std::vector<ops::StepRequest> requests;
    std::vector<ops::Draw> draws;
    std::vector<Run> runs;
    int widest_beam = 1;
    int most_keys = 1;
    bool samples = false;
    bool steers = false;
  };

  // The plan's part for the output layer, on the device.
  struct Choosing {
    Tensor steered_rows;
    Tensor bans;
    Tensor draws;
    Tensor candidates;
    Tensor progress;
  };

  template <typename T>
  Tensor append(const std::vector<T>& records, Index count, const T& spare);
  std::vector<Run> recorded_runs(Index rows) const;
  void choose(const Run& run, Index rows, const std::vector<Tensor>& states, const Choosing& all);
  Tensor flat_history() const;

  Ensemble models_;
  ops::Backend& backend_;
  model::TokenRules rules_;
  Index lanes_;
  int positions_;
  int source_positions_;
  std::vector<model::Cache> caches_;  // By model.
  ops::SearchState state_;
  Tensor source_cells_;  // int32 [lanes * source positions, 1]. A request uses the part of its first lane.
  Tensor banned_;
  Tensor choices_;     // Choice records: [2 slots * lanes].
  Tensor alignments_;  // [2 slots * rows, source positions], once they are first needed.
  Arena programs_;
  Memory empty_program_;
  Tensor device_plan_;
  std::vector<int> host_plan_;
  Plan plan_;
  int slot_ = 0;
  bool has_encoded_ = false;
};

}  // namespace tolka::decode
