#pragma once

#include <map>

#include "model/parameters.h"
#include "ops/training/muon.h"
#include "train/buckets.h"

namespace tolka::train {

// A model's trained parameters, their gradients and the optimizer's state, as float32 buffers of one layout.
// Matrices and tables fill it from the front, and vectors from the back. Muon keeps its momenta as first
// moments.
//
// In a process group, the others follow the leader's calls of write(), read(), gradient_norm(), update(),
// discard() and round(). If it shards, the moments and the average hold only this rank's parts.
class FlatParameters : public model::ParameterStore {
 public:
  enum class Buffer { kWeights, kGradients, kFirstMoments, kSecondMoments, kAverage, kRoundingErrors };

  // Parameters that are stacked must agree in all but `is_trained`.
  struct Treatment {
    bool is_trained = true;
    bool is_decayed = false;
    bool uses_muon = false;
  };
  using Policy = std::function<Treatment(const model::Parameter&)>;

  FlatParameters(ops::Backend& backend, const model::Config& config, Policy policy, bool averages,
                 bool rounds, const ProcessGroup* group = nullptr);

  // What the constructor will take.
  static Index bytes_for(const model::Config& config, DType activation_type, bool averages, bool rounds,
                         const ProcessGroup* group);

  void place(const std::vector<model::Parameter>& matrices, const std::vector<model::Parameter>& biases,
             ops::Weights& target) override;
  Tensor place(const model::Parameter& parameter) override;
  ops::Lora place_lora(const model::LoraParameters& factors) override;
  void finish() override;

  bool has(Buffer buffer) const { return static_cast<bool>(of(buffer)); }
  // Nothing for a tensor that is no parameter.
  Tensor gradient_of(const Tensor& parameter) const;
  // In a process group, both of these leave the gradients at 0.
  void write(Buffer buffer, const model::ParameterSource& source);
  // The values stay valid while the result exists, and until the next update.
  model::ParameterSource read(Buffer buffer) const;

  // These three are for a process group.
  std::string transport_name() const { return buckets_->transport_name(); }
  void complete(const Tensor& parameter);  // Its gradient is final, so its all-reduce may start.
  void sum_gradients() { buckets_->finish_gradients(); }

  double gradient_norm() const;
  // Leaves the gradients at 0.
  void update(const ops::AdamRule& rule);
  void discard(Buffer buffer);
  // Sets to 0 the gradients of what is not trained.
  void drop_frozen_gradients();
  // Rounds each matrix and table to a grid of its own, and carries the errors to the next call.
  void round(int bits);

 private:
  struct Entry {
    Index offset;
    std::vector<Index> shape;
    Index stride;  // Of its rows. Only LoRA's have gaps between them.

    Index size() const { return shape[0] * (shape.size() == 2 ? shape[1] : 1); }
    bool has_gaps() const { return size() < shape[0] * stride; }
    Tensor in(const Tensor& buffer) const {
      return {buffer.owner, buffer.row(offset), buffer.dtype, shape[0], shape.back(), stride};
    }
  };

  // Values that are treated alike, with where the optimizer's state for them starts.
  struct Run {
    Buckets::Range values;
    Buckets::Range state;
    Treatment treatment;
  };

  const Tensor& of(Buffer buffer) const { return buffers_[static_cast<int>(buffer)]; }
  bool is_sharded(Buffer buffer) const;
  void command(Command::Kind kind, int number = 0, const ops::AdamRule& rule = {}) const;
  void copy(const Tensor& source, const Tensor& target) const;
  void clear(Buffer buffer) const;
  Index take(const std::vector<model::Parameter>& stacked, Index length);
  std::vector<Run> runs_in(const Buckets::Range& range, Index first_state) const;
  void for_each_own_run(const Tensor& gathered, const std::function<void(const Run&)>& visit);
  void find_muon_directions(float gradient_scale);

  ops::Backend& backend_;
  const ProcessGroup* group_;
  Policy policy_;
  Index front_ = 0;
  Index back_ = 0;
  std::array<Tensor, 6> buffers_;
  Tensor narrow_;  // The weights in the activation type. In float32, the same buffer.
  std::map<std::string, Entry> entries_;
  std::vector<Entry> frozen_;                // With the places of biases that the model does not have.
  std::map<Index, Treatment> treated_from_;  // From each offset up to the next.
  std::vector<ops::Orthogonalize> muon_steps_;
  std::map<const void*, Buckets::Range> blocks_;  // Of matrices, by their gradients' addresses.
  std::unique_ptr<Buckets> buckets_;              // Only in a process group.
};

}  // namespace tolka::train
