#pragma once

#include "core/files.h"
#include "formats/stored_model.h"

namespace tolka::train {

// The folder of a training run, which one process at a time may hold.
class RunFolder {
 public:
  // Creates the folder, and refuses one in which training would overwrite or hide something that it cannot
  // go on from. With LoRA its model is an adapter.
  RunFolder(Path path, bool has_lora);

  Path checkpoint() const { return path_ / "checkpoint.safetensors"; }
  Path weights_file() const;
  bool has_checkpoint() const { return std::filesystem::exists(checkpoint()); }
  bool has_model() const { return std::filesystem::exists(weights_file()); }

  // Writes all of the model but its weights. Once there is a checkpoint, what the user has edited stays.
  void describe(const formats::StoredModel& model) const;
  void write_weights(const formats::StoredModel& model) const;
  model::ParameterSource read_weights() const;

  // The weights that fine-tuning has to beat lie aside until the first checkpoint, so that a run that fails
  // before it leaves the folder free.
  void set_aside(const formats::StoredModel& start) const;
  // Makes them the model, if they are still there.
  void adopt_start() const;

 private:
  Path path_;
  bool has_lora_;
  Descriptor lock_;
};

}  // namespace tolka::train
