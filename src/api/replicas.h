#pragma once

#include "api/devices.h"
#include "decode/scheduler.h"

namespace tolka::api {

// A model, or an ensemble, on each of the options' devices, with a scheduler running for each.
class Replicas {
 public:
  struct Member {
    model::Config config;
    model::ParameterSource parameters;
    float weight;
  };

  // The last two are as for open_device(), but a model that may outgrow float16 prefers bfloat16 in any case.
  Replicas(const std::vector<Member>& members, const model::TokenRules& rules, const LoadOptions& options,
           bool prefers_bfloat16, DType cpu_choice = DType::kInt8);

  // Of the first.
  const ops::BackendTraits& traits() const { return all_.front()->device.backend->traits(); }
  const std::string& remark() const { return all_.front()->device.remark; }
  Index cache_bytes() const { return all_.front()->scheduler->cache_bytes(); }
  // Of all together.
  std::string description() const;
  Index batch_size() const;

  // The one with the fewest requests for its size. Safe from any thread.
  decode::Scheduler& least_busy() const;
  // Whether so many requests are under way that the lines a second count for more than a line's wait.
  bool is_busy() const;
  // How many threads should then tokenize beside the caller's. One cannot keep up with a GPU.
  int tokenizing_threads() const;
  void warm_up(const model::SearchOptions& search) const;
  void stop() const;

 private:
  struct Replica {
    Device device;
    std::deque<model::Transformer> models;
    std::unique_ptr<decode::Scheduler> scheduler;
  };

  std::vector<std::unique_ptr<Replica>> all_;
};

}  // namespace tolka::api
