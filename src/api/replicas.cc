#include "api/replicas.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "cpu/open.h"
#include "model/parameters.h"
#include "model/range.h"

namespace tolka::api {
namespace {

// One that was published in float16 has been run in that. T5's were too, with their largest layers in
// float32.
bool needs_bfloat16(const Replicas::Member& member) {
  if (!model::may_outgrow_float16(member.config)) return false;
  if (member.config.positions == model::Positions::kRelativeBias) return true;
  const std::vector<model::Parameter> all = model::list_parameters(member.config);
  const auto vector =
      std::find_if(all.begin(), all.end(), [](const model::Parameter& one) { return one.shape.size() == 1; });
  return vector == all.end() || member.parameters(vector->name, vector->shape).dtype != DType::kFloat16;
}

}  // namespace

Replicas::Replicas(const std::vector<Member>& members, const model::TokenRules& rules,
                   const LoadOptions& options, bool prefers_bfloat16, DType cpu_choice) {
  const std::vector<std::string> devices = split_devices(options.device);
  prefers_bfloat16 = prefers_bfloat16 || std::any_of(members.begin(), members.end(), needs_bfloat16);
  LoadOptions own = options;
  if (own.threads == 0) own.threads = std::max(cpu::default_threads() / static_cast<int>(devices.size()), 1);
  // Opening a GPU makes it this thread's, so each replica is finished before the next is begun.
  for (const std::string& device : devices) {
    own.device = device;
    Replica& replica = *all_.emplace_back(std::make_unique<Replica>());
    replica.device = open_device(own, prefers_bfloat16, cpu_choice);
    std::vector<decode::Ensemble::Member> ensemble;
    ensemble.reserve(members.size());
    for (const Member& member : members) {
      ensemble.push_back(
          {&replica.models.emplace_back(*replica.device.backend, member.config, member.parameters),
           member.weight});
    }
    replica.scheduler = std::make_unique<decode::Scheduler>(decode::Ensemble(std::move(ensemble)), rules,
                                                            decode::BatchLimits{options.batch_size, 0});
  }
}

std::string Replicas::description() const {
  std::string text;
  for (const auto& replica : all_)
    text += (text.empty() ? "" : " and ") + replica->device.backend->traits().description;
  return text;
}

Index Replicas::batch_size() const {
  Index size = 0;
  for (const auto& replica : all_) size += replica->scheduler->batch_size();
  return size;
}

decode::Scheduler& Replicas::least_busy() const {
  decode::Scheduler* best = all_.front()->scheduler.get();
  for (const auto& replica : all_) {
    decode::Scheduler& other = *replica->scheduler;
    if (other.load() * best->batch_size() < best->load() * other.batch_size()) best = &other;
  }
  return *best;
}

bool Replicas::is_busy() const {
  constexpr Index kBusyLoad = 8;
  return least_busy().load() >= kBusyLoad;
}

int Replicas::tokenizing_threads() const {
  constexpr int kMostThreads = 8;
  // Two cores are left to the caller and the scheduler.
  const int count = std::min(usable_cores() - 2, kMostThreads);
  return traits().asynchronous && count > 1 ? count : 0;
}

void Replicas::stop() const {
  for (const auto& replica : all_) replica->scheduler->stop();
}

void Replicas::warm_up(const model::SearchOptions& search) const {
  for (const auto& replica : all_) replica->scheduler->warm_up(search);
}

}  // namespace tolka::api
