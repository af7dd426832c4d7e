// /v1/completions and /v1/chat/completions.

#include <ctime>
#include <random>

#include "serve/chat_template.h"
#include "serve/routes.h"
#include "serve/stop_texts.h"

namespace tolka::serve {
namespace {

constexpr Index kMaxChoices = 128;
constexpr size_t kMaxStops = 16;
constexpr size_t kMaxStopBytes = 256;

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

std::vector<Message> messages_of(const Json& list) {
  require(list.is_array() && !list.empty(), "'messages' must be a list of at least one");
  std::vector<Message> messages;
  for (const Json& item : list) {
    Fields fields(item);
    fields.required_text("role");
    const std::string role = fields.choice("role", {"system", "developer", "user", "assistant"});
    messages.push_back({role == "developer" ? "system" : role, text_of(fields.take("content"))});
    fields.allow_only("annotations", Json::array());
    fields.allow_only("tool_calls", Json::array());
    fields.text("name");  // No template that Tolka knows shows it.
    fields.refuse_others();
  }
  return messages;
}

// What every chunk and the whole reply have in common. The model's thread uses it too.
struct Envelope {
  Json head;
  bool is_chat;

  Json choice(size_t index, const std::string& text, const char* finish, bool is_chunk) const {
    Json choice{{"index", index},
                {"logprobs", nullptr},
                {"finish_reason", finish != nullptr ? Json(finish) : Json()}};
    if (!is_chat) {
      choice["text"] = text;
    } else if (is_chunk) {
      choice["delta"] = text.empty() ? Json::object() : Json{{"content", text}};
    } else {
      choice["message"] = {{"role", "assistant"}, {"content", text}};
    }
    return choice;
  }

  Json around(Json choices, bool is_chunk) const {
    Json whole = head;
    whole["object"] = !is_chat ? "text_completion" : is_chunk ? "chat.completion.chunk" : "chat.completion";
    whole["choices"] = std::move(choices);
    return whole;
  }
};

// One continuation. Its pieces come on the model's thread, and its end on the worker's.
class Choice {
 public:
  Choice(size_t index, Envelope envelope, std::vector<std::string> stops, std::shared_ptr<Exchange> stream)
      : index_(index), envelope_(std::move(envelope)), stops_(std::move(stops)), stream_(std::move(stream)) {}

  bool add(std::string_view piece) {
    if (const std::string settled = stops_.add(piece); !settled.empty()) give(settled, nullptr);
    return !stops_.has_stopped();
  }

  Json finish(bool reached_limit) {
    const char* reason = reached_limit && !stops_.has_stopped() ? "length" : "stop";
    give(stops_.rest(), reason);
    return envelope_.choice(index_, text_, reason, /*is_chunk=*/false);
  }

 private:
  void give(const std::string& piece, const char* finish) {
    if (stream_) {
      Json choice = envelope_.choice(index_, piece, finish, /*is_chunk=*/true);
      if (envelope_.is_chat && text_.empty()) choice["delta"]["role"] = "assistant";
      stream_->send_event(to_text(envelope_.around(Json::array({choice}), /*is_chunk=*/true)));
    }
    text_ += piece;
  }

  size_t index_;
  Envelope envelope_;
  StopTexts stops_;
  std::shared_ptr<Exchange> stream_;  // Null unless it streams.
  std::string text_;
};

class Completion {
 public:
  // Takes the fields that both routes have, and refuses all that no one has taken.
  Completion(const Call& call, bool is_chat, int default_length)
      : call_(call),
        model_(call.catalog.find(call.fields.text("model").value_or(""), api::ModelKind::kLanguageModel)),
        is_chat_(is_chat) {
    Fields& fields = call.fields;
    options_.max_length = fields.integer("max_tokens", 1, INT32_MAX).value_or(default_length);
    options_.temperature = fields.number("temperature", 0, 2);
    options_.top_p = fields.number("top_p", 0, 1);
    options_.seed = fields.integer("seed", INT64_MIN, INT64_MAX);
    options_.is_cancelled = call.exchange.cancellation();
    options_.cache_key = call.exchange.request.header("authorization");
    copies_ = fields.integer("n", 1, kMaxChoices).value_or(1);
    stops_ = fields.texts("stop");
    const auto is_unfit = [](const std::string& stop) { return stop.empty() || stop.size() > kMaxStopBytes; };
    require(stops_.size() <= kMaxStops && std::none_of(stops_.begin(), stops_.end(), is_unfit),
            "'stop' may have {} texts, each of 1 to {} bytes", kMaxStops, kMaxStopBytes);
    streams_ = fields.flag("stream");
    if (const Json& wishes = fields.take("stream_options"); !wishes.is_null()) {
      Fields stream_options(wishes);
      streams_usage_ = stream_options.flag("include_usage");
      stream_options.allow_only("include_obfuscation", false);
      stream_options.refuse_others();
    }
    fields.allow_only("frequency_penalty", 0);
    fields.allow_only("presence_penalty", 0);
    fields.allow_only("logit_bias", Json::object());
    fields.allow_only("logprobs", false);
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
        is_chat_};
    std::vector<std::shared_ptr<Choice>> choices(count);
    const auto start = [&](size_t i) {
      choices[i] = std::make_shared<Choice>(i, envelope, stops_,
                                            streams_ ? call_.exchange.shared_from_this() : nullptr);
      GenerateOptions options = options_;
      if (options.seed) *options.seed += i % copies_;
      options.on_text = [choice = choices[i]](std::string_view piece) { return choice->add(piece); };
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
          return choices[i]->finish(continuation.reached_limit);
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
  std::vector<std::string> stops_;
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
  Completion completion(call, /*is_chat=*/false, kUsualLength);
  Pool::Lease lease(call.pool, completion.model(), call.exchange);
  std::vector<api::Prompt> prompts;
  prompts.reserve(texts.size());
  for (const std::string& text : texts) prompts.push_back(api::prompt_of(lease.engine(), text));
  return completion.run(lease, prompts);
}

Reply complete_chat(const Call& call) {
  Fields& fields = call.fields;
  std::vector<Message> messages = messages_of(fields.take("messages"));
  fields.allow_only("response_format", {{"type", "text"}});
  fields.allow_only("store", false);
  fields.allow_only("top_logprobs", 0);
  fields.allow_only("modalities", Json::array({"text"}));
  // With no tools, a choice among them changes nothing.
  fields.allow_only("tools", Json::array());
  fields.allow_only("functions", Json::array());
  for (const char* name : {"tool_choice", "function_call"}) {
    if (fields.take(name) != "auto") fields.allow_only(name, "none");
  }
  fields.flag("parallel_tool_calls");
  const Index length = fields.integer("max_completion_tokens", 1, INT32_MAX).value_or(INT32_MAX);
  Completion completion(call, /*is_chat=*/true, static_cast<int>(length));
  Pool::Lease lease(call.pool, completion.model(), call.exchange);
  return completion.run(lease,
                        {chat_prompt(lease.engine().stored, completion.model().name, std::move(messages))});
}

}  // namespace tolka::serve
