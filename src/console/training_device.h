#pragma once

#include "api/devices.h"
#include "parallel/launch.h"
#include "train/process_group.h"

namespace tolka::cli {

// How a run on several devices goes.
struct Spreading {
  parallel::Rendezvous rendezvous;
  bool shards = false;
  bool allows_nccl = true;
  parallel::Launch launch = parallel::launch_of_environment();
};

// Throws an OptionError for options that cannot train.
void check_training_device(const LoadOptions& options);

// This process's device, and its place among the ranks if there are several. Precision::kAuto is float32 on a
// CPU, and on a GPU bfloat16, or, if it cannot multiply that, float16, or float32 for a model that needs the
// range.
class TrainingDevice {
 public:
  // For a list of devices and no launcher it forks, and
  // returns in a process for each; so the caller must have no other thread, and must not have used CUDA.
  TrainingDevice(LoadOptions options, const Spreading& spreading);

  int ranks() const { return group_ ? group_->ranks->size() : 1; }
  // Null for a run with no process group.
  const train::ProcessGroup* group() const { return group_ ? &*group_ : nullptr; }

  // On any rank but 0, does all of that rank's work and returns true.
  bool run_worker();
  // Each call opens the device anew. `note` hears why a GPU was passed over.
  std::unique_ptr<ops::Backend> open(const std::function<void(const std::string&)>& note,
                                     bool avoids_float16 = false);

 private:
  void take_own_device(const std::vector<std::string>& devices);

  LoadOptions options_;
  std::optional<train::ProcessGroup> group_;
};

}  // namespace tolka::cli
