#pragma once

#include "corpus/batches.h"
#include "model/transformer.h"
#include "train/flat_parameters.h"
#include "train/frozen_model.h"

namespace tolka::train {

// A model in training: it turns batches into gradients.
class ForwardBackward {
 public:
  struct Options {
    float dropout = 0;
    float label_smoothing = 0;
    bool recompute = false;
    bool averages = false;
    // Marian's start token: its embedding stays as it is, and if it is the last token it is never a label.
    int frozen_token = ops::kNone;
    uint64_t seed = 0;
    float attention_dropout = 0;  // Of the probabilities.
    float hidden_dropout = 0;     // After the feed-forward activation.
    float source_dropout = 0;     // Of whole tokens, whose positions stay.
    float target_dropout = 0;
    // If not 0, the examples' links guide the head that alignments come from, with this weight in the loss.
    float alignment_weight = 0;
    bool rounds = false;
    bool holds_norm_biases = false;  // They get no gradient, as in the next two.
    bool holds_attention_biases = false;
    bool holds_feed_forward_biases = false;
    bool decays_vectors = false;  // Weight decay applies to gains and biases too.
    bool uses_muon = false;       // For the layers' matrices.
  };

  struct Totals {
    double loss = 0;  // Summed over the labels.
    Index labels = 0;
    double flops = 0;           // In the GEMMs of the forward and backward passes.
    double alignment_loss = 0;  // Summed over the labels too, and times its weight.
    Index links = 0;

    Totals& operator+=(const Totals& more);
  };

  // What part of a batch one rank's examples are.
  struct Share {
    size_t first;  // The place of the first.
    Index labels;  // Of the whole batch.
    // If not, they are there only so that the rank makes a pass, and starts its sums in step with the others.
    bool counts;
  };

  // With LoRA, `frozen` gives the other parameters.
  ForwardBackward(ops::Backend& backend, const model::Config& config, const Options& options,
                  const ProcessGroup* group = nullptr, const model::ParameterSource& frozen = nullptr);

  FlatParameters& parameters() { return parameters_; }
  const FlatParameters& parameters() const { return parameters_; }
  // The model with other values of its trained parameters, to be run by another back end on the same device.
  std::unique_ptr<model::Transformer> model_with(const model::ParameterSource& trained,
                                                 ops::Backend& backend) const;

  // Adds the gradient of the labels' mean loss, with that of alignment, times `loss_scale`, in passes of
  // about `pass_tokens` at most. Dropout is a function of the seed, `step`, an example's place in the batch
  // and a token's in the example. With a share, the gradients are then summed over the process group.
  Totals accumulate_gradients(const std::vector<corpus::Example>& examples, Index step, Index pass_tokens,
                              float loss_scale, std::optional<Share> share = std::nullopt);

 private:
  struct Keyed {
    const corpus::Example* example;
    unsigned key;  // For its dropout.
  };

  // Returns each row's loss, in `room`, and that of its alignment if there is one.
  std::array<Tensor, 2> run_pass(const std::vector<Keyed>& part, float gradient_scale, bool is_last_of_share,
                                 Tensor& room);
  std::unique_ptr<model::Transformer> model_in(model::ParameterStore& trained, const model::Config& config,
                                               ops::Backend& backend) const;
  Index tokens_of(const corpus::Example& example) const;
  double flops_of(const corpus::Example& example) const;

  ops::Backend& backend_;
  Options options_;
  std::unique_ptr<FrozenModel> frozen_;  // Only with LoRA.
  FlatParameters parameters_;
  std::unique_ptr<model::Transformer> model_;
  std::vector<Tensor> loss_rooms_;  // For each pass of a step. The host can read them.
};

}  // namespace tolka::train
