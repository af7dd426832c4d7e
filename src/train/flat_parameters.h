#pragma once

#include <map>

#include "model/parameters.h"
#include "ops/optimizer.h"

namespace tolka::train {

// A model's parameters, their gradients and the optimizer's state, as float32 buffers of one layout. Matrices
// and tables, which weight decay applies to, fill it from the front, and vectors from the back.
class FlatParameters : public model::ParameterStore {
 public:
  enum class Buffer { kWeights, kGradients, kFirstMoments, kSecondMoments, kAverage, kRoundingErrors };

  FlatParameters(ops::Backend& backend, const model::Config& config, bool averages, bool rounds);

  void place(const std::vector<model::Parameter>& matrices, const std::vector<model::Parameter>& biases,
             ops::Weights& target) override;
  Tensor place(const model::Parameter& parameter) override;

  bool has(Buffer buffer) const { return static_cast<bool>(of(buffer)); }
  // Nothing for a tensor that is no parameter.
  Tensor gradient_of(const Tensor& parameter) const;
  void write(Buffer buffer, const model::ParameterSource& source);
  // The values stay valid while the result exists, and until the next update.
  model::ParameterSource read(Buffer buffer) const;

  double gradient_norm() const { return ops::euclidean_norm(backend_, of(Buffer::kGradients)); }
  // Leaves the gradients at 0.
  void update(ops::AdamRule rule, bool decays_vectors);
  void discard(Buffer buffer);
  // Sets to 0 the gradients of these parameters, and of the biases that the model does not have.
  void hold(const std::vector<std::string>& names);
  // Rounds each matrix and table to a grid of its own, and carries the errors to the next call.
  void round(int bits);

 private:
  struct Entry {
    Index offset;
    std::vector<Index> shape;

    Index size() const { return shape[0] * (shape.size() == 2 ? shape[1] : 1); }
  };

  const Tensor& of(Buffer buffer) const { return buffers_[static_cast<int>(buffer)]; }
  Index take(const std::vector<model::Parameter>& stacked, Index length);

  ops::Backend& backend_;
  Index front_ = 0;
  Index back_ = 0;
  std::array<Tensor, 6> buffers_;
  Tensor narrow_;  // The weights in the activation type. In float32, the same buffer.
  std::map<std::string, Entry> entries_;
  std::vector<Entry> absent_biases_;
};

}  // namespace tolka::train
