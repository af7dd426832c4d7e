#pragma once

#include <array>
#include <memory>

#include "core/range_allocator.h"
#include "decode/hypotheses.h"
#include "decode/limits.h"
#include "decode/model_runner.h"
#include "decode/prefix_cache.h"

namespace tolka::decode {

// The requests that are being searched together. They join and leave between steps.
//
// On an asynchronous back end the host stays one step ahead: it launches a step before it has seen the
// previous one's choices, so a request that just finished rides along once more, to no effect. Its beam slots
// and pages can be given away at once, because whatever uses them next is queued behind that step.
class Batch {
 public:
  // Every limit is positive; see with_defaults().
  Batch(const Ensemble& models, const model::TokenRules& rules, BatchLimits limits);

  bool idle() const { return active_.empty(); }
  size_t size() const { return active_.size(); }

  // Takes in what fits from the front of `waiting`, runs a step, and finishes the requests that are done. If
  // the KV cache runs out, the newest requests go back to `waiting`. Later they start afresh, or from their
  // progress.
  void advance(Queue& waiting);
  // Fails every request in the batch.
  void abandon(const std::exception_ptr& error);

 private:
  struct Search {
    Search(Request request, int first_beam_slot, const model::Config& config, const model::TokenRules& rules);

    bool has_steps_left() const { return settled + position < request.search().max_length; }

    Request request;
    int source_length;
    std::vector<int> inputs;  // The prompt and the progress. The last is the first step's.
    Hypotheses hypotheses;
    LogitsProcessors processors;
    PagePool::PageTable slots;
    PrefixCache::Handle shared;  // Optional.
    Index expected_slots = 0;
    int first_beam_slot;
    int settled;  // The tokens that its progress had when it joined.
    float first_score;
    int position = 0;  // Steps launched.
    int rows = 1;      // For the next step: the live hypotheses, or more.
    bool has_left = false;
  };
  using Searches = std::vector<std::shared_ptr<Search>>;

  // A search's rows in a step.
  struct Launched {
    std::shared_ptr<Search> search;
    int first_row;
    int rows;
  };

  bool worth_admitting(const Queue& waiting) const;
  Index expected_slots(const Request& request) const;
  void admit(Queue& waiting);
  bool take_in(Queue& waiting);
  void encode(size_t first_search);
  void prefill(size_t first_search);
  void reserve_slots(Queue& waiting);
  void launch(int parity);
  void add_to_step(int parity, const std::shared_ptr<Search>& search);
  void collect(int parity);
  bool report(Search& search, const ops::Choice& choice) const;
  void finish(Search& search);
  void release(Search& search);
  void drop_those_that_left();

  const ops::BackendTraits& traits_;
  const model::Config& config_;
  model::TokenRules rules_;
  BatchLimits limits_;
  Index beam_slot_count_;
  RangeAllocator beam_slots_;
  PagePool pages_;
  PrefixCache prompts_{pages_};
  ModelRunner runner_;
  Index beam_slots_in_use_ = 0;
  Index expected_slots_ = 0;
  Searches active_;                                // Oldest first.
  std::array<std::vector<Launched>, 2> launched_;  // By parity: the steps not yet collected.
  int parity_ = 0;
};

}  // namespace tolka::decode
