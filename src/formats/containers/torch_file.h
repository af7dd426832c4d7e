#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "core/stored_tensor.h"

// State dicts written by torch.save. The tensors point into `bytes`.
namespace tolka::formats {

// The form since PyTorch 1.6: an archive with the pickle and one entry for each storage.
StoredTensors parse_torch_zip(std::string_view bytes);

struct LightningCheckpoint {
  StoredTensors tensors;
  // Its hyperparameters that are texts, integers or lists of those. A boolean is 0 or 1.
  nlohmann::json settings = nlohmann::json::object();
};

// In that form too. Whatever else it holds is passed over.
LightningCheckpoint parse_lightning_checkpoint(std::string_view bytes);

// The earlier form: five pickles, then the storages end to end.
StoredTensors parse_torch_legacy(std::string_view bytes);

}  // namespace tolka::formats
