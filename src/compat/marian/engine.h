// What marian-decoder and marian-scorer share: their models, and most of their options.
#pragma once

#include "api/replicas.h"
#include "compat/marian/log.h"
#include "compat/marian/quantmult.h"
#include "formats/stored_model.h"

namespace tolka::compat::marian {

// With the general and the model's options.
OptionTable engine_options();

// The models that the option `key` names, on their devices, ready for requests.
class Engine {
 public:
  // `weights` has one for each model, or none for weights of 1.
  Engine(const Settings& settings, const std::string& key, const std::vector<float>& weights, Log& log);

  // The first model, without its parameters.
  const formats::StoredModel& model() const { return stored_; }
  Index batch_size() const { return dump_ ? QuantMultDump::kBatchLines : replicas_->batch_size(); }
  // Null without --dump-quantmult. With it, submitted requests wait there.
  QuantMultDump* dump() { return dump_ ? &*dump_ : nullptr; }

  // Calls `finish` once with all the results, on a scheduler's thread, under the rules of Request::finish.
  // Throws if a request does not suit the models. It may be called from a `finish`.
  void submit(std::vector<decode::Request> requests, std::function<void(std::vector<decode::Result>)> finish);

 private:
  formats::StoredModel stored_;
  size_t members_ = 1;
  std::optional<api::Replicas> replicas_;
  std::optional<QuantMultDump> dump_;
};

}  // namespace tolka::compat::marian
