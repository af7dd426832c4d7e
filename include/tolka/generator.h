#pragma once

#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tolka/error.h"
#include "tolka/load_options.h"
#include "tolka/score.h"
#include "tolka/token.h"

namespace tolka {

struct ChatMessage {
  /// "system", "user" or "assistant".
  std::string role;
  std::string content;
  /// Of an earlier answer. Most templates leave it out, as they do the name.
  std::string reasoning = {};
  std::string name = {};
};

struct ScoredToken {
  int id = 0;
  /// What it adds to the text, which may be part of a character.
  std::string bytes;
  /// Natural logarithm, after the penalties and biases, and whatever the temperature.
  float log_probability = 0;
};

struct ChosenToken : ScoredToken {
  /// At its place, best first. An end token among them has its spelling as `bytes`.
  std::vector<ScoredToken> likeliest;
};

/// What is not set comes from the model's files. Set members by name: later releases add more.
struct GenerateOptions {
  /// The most tokens to add. The model's positions may end the text sooner.
  std::optional<int> max_length;
  /// From 0 (greedy search) to 100. If the model does not sample by itself, any of the next three makes it 1.
  std::optional<float> temperature;
  /// Sample among the k likeliest tokens only. 0 keeps all.
  std::optional<int> top_k;
  /// Then among the likeliest whose probabilities sum to p, from 0 to 1.
  std::optional<float> top_p;
  /// The same seed gives the same text. By default it is a new one each time.
  std::optional<std::uint64_t> seed;
  /// Gets the text piece by piece, each valid UTF-8, and ends it by returning false. It runs on the model's
  /// thread, so it should be quick and must not wait for another request. What it throws fails the request.
  std::function<bool(std::string_view piece)> on_text;
  /// The fewest tokens to add.
  std::optional<int> min_length;
  /// Divides the logit of each token that has occurred, or multiplies it if it is negative. 1 changes
  /// nothing.
  std::optional<float> repetition_penalty;
  /// If not 0, no run of this many tokens occurs twice.
  std::optional<int> no_repeat_ngram;
  /// Texts whose usual tokens never occur in a row. The model may still spell them another way.
  std::vector<std::string> suppress;
  /// Goes in front of the prompt.
  std::string shared_prompt;
  /// Fills Continuation::tokens.
  bool token_scores = false;
  /// Asked often, on the model's thread, so it should be quick and must not throw. Once it returns true, the
  /// request soon fails with an Error.
  std::function<bool()> is_cancelled;
  /// The work on a prompt is kept, while there is room, for requests that start the same and have the same
  /// key. Give each user another, if none may learn from the speed what the others have asked.
  std::string cache_key;

  /// Continue the prompt as it is, even with an instruct model.
  bool raw = false;
  /// A system message, to go before the prompt or the messages.
  std::optional<std::string> system;
  /// Whether a model that can reason before it answers does so.
  std::optional<bool> thinking;
  /// As on_text, for Continuation::reasoning.
  std::function<bool(std::string_view piece)> on_reasoning;
  /// The text ends before the first of these. They are not sought in the reasoning.
  std::vector<std::string> stop;
  /// After top_p, keeps the tokens that have this share of the likeliest one's probability. Like top_p, it
  /// turns sampling on.
  std::optional<float> min_p;
  /// From -2 to 2. Taken off the logit of each token that the continuation has: once, and for each time.
  float presence_penalty = 0;
  float frequency_penalty = 0;
  /// From -100 to 100. Added to the logits of the tokens with these ids.
  std::map<int, float> logit_bias;
  /// Fills Continuation::logprobs, each with this many of the likeliest tokens, from 0 to 20.
  std::optional<int> logprobs;
  /// Gets each of those before its text, under the rules of on_text.
  std::function<void(const ChosenToken& token)> on_logprobs;
};

struct Continuation {
  /// UTF-8, without the prompt. Bytes that make no character are replaced by U+FFFD.
  std::string text;
  /// The number of tokens, without the end token.
  std::int64_t token_count = 0;
  /// The model's own, whatever the temperature: natural logarithm, summed over all tokens and any end token.
  double log_probability = 0;
  /// It stopped at the maximum length or at the model's last position.
  bool reached_limit = false;
  /// If asked for; with the end token, if there is one.
  std::vector<Token> tokens;
  /// The prompt's tokens that needed no work, since an earlier request started with them.
  std::int64_t cached_tokens = 0;
  /// What a reasoning model wrote before its answer. It is no part of `text`.
  std::string reasoning;
  /// If asked for; with the reasoning's tokens, and without the end token.
  std::vector<ChosenToken> logprobs;
};

/// A loaded language model. Any number of threads may use it at once, and their requests share batches.
/// Texts are UTF-8. Failures are thrown as Error, by the call or by the future that it returned.
class TOLKA_API Generator {
 public:
  /// `model` is a folder, or a name on the Hugging Face hub (owner/name), which is then downloaded.
  explicit Generator(const std::string& model, const LoadOptions& options = {});
  /// A Generator that was moved from may only be assigned to or destroyed.
  Generator(Generator&& other) noexcept;
  Generator& operator=(Generator&& other) noexcept;
  /// Requests that are still under way fail.
  ~Generator();

  /// An instruct model answers the prompt as a user's message. Any other continues it, and an empty one then
  /// stands for the start token. One with more tokens than the model has positions is an error.
  Continuation generate(std::string_view prompt, const GenerateOptions& options = {}) const;
  /// Adds a prompt to the running batch and returns at once.
  std::future<Continuation> generate_async(std::string_view prompt,
                                           const GenerateOptions& options = {}) const;

  /// The assistant's next turn, by the model's chat template. What a message spells never becomes a special
  /// token.
  Continuation chat(const std::vector<ChatMessage>& messages, const GenerateOptions& options = {}) const;
  std::future<Continuation> chat_async(const std::vector<ChatMessage>& messages,
                                       const GenerateOptions& options = {}) const;
  /// The ids of the prompt that chat() gives the model.
  std::vector<int> chat_tokens(const std::vector<ChatMessage>& messages,
                               const GenerateOptions& options = {}) const;
  /// The model's positions, which a prompt and its continuation share.
  int max_tokens() const;

  /// One score for each text, of its tokens after the start token. A text that is too long is an error.
  std::vector<Score> score(const std::vector<std::string>& texts) const;
  std::future<Score> score_async(std::string_view text) const;

  /// The device and the precision in use, in words for people.
  std::string description() const;
  /// The most prompts that are continued at once.
  int batch_size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tolka
