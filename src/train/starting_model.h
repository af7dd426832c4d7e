#pragma once

#include "train/host.h"

namespace tolka::train {

// --from-model. With --lora it has an adapter, and its config and parameters are that one's. Without, it has
// none.
formats::StoredModel read_model_to_tune(const Options& options, Host& host);

}  // namespace tolka::train
