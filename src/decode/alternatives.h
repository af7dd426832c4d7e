// Ways to get several results from one request, beside the runners-up of its beam. Either may be called on
// the scheduler's thread. The first result holds the others as its runners-up.
#pragma once

#include "decode/scheduler.h"

namespace tolka::decode {

// The `search.hypotheses` likeliest tokens after the prefix, in falling order, each completed by a search of
// its own. End tokens are left out, and so are all but the first of those below `least_probability`. A score
// is the token's log-probability plus its completion's score.
void submit_alternatives(Scheduler& scheduler, Request request, float least_probability = 0);

// `search.hypotheses` samples, with consecutive seeds.
void submit_samples(Scheduler& scheduler, Request request);

}  // namespace tolka::decode
