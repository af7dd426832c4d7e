// return_logits_vocab. A search never holds its logits, so a pass of scoring over its result finds them
// again.
#pragma once

#include "compat/ct2/model.h"

namespace tolka::compat::ct2 {

// The logits that each of `tokens` was chosen from, [tokens, vocabulary], after the repetition penalty. Those
// of banned tokens are the lowest float. `searched` has what the decoder read before the tokens, of which the
// first `forced` were given. It waits for the model.
std::vector<float> logits_of_steps(const Model& model, const decode::Request& searched, const Ids& tokens,
                                   size_t forced);

}  // namespace tolka::compat::ct2
