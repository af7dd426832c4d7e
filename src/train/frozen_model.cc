#include "train/frozen_model.h"

namespace tolka::train {

using model::Parameter;

class FrozenModel::Recorder : public model::ParameterStore {
 public:
  Recorder(FrozenModel& model, std::unique_ptr<ParameterStore> store)
      : model_(model), store_(std::move(store)) {}

  void place(const std::vector<Parameter>& matrices, const std::vector<Parameter>& biases,
             ops::Weights& target) override {
    model_.matrices_[matrices.front().name] = &target;
    store_->place(matrices, biases, target);
  }
  Tensor place(const Parameter& parameter) override {
    return model_.others_[parameter.name] = store_->place(parameter);
  }
  void finish() override { store_->finish(); }

 private:
  FrozenModel& model_;
  std::unique_ptr<ParameterStore> store_;
};

class FrozenModel::Store : public model::ParameterStore {
 public:
  Store(const FrozenModel& model, ParameterStore& factors) : model_(model), factors_(factors) {}

  void place(const std::vector<Parameter>& matrices, const std::vector<Parameter>& /*biases*/,
             ops::Weights& target) override {
    target = *model_.matrices_.at(matrices.front().name);
  }
  Tensor place(const Parameter& parameter) override { return model_.others_.at(parameter.name); }
  ops::Lora place_lora(const model::LoraParameters& factors) override { return factors_.place_lora(factors); }
  void finish() override { factors_.finish(); }

 private:
  const FrozenModel& model_;
  ParameterStore& factors_;
};

FrozenModel::FrozenModel(ops::Backend& backend, model::Config config, const model::ParameterSource& source) {
  config.lora = {};
  Recorder recorder(*this, model::load_for_decoding(backend, source, /*keeps_format=*/true));
  parameters_.emplace(backend, config, recorder);
}

std::unique_ptr<model::ParameterStore> FrozenModel::with(model::ParameterStore& factors) const {
  return std::make_unique<Store>(*this, factors);
}

}  // namespace tolka::train
