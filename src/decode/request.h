#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <variant>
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
  int cached_tokens = 0;                           // Of the prompt: those that the prefix cache had.
};

// Finds the likeliest target, or samples one.
struct SearchTask : model::SearchOptions {
  // Optional, for a beam of 1 with no alignments. It gets each token of the result once, as it is chosen,
  // under the same rules as Request::finish. If it returns false, the request finishes with the tokens so
  // far.
  std::function<bool(int token, float log_probability)> on_token = {};
  // With `lists_likeliest` and a beam of 1. Before each token, the end token too, it gets that step's
  // ops::kMaxLikeliest best candidates, under the same rules.
  std::function<void(const ops::Candidate* likeliest)> on_likeliest = {};
  // Requests share cached prefixes only if they have the same key.
  std::string cache_key = {};
  // Optional: the same for all searches of one caller's request, which then take only their share of a full
  // batch.
  const void* group = nullptr;
  // It goes before the searches that wait, as a second try does, whose caller has waited once already.
  bool is_urgent = false;
  // The scheduler's own: what is settled of the result, and need not be searched for again after pre-emption.
  Result progress = {};
  bool is_long = false;  // Likewise: it has outgrown LongRoPE's short positions.
};

// Gives the log-probability of each token of a given target.
struct ScoreTask {
  std::vector<int> target;  // With its end token.
  bool gives_alignments = false;
  bool gives_logits = false;
  // The heads whose own attention is to take the place of the alignments, one after the other.
  std::vector<model::Head> watched = {};
};

// Gives the encoder's output.
struct EncodeTask {
  // Optional: the result's states are these poolings' vectors, end to end.
  std::vector<ops::Pooling> poolings = {};
  // Leaves the output on the device, as Result::kept_states, for later requests to the same scheduler.
  bool keeps_states = false;
  // For COMET, with its pooling and in place of the source. The result's states are a score for each triple.
  std::vector<std::vector<int>> texts = {};
  std::vector<ops::Triple> triples = {};
};

// With a decoder-only model the source is a prompt of at least one token, and no token is added to it or to
// the target. The last token of the two is never an input, so together they may have max_positions + 1. The
// result of scoring then holds the whole target.
struct Request {
  std::vector<int> source;  // With its end token.
  std::variant<SearchTask, ScoreTask, EncodeTask> task = SearchTask{};
  // Called once, on the scheduler's thread. It must not throw or wait for another request.
  std::function<void(Result)> finish = {};
  // Optional, and asked often under the same rules. Once it is true, the request soon fails.
  std::function<bool()> is_cancelled = {};

  // For a model with an encoder: the decoder's first inputs, in place of the start token.
  std::vector<int> prompt = {};
  // Optional: for each token of the source, its row in a table of learned positions.
  std::vector<int> position_rows = {};
  // For an encoder of sound, in place of the source: [up to 2 * sound_positions, mel_bins].
  std::shared_ptr<const std::vector<float>> sound = {};
  // In place of either: what the encoder gave for it, [source positions, width], on the host or on the
  // device.
  std::shared_ptr<const std::vector<float>> encoded = {};
  std::shared_ptr<const Tensor> kept_states = {};

  template <typename Task>
  bool is() const {
    return std::holds_alternative<Task>(task);
  }
  // Each throws if the task is of another kind.
  SearchTask& search() { return std::get<SearchTask>(task); }
  const SearchTask& search() const { return std::get<SearchTask>(task); }
  ScoreTask& scoring() { return std::get<ScoreTask>(task); }
  const ScoreTask& scoring() const { return std::get<ScoreTask>(task); }
  const EncodeTask& encoding() const { return std::get<EncodeTask>(task); }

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
