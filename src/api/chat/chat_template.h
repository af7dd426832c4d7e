// A model's chat template, and what it tells about the model.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "api/jobs.h"
#include "text/jinja/template.h"

namespace tolka::api {

// What a model writes around its reasoning.
struct ReasoningTags {
  std::string_view open;
  std::string_view close;
};

class ChatTemplate {
 public:
  // Never throws for a faulty template, since the model can still continue texts.
  explicit ChatTemplate(const formats::StoredModel& model);

  bool exists() const { return !source_.empty(); }
  bool works() const { return fault_.empty(); }
  // Whether the template ends an answer with a token at which the model stops. A base model often comes with
  // the template of its instruct model, but has not learnt it. Throws if the template fails.
  bool is_instruct() const;
  bool mentions(std::string_view text) const { return source_.find(text) != std::string::npos; }

  // Up to where the assistant answers. What the messages spell never becomes a special
  // token. Throws an OptionError if there is no template, and an Error if it fails.
  Prompt prompt(const std::vector<ChatMessage>& messages, std::optional<bool> thinking) const;
  // For messages of any shape, and an answer that starts with `begun`.
  Prompt prompt(nlohmann::ordered_json messages, std::optional<bool> thinking, std::string_view begun) const;

  // For training: a chat that ends with an answer, up to the end of that turn.
  struct Exchange {
    std::vector<int> tokens;
    size_t prompt_length;
  };
  Exchange exchange(const std::vector<ChatMessage>& messages) const;
  int turn_end() const { return turn_end_.value_or(model_.rules.end); }

 private:
  text::jinja::Rendering render(nlohmann::ordered_json messages, bool wants_answer,
                                std::optional<bool> thinking) const;
  std::optional<int> find_turn_end() const;

  const formats::StoredModel& model_;
  std::string source_;
  std::map<std::string, std::string> special_tokens_;  // By names such as bos_token.
  std::optional<text::jinja::Template> template_;
  std::string fault_;  // Why it cannot be parsed, or cannot render a plain chat.
  std::optional<int> turn_end_;
  const ReasoningTags* reasoning_ = nullptr;
};

}  // namespace tolka::api
