#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tolka {

/// The type of weights and arithmetic. A CPU takes float32 and int8. A GPU takes all, and has 16-bit
/// arithmetic beside int8 weights.
enum class Precision {
  /// On a CPU int8 for a translator or a transcriber, and else float32. On a GPU float16, or bfloat16 for a
  /// model that needs its range, such as T5.
  kAuto,
  kFloat32,
  kFloat16,
  kBFloat16,
  kInt8,
  /// FP8 weights, and FP8 activations where many rows are multiplied. It needs a GPU from Ada on.
  kFp8,
};

/// How an encoder's states, one for each token of a text, become one vector.
enum class Pooling {
  /// As the model's files say. If they do not, a plain pretrained encoder gets the mean, and any other is
  /// refused.
  kAuto,
  kCls,
  kMean,
  kMax,
  kLast,
};

/// Where and how a model runs. Set members by name: later releases add more.
struct LoadOptions {
  /// "auto" (a GPU if one is usable at the precision, else the CPU), "cpu", "cuda" or "cuda:N". A list such
  /// as "cuda:0,1" puts a replica of the model on each GPU, and each request goes to the least busy.
  std::string device = "auto";
  Precision precision = Precision::kAuto;
  /// Threads that compute on a CPU. 0 takes the cores that the process may use, up to 16.
  int threads = 0;
  /// The most sentences or prompts that are decoded at once. 0 suits the device.
  int batch_size = 0;
  /// Called as a file arrives from the hub. `total` is 0 if unknown.
  std::function<void(const std::string& file, std::int64_t received, std::int64_t total)> on_download;
  /// More models with the same vocabulary, up to 15. A token's score is the weighted sum of all their
  /// log-probabilities.
  std::vector<std::string> ensemble;
  /// One for each model, the first included. By default they are equal and sum to 1.
  std::vector<float> weights;
  /// For a translator: a Marian shortlist or a CTranslate2 vocabulary map, which bounds the tokens that each
  /// source may bring. By default it is the model's own, if it has one; an empty path stands for none.
  std::optional<std::string> shortlist;
  /// For a translator: more models, for other pairs of languages. A pair goes to the first model that has it,
  /// or else through English by two. The ensemble and the shortlist are the first model's alone.
  std::vector<std::string> other_models;
  /// For an encoder.
  Pooling pooling = Pooling::kAuto;
  /// Called each second of a wait that the hub has asked for, as at its rate limit; first with `waited` at 0.
  std::function<void(std::int64_t waited, std::int64_t seconds)> on_wait;
  /// For a translator: a COMET or MetricX-24 model, which chooses among the candidates for each sentence. One
  /// that needs references does so by minimum Bayes risk.
  std::string rerank;
};

}  // namespace tolka
