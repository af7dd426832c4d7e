#pragma once

#include "core/stored_tensor.h"
#include "formats/settings.h"
#include "model/config.h"

namespace tolka::formats::gguf {

// What the metadata and the list of tensors say together. Tensors that become settings are taken out.
model::Config read_architecture(const Settings& metadata, StoredTensors& tensors);

}  // namespace tolka::formats::gguf
