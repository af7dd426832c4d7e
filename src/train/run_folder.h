#pragma once

#include "core/files.h"

namespace tolka::train {

// The folder of a training run, which one process at a time may hold.
class RunFolder {
 public:
  // Creates the folder, and refuses one in which training would overwrite something that it cannot go on
  // from.
  explicit RunFolder(Path path);

  Path checkpoint() const { return path_ / "checkpoint.safetensors"; }
  bool has_checkpoint() const { return std::filesystem::exists(checkpoint()); }
  bool has_model() const { return std::filesystem::exists(path_ / "model.safetensors"); }

 private:
  Path path_;
  Descriptor lock_;
};

}  // namespace tolka::train
