#pragma once

#include <array>
#include <memory>

#include "core/range_allocator.h"
#include "decode/prefill.h"

namespace tolka::decode {

// The requests that are being searched together. They join and leave between steps.
//
// There is no phase of prefill apart from decoding. Each search has a count of computed tokens, and each step
// is one pass over a row for every hypothesis that decodes and, within a budget, chunks of the others'
// prompts.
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
  // How many requests advance() has to see waiting, to take in as many as it would of any number.
  size_t next_admission() const;

  // Takes in what fits from the front of `waiting`, runs a step, and finishes the requests that are done. If
  // the KV cache runs out, the newest requests go back to `waiting`. Later they start afresh, or from their
  // progress.
  void advance(Queue& waiting);
  // Fails every request in the batch.
  void abandon(const std::exception_ptr& error);

 private:
  // A search's rows in a step.
  struct Launched {
    std::shared_ptr<Search> search;
    int first_row;
    int rows;
  };

  bool worth_admitting(const Queue& waiting) const;
  Index held_at_once(const Request& request, Index slots) const;
  Index expected_pages(const Request& request) const;
  Index shared_pages(const Request& request) const;
  void share_out(Queue& waiting);
  void admit(Queue& waiting);
  bool take_in(Queue& waiting, Index& unclaimed_pages);
  void encode(size_t first_search);
  void drop_cancelled_prefills();
  void restart_long_searches(Queue& waiting);
  void reserve_slots(Queue& waiting);
  void preempt_newest(Queue& waiting);
  bool launch(int parity);
  void add_to_step(int parity, const std::shared_ptr<Search>& search);
  void collect(int parity);
  bool report(Search& search, const ops::Choice& choice);
  void finish(Search& search);
  void release(Search& search);
  void drop_those_that_left();

  const ops::BackendTraits& traits_;
  const model::Config& config_;
  model::TokenRules rules_;
  BatchLimits limits_;
  Index beam_slot_count_;
  RangeAllocator beam_slots_;
  int window_;  // If all layers have one.
  ModelRunner runner_;
  PagePool pages_;
  PrefixCache prefixes_{pages_};
  Prefill prefill_;
  Index beam_slots_in_use_ = 0;
  Searches active_;                                // Oldest first.
  std::array<std::vector<Launched>, 2> launched_;  // By parity: the steps not yet collected.
  std::array<bool, 2> is_under_way_{};
  int parity_ = 0;
};

}  // namespace tolka::decode
