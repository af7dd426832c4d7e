#pragma once

#include <map>

#include "model/parameters.h"

namespace tolka::train {

// The parameters that LoRA leaves alone, as small as they are stored. Training and validation share them.
class FrozenModel {
 public:
  FrozenModel(ops::Backend& backend, model::Config config, const model::ParameterSource& source);

  // Gives these parameters, and leaves LoRA's to `factors`. Any back end on the same device can use it.
  std::unique_ptr<model::ParameterStore> with(model::ParameterStore& factors) const;

 private:
  class Recorder;
  class Store;

  std::map<std::string, const ops::Weights*> matrices_;  // By the name of the first in each stack.
  std::map<std::string, Tensor> others_;
  std::optional<model::Parameters> parameters_;
};

}  // namespace tolka::train
