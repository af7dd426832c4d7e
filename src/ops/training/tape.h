#pragma once

#include <unordered_map>

#include "core/error.h"
#include "ops/align.h"
#include "ops/output.h"
#include "ops/training/add_dropout_norm.h"
#include "ops/training/cross_entropy.h"
#include "ops/training/layer_gemms.h"

namespace tolka::ops {

struct EmbedSound;

// While a tape exists, a model's ops on its back end run in their training form, and leave on it what their
// gradients need. Trained matrices must be plain rows in the activation type, and attention must use no KV
// cache.
//
// The result of a layer with a residual is not computed until the next op reads it, since that op's norm does
// the sum and its dropout in the same pass. The stream may branch and merge in any way.
class Tape {
 public:
  static constexpr int kLossEvent = 0;  // backward() records it when the labels' losses are known.

  struct Options {
    GradientOf gradient_of;
    float dropout = 0;
    bool recompute = false;       // The outputs of norms and activations are not kept, but computed again.
    int frozen_token = kNone;     // Its embedding gets no gradient.
    float attention_dropout = 0;  // Of the probabilities.
    float hidden_dropout = 0;     // After an activation.
    // Optional. It hears of each matrix and embedding table, in backward(), once its gradient is final.
    std::function<void(const Tensor& parameter)> completed = {};
  };

  // The rows that the loss is over, if those are not all. Both are int32 [count, 1], with -1 for none.
  struct ScoredRows {
    Tensor places;  // For each row, its place among those.
    Tensor rows;    // The reverse.
  };

  Tape(Backend& backend, Options options);
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  // Null unless one is recording.
  static Tape* of(const Backend& backend) { return backend.tape_; }

  // For the ops that follow: dropout's keys, int32 [rows, 1], and a factor for the tokens' embeddings.
  void begin_stack(Tensor keys, float token_factor) {
    keys_ = std::move(keys);
    token_factor_ = token_factor;
  }
  // For the one Align op that follows. Its losses are known after backward().
  void guide(AlignmentLoss loss) { guide_ = std::move(loss); }

  void run(const Align& op);
  void run(const Attention& op);
  void run(const Embed& op);
  void run(const EmbedSound& op);
  void run(const Linear& op);
  void run(const Normalize& op);
  void run(const Rope& op);
  // These return the new stream.
  Tensor run(const AddNormalized& op);
  Tensor run(const SsruScan& op);
  // Any other op would leave the gradients before it silently wrong.
  template <typename Op>
  void run(const Op& /*op*/) {
    fail("this model cannot be trained: {} has no backward pass", Op::kName);
  }

  // Ends the pass with the output layer and its loss, and adds every parameter's gradient to its buffer. The
  // logits exist for a few rows at a time, so `loss` comes without any.
  void backward(Tensor input, const OutputLayer& layer, const CrossEntropy& loss,
                const ScoredRows& scored = {});

 private:
  // What is known of a tensor that an op produced. It does not keep the tensor alive.
  struct Value {
    Index cols = 0;
    bool is_stream = false;
    int readers = 0;
    std::function<Tensor()> remake;  // Optional.
    Tensor gradient;
    // An activation that a reader's GEMM may differentiate on the way, which then clears `pre_activation`.
    Activation activation = Activation::kNone;
    Tensor pre_activation;
    // Of a normalised stream, which is never written: the AddDropoutNorm that adds to it computes it.
    Tensor unnormalized;
    const Norm* norm = nullptr;
  };
  using Handle = std::shared_ptr<Value>;

  // A GEMM's input.
  struct Operand {
    Handle value;
    Tensor kept;  // Absent if the value can be made again, or is not needed.
    LayerGemms gemms;
  };

  struct PendingSum {
    Tensor stream;
    Tensor branch;
    Tensor sum;
    Handle stream_value;
    Handle branch_value;
    Tensor bias;
    Tensor keys;  // Of its own stack, though the next may be the first to read it.
  };

  Handle produce(const Tensor& tensor, bool is_stream);
  Handle value_of(const Tensor& tensor) const;
  Tensor gradient_of(const Tensor& parameter) const;
  void expect_gradient(const Tensor& parameter);
  void added_gradient(const Tensor& parameter);
  Dropout next_dropout();
  Dropout optional_dropout(float rate);
  void drop(const Tensor& values, const Dropout& dropout);
  Tensor narrow(Index rows, Index cols);

  Handle add_dropout_norm(const Tensor& input, const Norm* norm, const Tensor& output,
                          const Tensor& wide_output);
  void linear_backward(LayerGemms& gemms, const Tensor& input, const Weights& weights, const Tensor& gradient,
                       const Tensor& bias_gradient, Value& value, const Tensor& addend);
  void linear_backward(Operand& input, const Weights& weights, const Tensor& gradient,
                       const Tensor& bias_gradient);
  Tensor output_backward(const Tensor& input, const OutputLayer& layer, const CrossEntropy& loss);
  Tensor scattered(const Tensor& values, const Tensor& places, Index rows);
  void add_branch(const Tensor& stream, const Tensor& branch, const Handle& value, const Tensor& sum,
                  const Tensor& bias = {});
  Tensor copy_of(const Tensor& tensor, DType type);
  Handle finished_stream(const Tensor& stream);
  void accumulate(Value& stream, const AddDropoutNormBackward& op);
  Tensor part_of_gradient(Value& value, const Tensor& view);

  Backend& backend_;
  Options options_;
  Tensor keys_;
  float token_factor_ = 1;
  AlignmentLoss guide_;
  unsigned sites_ = 0;
  std::unordered_map<Index, Handle> values_;       // By id. A sum that took its residual's place replaces it.
  std::unordered_map<const void*, int> awaited_;   // By parameter: the uses whose gradient is yet to come.
  std::unordered_map<Index, PendingSum> pending_;  // By the sum's id.
  std::vector<std::function<void()>> steps_;       // To be run last to first.
};

// Every op of a model's forward pass runs through this, so that a tape sees them all.
template <typename Op>
void submit(Backend& backend, const Op& op) {
  Tape* tape = Tape::of(backend);
  tape != nullptr ? tape->run(op) : backend.run(op);
}

}  // namespace tolka::ops
