// Both sides of training in a team.
#pragma once

#include "train/learner.h"

namespace tolka::train {

// The leader's. The first has the others make a Learner like the one that it is about to make.
void enlist(const Team& team, const ops::BackendTraits& traits, const model::Config& config,
            const Learner::Options& options);
// As Learner::add_gradients(), with the examples shared out. A signal that another rank has caught is raised
// on the leader.
Learner::Totals learn_together(const Team& team, Learner& learner,
                               const std::vector<corpus::Example>& examples, Index step, Index pass_tokens,
                               float loss_scale);
void dismiss(const Team& team);

// All that any other rank does. `open_backend` is as in Host.
void follow(Team& team, const std::function<std::unique_ptr<ops::Backend>(bool needs_range)>& open_backend);

}  // namespace tolka::train
