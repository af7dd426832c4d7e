// /v1/completions and /v1/chat/completions.

#include <cmath>
#include <ctime>
#include <random>
#include <utility>

#include "api/chat/chat_template.h"
#include "core/ascii.h"
#include "serve/routes.h"
#include "text/unicode.h"

namespace tolka::serve {
namespace {

constexpr Index kMaxChoices = 128;
constexpr size_t kMaxStops = 16;
constexpr size_t kMaxStopBytes = 256;
constexpr size_t kMaxBiases = 1024;

std::string text_of(const Json& content) {
  if (content.is_string()) return content;
  require(content.is_array(), "a message needs 'content': text, or a list of parts");
  std::string text;
  for (const Json& part : content) {
    Fields fields(part);
    fields.choice("type", {"text"});
    text += fields.text("text").value_or("");
    fields.refuse_others();
  }
  return text;
}

std::vector<ChatMessage> messages_of(const Json& list) {
  require(list.is_array() && !list.empty(), "'messages' must be a list of at least one");
  std::vector<ChatMessage> messages;
  for (const Json& item : list) {
    Fields fields(item);
    fields.required_text("role");
    const std::string role = fields.choice("role", {"system", "developer", "user", "assistant"});
    messages.push_back({role == "developer" ? "system" : role, text_of(fields.take("content")),
                        fields.text("reasoning_content").value_or(fields.text("reasoning").value_or("")),
                        fields.text("name").value_or("")});
    fields.allow_only("annotations", Json::array());
    fields.allow_only("tool_calls", Json::array());
    fields.refuse_others();
  }
  return messages;
}

// In OpenAI's words, or in those of vLLM and llama.cpp.
std::optional<bool> thinking_of(Fields& fields) {
  fields.allow_only("reasoning_effort", "none");
  std::optional<bool> thinking;
  if (const Json& given = fields.take("chat_template_kwargs"); !given.is_null()) {
    Fields variables(given);
    if (!variables.take("enable_thinking").is_null()) thinking = variables.flag("enable_thinking");
    variables.refuse_others();
  }
  return fields.take("reasoning_effort").is_null() ? thinking : false;
}

std::map<int, float> biases_of(const Json& given) {
  require(given.is_null() || (given.is_object() && given.size() <= kMaxBiases),
          "'logit_bias' must be an object of up to {} token ids, each with a number", kMaxBiases);
  std::map<int, float> biases;
  for (const auto& bias : given.items()) {
    const Index token = parse_count(bias.key()).value_or(INT32_MAX);
    require(token < INT32_MAX && bias.value().is_number() && std::fabs(bias.value().get<double>()) <= 100,
            "'logit_bias' must map token ids to numbers from -100 to 100");
    biases[static_cast<int>(token)] = bias.value().get<float>();
  }
  return biases;
}

// As OpenAI spells one that is part of a character.
std::string spelling_of(const ScoredToken& token) {
  if (text::is_valid_utf8(token.bytes)) return token.bytes;
  std::string spelling = "bytes:";
  for (const unsigned char byte : token.bytes) spelling += fmt::format("\\x{:02x}", byte);
  return spelling;
}

Json chat_logprobs(const std::vector<ChosenToken>& tokens) {
  const auto entry = [](const ScoredToken& token) {
    return Json{{"token", spelling_of(token)},
                {"logprob", token.log_probability},
                {"bytes", std::vector<unsigned char>(token.bytes.begin(), token.bytes.end())}};
  };
  Json content = Json::array();
  for (const ChosenToken& token : tokens) {
    Json own = entry(token);
    own["top_logprobs"] = Json::array();
    for (const ScoredToken& other : token.likeliest) own["top_logprobs"].push_back(entry(other));
    content.push_back(std::move(own));
  }
  return {{"content", std::move(content)}, {"refusal", nullptr}};
}

// `offset` counts the characters before them, and is moved on.
Json text_logprobs(const std::vector<ChosenToken>& tokens, Index& offset) {
  Json lists;
  for (const char* key : {"tokens", "token_logprobs", "top_logprobs", "text_offset"})
    lists[key] = Json::array();
  for (const ChosenToken& token : tokens) {
    Json top{{spelling_of(token), token.log_probability}};
    for (const ScoredToken& other : token.likeliest) top.emplace(spelling_of(other), other.log_probability);
    lists["tokens"].push_back(spelling_of(token));
    lists["token_logprobs"].push_back(token.log_probability);
    lists["top_logprobs"].push_back(std::move(top));
    lists["text_offset"].push_back(offset);
    for (const unsigned char byte : token.bytes) offset += (byte & 0xc0) != 0x80 ? 1 : 0;
  }
  return lists;
}

// What every chunk and the whole reply have in common. The model's thread uses it too.
struct Envelope {
  Json head;
  bool is_chat;
  bool has_logprobs;

  Json around(Json choices, bool is_chunk) const {
    Json whole = head;
    whole["object"] = !is_chat ? "text_completion" : is_chunk ? "chat.completion.chunk" : "chat.completion";
    whole["choices"] = std::move(choices);
    return whole;
  }
};

// One continuation. Its pieces come on the model's thread, and its end on the worker's.
class Choice : public std::enable_shared_from_this<Choice> {
 public:
  Choice(size_t index, Envelope envelope, std::shared_ptr<Exchange> stream)
      : index_(index), envelope_(std::move(envelope)), stream_(std::move(stream)) {}

  void listen(GenerateOptions& options) {
    if (!stream_) return;
    const auto sender = [self = shared_from_this()](std::string Continuation::*part) {
      return [self, part](std::string_view piece) {
        self->unsent_.*part = piece;
        self->send(nullptr);
        return true;
      };
    };
    options.on_text = sender(&Continuation::text);
    options.on_reasoning = sender(&Continuation::reasoning);
    options.on_logprobs = [self = shared_from_this()](const ChosenToken& token) {
      self->unsent_.logprobs.push_back(token);
    };
  }

  // Null if it streams.
  Json finish(const Continuation& whole) {
    const char* reason = whole.reached_limit ? "length" : "stop";
    if (!stream_) return json_of(whole, reason);
    send(reason);
    return nullptr;
  }

 private:
  Json json_of(const Continuation& part, const char* reason) {
    Json choice{{"index", index_},
                {"logprobs", nullptr},
                {"finish_reason", reason != nullptr ? Json(reason) : Json()}};
    if (envelope_.has_logprobs)
      choice["logprobs"] =
          envelope_.is_chat ? chat_logprobs(part.logprobs) : text_logprobs(part.logprobs, offset_);
    if (!envelope_.is_chat) {
      choice["text"] = part.text;
      return choice;
    }
    Json& message = choice[stream_ ? "delta" : "message"] = Json::object();
    if (!std::exchange(has_begun_, true)) message["role"] = "assistant";
    if (!stream_ || !part.text.empty()) message["content"] = part.text;
    if (!part.reasoning.empty()) message["reasoning_content"] = part.reasoning;
    return choice;
  }

  void send(const char* reason) {
    Json choice = json_of(std::exchange(unsent_, {}), reason);
    stream_->send_event(to_text(envelope_.around(Json::array({std::move(choice)}), /*is_chunk=*/true)));
  }

  size_t index_;
  Envelope envelope_;
  std::shared_ptr<Exchange> stream_;  // Null unless it streams.
  Continuation unsent_;
  Index offset_ = 0;
  bool has_begun_ = false;
};

class Completion {
 public:
  // Takes the fields that both routes have, and refuses all that no one has taken.
  Completion(const Call& call, bool is_chat, int default_length, std::optional<Index> logprobs)
      : call_(call),
        model_(call.catalog.find(call.fields.text("model").value_or(""), api::ModelKind::kLanguageModel)),
        is_chat_(is_chat) {
    Fields& fields = call.fields;
    options_.max_length = fields.integer("max_tokens", 1, INT32_MAX).value_or(default_length);
    options_.temperature = fields.number("temperature", 0, 2);
    options_.top_p = fields.number("top_p", 0, 1);
    // vLLM's -1 keeps all, as 0 does.
    if (const std::optional<Index> top_k = fields.integer("top_k", -1, INT32_MAX))
      options_.top_k = std::max<Index>(*top_k, 0);
    options_.min_p = fields.number("min_p", 0, 1);
    options_.repetition_penalty = fields.number("repetition_penalty", 0.01, 100);
    options_.frequency_penalty = fields.number("frequency_penalty", -2, 2).value_or(0);
    options_.presence_penalty = fields.number("presence_penalty", -2, 2).value_or(0);
    options_.logit_bias = biases_of(fields.typed("logit_bias"));
    options_.logprobs = logprobs;
    options_.seed = fields.integer("seed", INT64_MIN, INT64_MAX);
    options_.is_cancelled = call.exchange.cancellation();
    options_.cache_key = call.exchange.request.header("authorization");
    copies_ = fields.integer("n", 1, kMaxChoices).value_or(1);
    const std::vector<std::string>& stops = options_.stop = fields.texts("stop");
    const auto is_unfit = [](const std::string& stop) { return stop.empty() || stop.size() > kMaxStopBytes; };
    require(stops.size() <= kMaxStops && std::none_of(stops.begin(), stops.end(), is_unfit),
            "'stop' may have {} texts, each of 1 to {} bytes", kMaxStops, kMaxStopBytes);
    streams_ = fields.flag("stream");
    if (const Json& wishes = fields.take("stream_options"); !wishes.is_null()) {
      Fields stream_options(wishes);
      streams_usage_ = stream_options.flag("include_usage");
      stream_options.allow_only("include_obfuscation", false);
      stream_options.refuse_others();
    }
    // These are for OpenAI's own books and queues.
    for (const char* name : {"user", "metadata", "service_tier", "prompt_cache_key", "prompt_cache_retention",
                             "safety_identifier"})
      fields.take(name);
    fields.refuse_others();
  }

  const Listing& model() const { return model_; }

  Reply run(Pool::Lease& lease, const std::vector<api::Prompt>& prompts) {
    const size_t count = prompts.size() * copies_;
    require(count <= kMaxChoices, "the prompts times 'n' may be at most {}", kMaxChoices);
    std::random_device random;
    const Envelope envelope{
        {{"id", fmt::format("{}-{:08x}{:08x}", is_chat_ ? "chatcmpl" : "cmpl", random(), random())},
         {"created", std::time(nullptr)},
         {"model", model_.name}},
        is_chat_,
        options_.logprobs.has_value()};
    std::vector<std::shared_ptr<Choice>> choices(count);
    const auto start = [&](size_t i) {
      choices[i] =
          std::make_shared<Choice>(i, envelope, streams_ ? call_.exchange.shared_from_this() : nullptr);
      GenerateOptions options = options_;
      if (options.seed) *options.seed += i % copies_;
      choices[i]->listen(options);
      api::Prompt prompt = prompts[i / copies_];
      prompt.group = &call_.exchange;
      return api::generate(lease.engine(), std::move(prompt), options);
    };
    Index written = 0;
    Index cached = 0;
    const Json ended =
        gather(lease, call_.exchange, count, start, [&](size_t i, const Continuation& continuation) {
          written += continuation.token_count;
          if (i % copies_ == 0) cached += continuation.cached_tokens;
          return choices[i]->finish(continuation);
        });
    Index read = 0;
    for (const api::Prompt& prompt : prompts) read += static_cast<Index>(prompt.tokens.size());
    Json whole = envelope.around(streams_ ? Json::array() : ended, streams_);
    whole["usage"] = {{"prompt_tokens", read},
                      {"completion_tokens", written},
                      {"total_tokens", read + written},
                      {"prompt_tokens_details", {{"cached_tokens", cached}}}};
    if (!streams_) return json_reply(whole);
    if (streams_usage_) call_.exchange.send_event(to_text(whole));
    call_.exchange.send_event("[DONE]");
    return {};
  }

 private:
  const Call& call_;
  const Listing& model_;
  bool is_chat_;
  GenerateOptions options_;
  size_t copies_ = 1;
  bool streams_ = false;
  bool streams_usage_ = false;
};

}  // namespace

Reply complete(const Call& call) {
  Fields& fields = call.fields;
  std::vector<std::string> texts = fields.texts("prompt");
  if (texts.empty()) texts.emplace_back();
  fields.allow_only("echo", false);
  fields.allow_only("best_of", 1);
  fields.allow_only("suffix", "");
  constexpr int kUsualLength = 16;  // As OpenAI's.
  Completion completion(
      call, /*is_chat=*/false, kUsualLength,
      fields.typed("logprobs") == false ? std::nullopt : fields.integer("logprobs", 0, ops::kMaxLikeliest));
  Pool::Lease lease(call.pool, completion.model(), call.exchange);
  std::vector<api::Prompt> prompts;
  prompts.reserve(texts.size());
  for (const std::string& text : texts) prompts.push_back(api::prompt_of(lease.engine(), text));
  return completion.run(lease, prompts);
}

Reply complete_chat(const Call& call) {
  Fields& fields = call.fields;
  const std::vector<ChatMessage> messages = messages_of(fields.take("messages"));
  fields.allow_only("response_format", {{"type", "text"}});
  fields.allow_only("store", false);
  const bool has_logprobs = fields.flag("logprobs");
  const Index listed = fields.integer("top_logprobs", 0, ops::kMaxLikeliest).value_or(0);
  require(has_logprobs || listed == 0, "'top_logprobs' needs 'logprobs' to be true");
  const std::optional<bool> thinking = thinking_of(fields);
  fields.allow_only("modalities", Json::array({"text"}));
  // With no tools, a choice among them changes nothing.
  fields.allow_only("tools", Json::array());
  fields.allow_only("functions", Json::array());
  for (const char* name : {"tool_choice", "function_call"}) {
    if (fields.take(name) != "auto") fields.allow_only(name, "none");
  }
  fields.flag("parallel_tool_calls");
  const Index length = fields.integer("max_completion_tokens", 1, INT32_MAX).value_or(INT32_MAX);
  Completion completion(call, /*is_chat=*/true, static_cast<int>(length),
                        has_logprobs ? std::optional(listed) : std::nullopt);
  Pool::Lease lease(call.pool, completion.model(), call.exchange);
  return completion.run(lease, {lease.engine().chat_template().prompt(messages, thinking)});
}

}  // namespace tolka::serve
