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

struct Embedding {
  /// Embedder::dimensions() of them.
  std::vector<float> values;
  /// The number of tokens that the model read, special ones included.
  std::int64_t token_count = 0;
  /// The text had more than Embedder::max_tokens(), and only its start was read.
  bool truncated = false;
};

/// A loaded encoder, which gives a vector for each text. It pools as LoadOptions::pooling says. Any number
/// of threads may use it at once, and their requests share batches.
/// Texts are UTF-8. Failures are thrown as Error, by the call or by the future that it returned.
class TOLKA_API Embedder {
 public:
  /// `model` is a folder, or a name on the Hugging Face hub (owner/name), which is then downloaded.
  explicit Embedder(const std::string& model, const LoadOptions& options = {});
  /// An Embedder that was moved from may only be assigned to or destroyed.
  Embedder(Embedder&& other) noexcept;
  Embedder& operator=(Embedder&& other) noexcept;
  /// Requests that are still under way fail.
  ~Embedder();

  /// One embedding for each text, in order.
  std::vector<Embedding> embed(const std::vector<std::string>& texts) const;
  /// Adds a text to the running batch and returns at once.
  std::future<Embedding> embed_async(std::string_view text) const;

  int dimensions() const;
  /// The most tokens that are read of a text, special ones included.
  int max_tokens() const;
  /// The device and the precision in use, in words for people.
  std::string description() const;
  /// Keep several times as many texts under way for full speed.
  int batch_size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tolka
