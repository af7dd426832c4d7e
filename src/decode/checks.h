#pragma once

#include "decode/request.h"
#include "model/config.h"

namespace tolka::decode {

// Throws an OptionError unless a model of `max_positions` can search so.
void check_options(const model::SearchOptions& search, int max_positions);

// Throws unless the model can serve the request.
void check_request(const Request& request, const model::Config& config);

}  // namespace tolka::decode
