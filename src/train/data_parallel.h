// Both sides of training in a process group.
#pragma once

#include "formats/stored_model.h"
#include "train/forward_backward.h"

namespace tolka::train {

// Rank 0 calls these three. start_workers() has each other rank build the same ForwardBackward. Under LoRA,
// each reads the adapter's base for itself.
void start_workers(const ProcessGroup& group, const ops::BackendTraits& traits,
                   const formats::StoredModel& model, const ForwardBackward::Options& options);
// As ForwardBackward::accumulate_gradients(), with the examples shared out. A signal that another rank has
// caught is raised on the leader.
ForwardBackward::Totals accumulate_across_ranks(const ProcessGroup& group, ForwardBackward& forward_backward,
                                                const std::vector<corpus::Example>& examples, Index step,
                                                Index pass_tokens, float loss_scale);
void stop_workers(const ProcessGroup& group);

// All that any other rank does. `open_backend` is as in Host.
void run_worker(ProcessGroup& group,
                const std::function<std::unique_ptr<ops::Backend>(bool avoids_float16)>& open_backend);

}  // namespace tolka::train
