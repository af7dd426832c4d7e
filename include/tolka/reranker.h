#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tolka/error.h"
#include "tolka/load_options.h"

namespace tolka {

struct Relevance {
  /// From 0 to 1: the sigmoid of `logit`.
  double score = 0;
  /// The model's output. Of a model with two labels, the second's less the first's.
  double logit = 0;
  /// The number of tokens that the model read, special ones included.
  std::int64_t token_count = 0;
  /// The query and the passage had more than Reranker::max_tokens(), and the longer was cut at its end.
  bool truncated = false;
};

/// A loaded cross-encoder, which reads a query together with a passage and scores how well that answers it.
/// Any number of threads may use it at once, and their requests share batches. Texts are UTF-8. Failures are
/// thrown as Error, by the call or by the future that it returned.
class TOLKA_API Reranker {
 public:
  /// `model` is a folder, or a name on the Hugging Face hub (owner/name), which is then downloaded.
  explicit Reranker(const std::string& model, const LoadOptions& options = {});
  /// A Reranker that was moved from may only be assigned to or destroyed.
  Reranker(Reranker&& other) noexcept;
  Reranker& operator=(Reranker&& other) noexcept;
  /// Requests that are still under way fail.
  ~Reranker();

  /// One for each passage, in their order.
  std::vector<Relevance> score(std::string_view query, const std::vector<std::string>& passages) const;
  /// Adds a pair to the running batch and returns at once.
  std::future<Relevance> score_async(std::string_view query, std::string_view passage) const;

  /// The most tokens that are read of a pair, special ones included.
  int max_tokens() const;
  /// The device and the precision in use, in words for people.
  std::string description() const;
  /// Keep several times as many pairs under way for full speed.
  int batch_size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tolka
