// The ranks of a run. Rank 0 leads: it alone reads data, decides, validates and writes files. The others hold
// a copy of the model, and do as it orders.
#pragma once

#include <functional>
#include <memory>

#include "ops/training/collectives.h"
#include "ops/training/optimizer.h"
#include "parallel/message.h"

namespace tolka::train {

// All but the first two name a call of FlatParameters, and hold its arguments.
struct Command {
  enum class Kind { kEnd, kAccumulate, kMeasure, kUpdate, kDiscard, kRound, kWrite, kRead };

  Kind kind = Kind::kEnd;
  int number = 0;
  ops::AdamRule rule{};
};

struct ProcessGroup {
  bool leads() const { return ranks->rank() == 0; }

  // Tells the others what the leader is about to do. On them it does nothing.
  void command(const Command& command) const {
    if (leads()) parallel::broadcast(*ranks, parallel::Message().put(command));
  }

  std::unique_ptr<parallel::Ranks> ranks;
  bool shards = false;  // Each rank keeps only its part of the optimizer's state.
  // Every rank calls it once.
  std::function<std::unique_ptr<ops::Collectives>(ops::Backend&)> connect;
};

}  // namespace tolka::train
