#pragma once

#include <string_view>

#include "core/stored_tensor.h"

// State dicts written by torch.save. The tensors point into `bytes`.
namespace tolka::formats {

// The form since PyTorch 1.6: an archive with the pickle and one entry for each storage.
StoredTensors parse_torch_zip(std::string_view bytes);

// The earlier form: five pickles, then the storages end to end.
StoredTensors parse_torch_legacy(std::string_view bytes);

}  // namespace tolka::formats
