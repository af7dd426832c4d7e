#include "serve/chat_template.h"

#include <array>
#include <ctime>
#include <utility>

#include "serve/fields.h"
#include "text/unicode.h"

namespace tolka::serve {
namespace {

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// With the escapes of its line ends undone.
std::string template_of(const formats::StoredModel& model) {
  const auto& files = model.tokenizer_files.contents;
  Json found;
  if (const auto own = files.find("chat_template.jinja"); own != files.end()) {
    found = own->second;
  } else if (const auto options = files.find("tokenizer_config.json"); options != files.end()) {
    Json settings = Json::parse(options->second, nullptr, /*allow_exceptions=*/false);
    if (settings.is_object()) found = std::move(settings["chat_template"]);
  }
  std::string text = found.is_string() ? found.get<std::string>() : "";
  if (found.is_array()) {
    for (Json& named : found) {
      if (named.is_object() && named["name"] == "default" && named["template"].is_string())
        text = named["template"];
    }
  }
  text::replace_all(text, "\\n", "\n");
  return text;
}

// Which family a template is of, for a message.
std::string first_marker(const std::string& text) {
  for (const char* marker : {"[INST]", "<start_of_turn>", "<|im_sep|>", "<|user|>", "<｜User｜>"}) {
    if (has(text, marker)) return fmt::format(" (it has {})", marker);
  }
  return "";
}

class PromptWriter {
 public:
  explicit PromptWriter(const text::Tokenizer& tokenizer) : tokenizer_(tokenizer) {}

  int marker(const char* piece) const {
    const std::optional<int32_t> id = tokenizer_.find(piece);
    require(id.has_value(), "the model's chat template has {}, but its vocabulary does not", piece);
    return *id;
  }
  PromptWriter& mark(const char* piece) {
    prompt_.tokens.push_back(marker(piece));
    return *this;
  }
  PromptWriter& write(const std::string& text) {
    const text::Tokens tokens = tokenizer_.encode(text);
    prompt_.tokens.insert(prompt_.tokens.end(), tokens.begin(), tokens.end());
    return *this;
  }
  api::Prompt finish(const char* end) {
    prompt_.end = marker(end);
    return std::move(prompt_);
  }

 private:
  const text::Tokenizer& tokenizer_;
  api::Prompt prompt_;
};

// Many ChatML templates spell out a system message for a chat that has none.
std::optional<std::string> default_system_message(const std::string& text) {
  const std::string opening = "<|im_start|>system\n";
  for (size_t at = text.find(opening); at != std::string::npos; at = text.find(opening, at + 1)) {
    const size_t start = at + opening.size();
    const size_t end = text.find_first_of("<{}", start);
    const std::string words = text.substr(start, end - start);
    if (end != std::string::npos && text.compare(end, 10, "<|im_end|>") == 0 && !words.empty() &&
        words[0] != '\'' && words[0] != '"')
      return words;
  }
  return std::nullopt;
}

api::Prompt in_chatml(PromptWriter writer, const std::string& text, std::vector<Message> messages) {
  if (const auto system = default_system_message(text); system && messages.front().role != "system")
    messages.insert(messages.begin(), {"system", *system});
  for (const Message& message : messages)
    writer.mark("<|im_start|>").write(message.role + '\n' + message.content).mark("<|im_end|>").write("\n");
  return writer.mark("<|im_start|>").write("assistant\n").finish("<|im_end|>");
}

std::string today() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> date{};
  return {date.data(), std::strftime(date.data(), date.size(), "%d %b %Y", localtime_r(&now, &parts))};
}

api::Prompt in_llama3(PromptWriter writer, const std::string& text, std::vector<Message> messages) {
  for (Message& message : messages) message.content = std::string(text::trim(message.content));
  // From Llama 3.1 on, there is always a system message, and it starts with two dates.
  if (const std::string dates = "Cutting Knowledge Date: December 2023\n"; has(text, dates)) {
    if (messages.front().role != "system") messages.insert(messages.begin(), {"system", ""});
    messages.front().content.insert(
        0, dates + "Today Date: " + (has(text, "strftime_now") ? today() : "26 Jul 2024") + "\n\n");
  }
  const auto start = [&](const std::string& role) -> PromptWriter& {
    return writer.mark("<|start_header_id|>").write(role).mark("<|end_header_id|>");
  };
  writer.mark("<|begin_of_text|>");
  for (const Message& message : messages)
    start(message.role).write("\n\n" + message.content).mark("<|eot_id|>");
  return start("assistant").write("\n\n").finish("<|eot_id|>");
}

}  // namespace

api::Prompt chat_prompt(const formats::StoredModel& model, const std::string& name,
                        std::vector<Message> messages) {
  const std::string text = template_of(model);
  require(!text.empty(), "{} has no chat template; use /v1/completions", name);
  const PromptWriter writer(*model.source_tokenizer);
  if (has(text, "<|im_start|>") && has(text, "<|im_end|>") && !has(text, "<|im_sep|>"))
    return in_chatml(writer, text, std::move(messages));
  require(has(text, "<|start_header_id|>") && has(text, "<|eot_id|>"),
          "the chat template of {}{} is not supported; only ChatML and Llama 3's are", name,
          first_marker(text));
  return in_llama3(writer, text, std::move(messages));
}

}  // namespace tolka::serve
