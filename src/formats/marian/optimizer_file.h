// Marian's model.npz.optimizer.npz: flat vectors of the model's tensors, in the order of their names.
#pragma once

#include "formats/marian/architecture.h"

namespace tolka::formats::marian {

struct OptimizerVectors {
  model::ParameterSource weights;  // Not smoothed.
  model::ParameterSource first_moments;
  model::ParameterSource second_moments;
};

// Nothing unless `optimizer` was saved with `model`, in float32. The arguments are as for
// read_architecture().
std::optional<OptimizerVectors> read_optimizer(const TensorFile& optimizer, const TensorFile& model,
                                               const Options& outer);

}  // namespace tolka::formats::marian
