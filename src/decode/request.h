#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "core/tensor.h"
#include "model/generation.h"
#include "tolka/error.h"

namespace tolka::decode {

struct Result {
  std::vector<int> tokens;     // Without the end token.
  float log_probability = 0;   // Summed over the tokens and the end token.
  bool reached_limit = false;  // The search stopped at max_length, not at an end token.
  std::exception_ptr error;    // If set, nothing else is.

  float score = 0;                        // What beam search ranks by.
  std::vector<float> token_scores = {};   // Log-probabilities, with the end token's if there is one.
  std::vector<float> alignments = {};     // [token_scores.size(), source positions], if asked for.
  std::vector<Result> runners_up = {};    // Best first, if asked for.
  std::vector<float> states = {};         // [source positions, width], from a request that only encodes.
  int end_token = ops::kNone;             // That a search ended with.
  std::vector<float> member_scores = {};  // Of a scored target: each model's own log-probability.
  std::vector<float> logits = {};         // [token_scores.size(), vocabulary], if asked for.
  std::shared_ptr<const Tensor> kept_states = {};  // In place of `states`, if asked for.
};

// With a decoder-only model the source is a prompt of at least one token, and no token is added to it or to
// the target. The last token of the two is never an input, so together they may have max_positions + 1. The
// result of scoring then holds the whole target.
struct Request {
  std::vector<int> source;  // With its end token.
  std::vector<int> target;  // If not empty, it is scored and nothing is searched for. With its end token.
  model::SearchOptions search;
  // Called once, on the scheduler's thread. It must not throw or wait for another request.
  std::function<void(Result)> finish;
  // Optional, for a beam of 1 with no alignments. It gets each token of the result once, as it is chosen,
  // under the same rules as `finish`. If it returns false, the request finishes with the tokens so far.
  std::function<bool(int token, float log_probability)> on_token = {};
  // The scheduler's own: what is settled of the result, and need not be searched for again after pre-emption.
  Result progress = {};

  // For a model with an encoder: the decoder's first inputs, in place of the start token.
  std::vector<int> prompt = {};
  // For an encoder of sound, in place of the source: [up to 2 * sound_positions, mel_bins].
  std::shared_ptr<const std::vector<float>> sound = {};
  // Asks only for the encoder's output.
  bool encodes_only = false;
  // For a model with no encoder: this many of the prompt's first tokens are likely to start others too, and
  // stay in the KV cache for them.
  int shared_length = 0;
  // Optional, and asked often under the same rules as `finish`. Once it is true, the request soon fails.
  std::function<bool()> is_cancelled = {};
  // In place of the source or the sound: what the encoder gave for it, [source positions, width].
  std::shared_ptr<const std::vector<float>> encoded = {};
  // Leaves the encoder's output on the device, as Result::kept_states. Later requests to the same scheduler
  // may take that in place of the source or the sound.
  bool keeps_states = false;
  std::shared_ptr<const Tensor> kept_states = {};
  // Optional: for each token of the source, its row in a table of learned positions.
  std::vector<int> position_rows = {};
  // When a target is scored: whether to give its logits, and the heads whose own attention is to take the
  // place of the alignments, one after the other.
  bool gives_logits = false;
  std::vector<model::Head> watched = {};
  // It goes before the searches that wait, as a second try does, whose caller has waited once already.
  bool is_urgent = false;
  // Optional, with `encodes_only`: the result's states are these poolings' vectors, end to end.
  std::vector<ops::Pooling> poolings = {};

  void fail_with(std::exception_ptr error) const { finish({{}, 0, false, std::move(error)}); }
};

using Queue = std::deque<Request>;

// The request alone needs more than the whole KV cache.
class KvCacheTooSmall : public Error {
 public:
  using Error::Error;
};

inline std::exception_ptr cancelled() {
  return std::make_exception_ptr(Error("the request was cancelled"));
}

// With `controlled`, the search's controls may be the cause too.
inline std::exception_ptr not_a_number(bool controlled = false) {
  return std::make_exception_ptr(
      Error(std::string(controlled ? "the controls leave no token to choose, or " : "") +
            "the model's scores are not numbers: its weights are damaged, or they overflow this precision "
            "(try --precision float32)"));
}

}  // namespace tolka::decode
