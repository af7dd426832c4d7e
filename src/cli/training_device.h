#pragma once

#include "api/devices.h"
#include "parallel/launch.h"
#include "train/team.h"

namespace tolka::cli {

// How a run on several devices goes.
struct Spreading {
  parallel::Meeting meeting;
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

  int ranks() const { return team_ ? team_->ranks->size() : 1; }
  // Null for a run with no team.
  const train::Team* team() const { return team_ ? &*team_ : nullptr; }

  // On any rank but 0, does all of that rank's work and returns true.
  bool follow();
  // Each call opens the device anew. `note` hears why a GPU was passed over.
  std::unique_ptr<ops::Backend> open(const std::function<void(const std::string&)>& note,
                                     bool needs_range = false);

 private:
  void take_own_device(const std::vector<std::string>& devices);

  LoadOptions options_;
  std::optional<train::Team> team_;
};

}  // namespace tolka::cli
