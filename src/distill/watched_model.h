#pragma once

#include "decode/scheduler.h"
#include "formats/stored_model.h"

namespace tolka::distill {

// A model on the CPU, in float32, that shows the inputs of each GEMM with one of its matrices.
class WatchedModel {
 public:
  // `matrix` is a parameter's name, and `inputs` are float32 rows. It runs on the scheduler's thread.
  using Listener = std::function<void(const std::string& matrix, const Tensor& inputs)>;

  // 0 threads are the cores.
  WatchedModel(const formats::StoredModel& model, int threads, Index batch_size, Listener listener);

  // As Scheduler::run_together(), so the same requests always give the same GEMMs.
  std::vector<decode::Result> run(std::vector<decode::Request> requests);

 private:
  std::unique_ptr<ops::Backend> backend_;
  std::optional<model::Transformer> transformer_;
  std::optional<decode::Scheduler> scheduler_;
};

}  // namespace tolka::distill
