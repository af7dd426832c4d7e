#include "tolka/generator.h"

#include <algorithm>

#include "api/chat/text_stream.h"
#include "api/jobs.h"
#include "api/search_options.h"

namespace tolka {
namespace {

model::SearchOptions amended(const formats::StoredModel& model, const GenerateOptions& options, int room) {
  model::SearchOptions search = model.search;
  if (options.min_p && search.sampling.temperature == 0) search.sampling.temperature = 1;
  search.sampling.min_p = options.min_p.value_or(search.sampling.min_p);
  search.controls.presence_penalty = options.presence_penalty;
  search.controls.frequency_penalty = options.frequency_penalty;
  search.controls.biases = options.logit_bias;
  for (const auto& bias : options.logit_bias) {
    require<OptionError>(bias.first >= 0 && bias.first < model.config.decoder.vocabulary,
                         "token {} has a bias, but the model's ids go from 0 to {}", bias.first,
                         model.config.decoder.vocabulary - 1);
  }
  const int listed = options.logprobs.value_or(0);
  require<OptionError>(listed >= 0 && listed <= ops::kMaxLikeliest,
                       "logprobs is {}, but must be from 0 to {}", listed, ops::kMaxLikeliest);
  search.lists_likeliest = listed > 0;
  api::amend_controls(search, options, *model.target_tokenizer);
  const int longest =
      options.max_length.value_or(std::max(search.max_length, options.min_length.value_or(0)));
  search.max_length = std::min(longest, room);
  search.min_length = options.min_length.value_or(std::min(search.min_length, search.max_length));
  decode::check_options(search, room);
  return search;
}

void check_length(const char* what, size_t tokens, size_t room) {
  require(tokens <= room, "the {} has {} tokens, but the model takes at most {}; shorten it", what, tokens,
          room);
}

text::Tokens encode(const formats::StoredModel& model, const char* what, std::string_view text) {
  api::check_text(text);
  text::Tokens tokens = model.source_tokenizer->encode(text);
  check_length(what, tokens.size(), model.config.max_positions - model.source_prefix.size());
  return tokens;
}

api::Prompt chat_prompt(const api::LoadedModel& model, std::vector<ChatMessage> messages,
                        const GenerateOptions& options) {
  require<OptionError>(!options.raw, "a raw prompt is a text, and has no messages");
  if (options.system) {
    require<OptionError>(messages.empty() || messages.front().role != "system",
                         "there are two system messages");
    messages.insert(messages.begin(), {"system", *options.system});
  }
  return model.chat_template().prompt(messages, options.thinking);
}

}  // namespace

std::vector<int> api::end_tokens(int end, const model::TokenRules& rules) {
  std::vector<int> ends = rules.other_ends;
  ends.insert(ends.begin(), rules.end);
  ends.erase(std::remove(ends.begin(), ends.end(), end), ends.end());
  ends.insert(ends.begin(), end);
  ends.resize(std::min<size_t>(ends.size(), ops::kMaxEnds));
  return ends;
}

api::Prompt api::prompt_of(const LoadedModel& model, std::string_view text) {
  const formats::StoredModel& stored = model.stored;
  Prompt prompt;
  prompt.tokens = stored.source_prefix;
  const text::Tokens tokens = encode(stored, "prompt", text);
  prompt.tokens.insert(prompt.tokens.end(), tokens.begin(), tokens.end());
  if (prompt.tokens.empty()) prompt.tokens = {stored.rules.start};
  return prompt;
}

std::future<Continuation> api::generate(LoadedModel& model, Prompt prompt, const GenerateOptions& options) {
  const formats::StoredModel& stored = model.stored;
  check_length("prompt", prompt.tokens.size(), stored.config.max_positions);
  decode::Request request;
  request.source = std::move(prompt.tokens);
  request.is_cancelled = options.is_cancelled;
  request.task = decode::SearchTask{
      amended(stored, options, stored.config.max_positions + 1 - static_cast<int>(request.source.size()))};
  request.search().cache_key = options.cache_key;
  request.search().group = prompt.group;
  if (prompt.end) request.search().ends = end_tokens(*prompt.end, stored.rules);
  const auto stream = std::make_shared<TextStream>(stored, prompt, options);
  request.finish = [stream](const decode::Result& result) { stream->finish(result); };
  if (request.search().beam == 1)
    request.search().on_token = [stream](int token, float score) { return stream->add(token, score); };
  request.search().on_likeliest = [stream](const ops::Candidate* best) { stream->take_likeliest(best); };
  std::future<Continuation> future = stream->future();
  model.replicas.least_busy().submit(std::move(request));
  return future;
}

struct Generator::State : api::LoadedModel {
  State(const std::string& name, const LoadOptions& options)
      : LoadedModel(name, options, api::ModelKind::kLanguageModel) {}
};

Generator::Generator(const std::string& model, const LoadOptions& options)
    : state_(api::load<State>(model, options)) {}

Generator::Generator(Generator&& other) noexcept = default;
Generator& Generator::operator=(Generator&& other) noexcept = default;
Generator::~Generator() = default;

std::future<Continuation> Generator::generate_async(std::string_view prompt,
                                                    const GenerateOptions& options) const {
  const std::string text = options.shared_prompt + std::string(prompt);
  const bool chats = options.system || (!options.raw && state_->chat_template().is_instruct());
  if (chats) return api::generate(*state_, chat_prompt(*state_, {{"user", text}}, options), options);
  return api::generate(*state_, api::prompt_of(*state_, text), options);
}

std::future<Continuation> Generator::chat_async(const std::vector<ChatMessage>& messages,
                                                const GenerateOptions& options) const {
  require<OptionError>(options.shared_prompt.empty(), "a chat takes a system message, and no shared prompt");
  return api::generate(*state_, chat_prompt(*state_, messages, options), options);
}

Continuation Generator::chat(const std::vector<ChatMessage>& messages, const GenerateOptions& options) const {
  return chat_async(messages, options).get();
}

std::vector<int> Generator::chat_tokens(const std::vector<ChatMessage>& messages,
                                        const GenerateOptions& options) const {
  return chat_prompt(*state_, messages, options).tokens;
}

int Generator::max_tokens() const {
  return state_->stored.config.max_positions;
}

Continuation Generator::generate(std::string_view prompt, const GenerateOptions& options) const {
  return generate_async(prompt, options).get();
}

std::future<Score> Generator::score_async(std::string_view text) const {
  const formats::StoredModel& stored = state_->stored;
  return state_->score(
      {stored.source_prefix.empty() ? text::Tokens{stored.rules.start} : stored.source_prefix,
       decode::ScoreTask{encode(stored, "text", text)}});
}

std::vector<Score> Generator::score(const std::vector<std::string>& texts) const {
  return state_->gather(texts.size(), [&](size_t i) { return score_async(texts[i]); });
}

std::string Generator::description() const {
  return state_->description();
}

int Generator::batch_size() const {
  return static_cast<int>(state_->replicas.batch_size());
}

}  // namespace tolka
