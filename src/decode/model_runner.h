#pragma once

#include <set>

#include "decode/logits_processors.h"
#include "decode/sources.h"
#include "ops/search/step.h"

namespace tolka::decode {

// The device's side of decoding: the KV cache, the search state, and the work of encoding and of one step.
// What goes where is decided by Batch.
class ModelRunner {
 public:
  // A request's part in the next step.
  struct Entry {
    const model::SearchOptions& search;
    const LogitsProcessors& processors;
    int first_beam_slot;
    int source_length;
    int prefilled;      // The positions that were in the KV cache before the first step.
    int first_token;    // The first step's input.
    int settled;        // The tokens of the result that are among those two.
    float first_score;  // Their log-probability.
    int position;       // The steps so far.
    int rows;
    const int* slots;  // One for each row.
    int position_offset;
  };

  ModelRunner(const Ensemble& models, const model::TokenRules& rules, Index beam_slots, Index slots);
  ModelRunner(const ModelRunner&) = delete;
  ModelRunner& operator=(const ModelRunner&) = delete;
  ~ModelRunner();

  LogitsProcessors processors_for(const model::SearchOptions& search) {
    return {models_, rules_, search, programs_};
  }

  // Encodes sources into `slots` (one for each position), for the requests that start at `first_beam_slots`.
  void encode(const Sources& sources, const std::vector<int>& slots,
              const std::vector<int>& first_beam_slots);

  // Gives the first `slots` of the KV cache their memory. False if there is not enough.
  bool commit(Index slots);
  // Continues a hypothesis's slot table, from position `first` on, with a cached prefix.
  void adopt(int beam_slot, int first, const std::vector<int>& slots);

  struct PrefillChunk {
    int beam_slot;
    int first;  // Its position.
    int source_length;
    const int* tokens;
    const std::vector<int>& slots;  // One for each token.
    int position_offset;
  };

  // Two steps may be under way at once, of parities 0 and 1. A step is: begin, add each chunk and request,
  // launch, and then wait, which gives a Choice for each beam slot.
  void begin(int parity);
  void add_chunk(const PrefillChunk& chunk);
  // Returns the request's first row. It is fastest if requests with logits processors come last.
  int add(const Entry& entry);
  void launch();
  const ops::Choice* wait(int parity);
  // After wait(): [rows, source positions], for the requests that need them.
  Tensor alignments(int parity);
  // Likewise: [rows] of ops::kMaxLikeliest Candidate records.
  Tensor likeliest(int parity);

 private:
  // Consecutive rows that take the same way through the output layer.
  struct Run {
    int first_row;
    bool processed;
    const std::vector<ops::Weights>* gathered;  // Optional.
  };

  // One step's inputs. They travel as one upload.
  struct StepInputs {
    std::vector<ops::ProcessedRow> processed_rows;
    std::vector<ops::StepRow> rows;
    std::vector<int> positions;
    std::vector<int> model_positions;  // With their offsets.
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
    bool processes = false;
    bool lists_likeliest = false;
  };

  // A step's chunks of prompts, end to end. In its pass they follow the decoding rows.
  struct Chunks {
    std::vector<ops::AttentionSpan> self_spans;
    std::vector<ops::AttentionSpan> cross_spans;
    std::vector<int> tokens;
    std::vector<int> positions;
    std::vector<int> slots;
    std::vector<int> places;  // In the slot tables.
    int max_queries = 1;
    int max_keys = 1;
  };

  // The inputs' part for the output layer, on the device.
  struct Choosing {
    Tensor processed_rows;
    Tensor bans;
    Tensor draws;
    Tensor candidates;
    Tensor progress;
    Tensor likeliest;
  };

  template <typename T>
  Tensor append(const std::vector<T>& records, Index count, const T& spare);
  std::vector<Run> recorded_runs(Index rows) const;
  void choose(const Run& run, Index rows, const std::vector<Tensor>& states, const Choosing& all);
  Tensor visible_rows(Tensor& both, Index cols, DType type, int parity);
  Tensor flat_slot_table() const;
  model::Pass stage_chunks();
  std::vector<Tensor> decode(model::Pass pass);
  void launch_decoding();
  void run_with_chunks(const ops::Backend::GraphKey& key, const std::function<void()>& body);

  Ensemble models_;
  ops::Backend& backend_;
  model::TokenRules rules_;
  Index beam_slots_;
  int positions_;
  int source_positions_;
  std::vector<model::KvCache> caches_;  // By model.
  ops::SearchState state_;
  Tensor source_slots_;  // int32 [beam slots * source positions, 1]. A request uses the part of its first
                         // beam slot.
  Tensor banned_;
  Tensor choices_;     // Choice records: [2 parities * beam slots].
  Tensor alignments_;  // [2 parities * rows, source positions], once they are first needed.
  Tensor likeliest_;   // Likewise.
  Arena programs_;
  Memory empty_program_;
  Tensor device_inputs_;
  std::vector<int> host_inputs_;
  StepInputs inputs_;
  Chunks chunks_;
  std::set<ops::Backend::GraphKey> prepared_;  // The shapes of steps with chunks.
  int parity_ = 0;
  bool has_encoded_ = false;
};

}  // namespace tolka::decode
