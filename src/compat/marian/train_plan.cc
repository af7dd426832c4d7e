#include "compat/marian/train_plan.h"

#include "compat/marian/train_words.h"

namespace tolka::compat::marian {
namespace {

float number(const Settings& settings, const std::string& key, double most, size_t index = 0) {
  return static_cast<float>(settings.number(key, 0, most, index));
}

// The engine drops the embeddings before any norm, and a sublayer's output before its residual.
void check_dropout_steps(const Settings& settings) {
  for (const char* key : {"transformer-postprocess", "transformer-postprocess-emb"}) {
    if (settings.text(key).rfind('d') != 0)
      settings.refuse(key, "with transformer-dropout its first step, and no other, must be d");
  }
  for (const char* key : {"transformer-preprocess", "transformer-postprocess-top"}) {
    if (settings.text(key).find('d') != std::string::npos)
      settings.refuse(key, "transformer-dropout cannot act there");
  }
}

train::ForwardBackward::Options forward_backward_of(const Settings& settings) {
  constexpr double kMaxRate = 0.9;
  train::ForwardBackward::Options options;
  options.dropout = number(settings, "transformer-dropout", kMaxRate);
  if (options.dropout > 0) check_dropout_steps(settings);
  options.attention_dropout = number(settings, "transformer-dropout-attention", kMaxRate);
  options.hidden_dropout = number(settings, "transformer-dropout-ffn", kMaxRate);
  options.source_dropout = number(settings, "dropout-src", kMaxRate);
  options.target_dropout = number(settings, "dropout-trg", kMaxRate);
  options.label_smoothing = number(settings, "label-smoothing", kMaxRate);
  options.recompute = settings.flag("gradient-checkpointing");
  options.seed = settings.integer("seed", 0, INT64_MAX);
  return options;
}

train::Ramp ramp_of(const Settings& settings) {
  const std::vector<train::Amount> fall = intervals(settings, "lr-decay-inv-sqrt", 2);
  if (fall.front().unit != fall.back().unit)
    settings.refuse("lr-decay-inv-sqrt", "both values must have one unit");
  return {number(settings, "lr-warmup-start-rate", 1), intervals(settings, "lr-warmup").front(),
          settings.flag("lr-warmup-cycle"), fall.front(), fall.back().count};
}

train::OptimizerSettings optimizer_of(const Settings& settings) {
  train::OptimizerSettings optimizer;
  optimizer.learning_rate = number(settings, "learn-rate", 1);
  optimizer.schedule = train::Schedule::kRamp;
  optimizer.ramp = ramp_of(settings);
  optimizer.beta2 = 0.999F;
  const std::string key = "optimizer-params";
  const std::array<float*, 4> parameters{&optimizer.beta1, &optimizer.beta2, &optimizer.epsilon,
                                         &optimizer.weight_decay};
  if (settings.list(key).size() > parameters.size()) settings.refuse(key, "Adam has only four");
  for (size_t i = 0; i < settings.list(key).size(); ++i) *parameters[i] = number(settings, key, 1, i);
  if (optimizer.beta1 == 1 || optimizer.beta2 == 1 || optimizer.epsilon < 1e-30F)
    settings.refuse(key, "the betas must be below 1, and epsilon above 0");
  optimizer.clip = number(settings, "clip-norm", 1e30);
  optimizer.average_rate = number(settings, "exponential-smoothing", 1);
  optimizer.sums_labels = !settings.flag("normalize-gradient");
  optimizer.rounding_bits = static_cast<int>(settings.integer("quantize-bits", 0, 16));
  if (optimizer.rounding_bits == 1) settings.refuse("quantize-bits", "must be 0, or from 2 to 16");
  return optimizer;
}

}  // namespace

train::TrainingPlan plan_of(const Settings& settings) {
  using train::Stalling;
  train::TrainingPlan plan;
  plan.forward_backward = forward_backward_of(settings);
  plan.optimizer = optimizer_of(settings);
  plan.max_length = length_limit(settings, "max-length");
  std::vector<Period> limits = settings.periods("after");
  limits.push_back({settings.integer("after-epochs", 0, kMaxCount), Period::Unit::kEpochs});
  limits.push_back({settings.integer("after-batches", 0, kMaxCount), Period::Unit::kUpdates});
  for (const Period& limit : limits) {
    if (limit.count > 0) plan.limits.push_back(amount_of(limit));
  }
  plan.save_every = intervals(settings, "save-freq").front();
  plan.patience = settings.integer("early-stopping", 0, kMaxCount);
  plan.stalling =
      choice<Stalling>(settings, "early-stopping-on",
                       {{"first", Stalling::kOfFirst}, {"any", Stalling::kOfAny}, {"all", Stalling::kOfAll}});
  return plan;
}

}  // namespace tolka::compat::marian
