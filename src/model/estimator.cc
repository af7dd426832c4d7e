#include "model/estimator.h"

#include "ops/copy_rows.h"
#include "ops/estimator.h"
#include "ops/gemm.h"
#include "ops/soft_cap.h"

namespace tolka::model {
namespace {

Tensor in_activation_type(ops::Backend& backend, const Tensor& values) {
  const DType type = backend.traits().activation_type;
  if (values.dtype == type) return values;
  Tensor narrow = backend.temporary(values.rows, values.cols, type);
  ops::copy_rows(backend, values, narrow);
  return narrow;
}

}  // namespace

void add_text_vectors(const Transformer& model, Pass pass, const Tensor& spans, const Tensor& vectors) {
  const EstimatorConfig& config = model.config().estimator;
  auto weight = config.layer_weights.begin();
  pass.on_layer_input = [&](const Tensor& states) {
    if (const float own = *weight++; own != 0)
      model.backend().run(ops::AddPooled{config.pooling, own, config.standardizes, spans, states, vectors});
  };
  pass.on_layer_input(model.encode(pass, DType::kFloat32));
}

Tensor estimate(const Transformer& model, const Tensor& vectors, const Tensor& triples) {
  ops::Backend& backend = model.backend();
  const std::vector<Tensor>& parameters = model.estimator_parameters();
  Tensor x = backend.temporary(triples.rows, parameters.front().cols, backend.traits().activation_type);
  backend.run(ops::JoinVectors{vectors, triples, x});
  for (size_t i = 0; i < parameters.size(); i += 2) {
    if (i > 0) backend.run(ops::SoftCap{x, 1});  // That is tanh.
    const Tensor y = backend.temporary(x.rows, parameters[i].rows, DType::kFloat32);
    backend.run(ops::Gemm{{in_activation_type(backend, x)},
                          {in_activation_type(backend, parameters[i])},
                          y,
                          {},
                          parameters[i + 1],
                          {}});
    x = y;
  }
  return x;
}

}  // namespace tolka::model
