#include "api/chat/chat_template.h"

#include <algorithm>
#include <array>

#include "core/ascii.h"
#include "text/stages/description.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

using Json = nlohmann::ordered_json;
using text::jinja::Rendering;

constexpr std::array<ReasoningTags, 3> kReasoningTags{
    {{"<think>", "</think>"}, {"[THINK]", "[/THINK]"}, {"<seed:think>", "</seed:think>"}}};

std::string source_in(const text::FileSet& files, const nlohmann::json& settings) {
  if (files.has("chat_template.jinja")) {
    const std::string_view bytes = files.bytes("chat_template.jinja");
    return std::string(bytes.substr(starts_with(bytes, "\xEF\xBB\xBF") ? 3 : 0));
  }
  const nlohmann::json& given = text::member(settings, "chat_template");
  if (!given.is_array()) return given.is_string() ? given.get<std::string>() : "";
  for (const nlohmann::json& named : given) {
    const nlohmann::json& source = text::member(named, "template");
    if (text::member(named, "name") == "default" && source.is_string()) return source;
  }
  return "";
}

Json message(const char* role, const char* content) {
  return {{"role", role}, {"content", content}};
}

void append(std::string_view text, bool is_quoted, Rendering& rendering) {
  rendering.text += text;
  rendering.quoted.append(text.size(), is_quoted ? 1 : 0);
}

bool ends_with_own(const Rendering& rendering, std::string_view tag) {
  const std::string_view text = text::trim_right(rendering.text);
  return ends_with(text, tag) && rendering.quoted[text.size() - 1] == 0;
}

Json list_of(const std::vector<ChatMessage>& messages) {
  require<OptionError>(!messages.empty(), "a chat needs at least one message");
  Json list = Json::array();
  for (const ChatMessage& given : messages) {
    // Templates make special tokens of roles.
    require<OptionError>(given.role == "system" || given.role == "user" || given.role == "assistant",
                         "a message's role is '{}', but must be system, user or assistant",
                         printable(given.role));
    for (const std::string* text : {&given.content, &given.reasoning, &given.name}) check_text(*text);
    Json own{{"role", given.role}, {"content", given.content}};
    if (!given.reasoning.empty()) own["reasoning_content"] = given.reasoning;
    if (!given.name.empty()) own["name"] = given.name;
    list.push_back(std::move(own));
  }
  return list;
}

}  // namespace

ChatTemplate::ChatTemplate(const formats::StoredModel& model) : model_(model) {
  const text::FileSet files{model.tokenizer_files.contents, {}};
  const nlohmann::json settings = text::read_settings(files, "tokenizer_config.json");
  source_ = source_in(files, settings);
  if (!exists()) return;
  for (const nlohmann::json& roles : {settings, text::read_settings(files, "special_tokens_map.json")}) {
    for (const auto& role : roles.items()) {
      const nlohmann::json& token =
          role.value().is_object() ? text::member(role.value(), "content") : role.value();
      if (ends_with(role.key(), "_token") && token.is_string()) special_tokens_.emplace(role.key(), token);
    }
  }
  for (const ReasoningTags& tags : kReasoningTags) {
    if (mentions(tags.open) || mentions(tags.close) || model.target_tokenizer->find(tags.close))
      reasoning_ = &tags;
  }
  try {
    template_.emplace(source_);
    turn_end_ = find_turn_end();
  } catch (const Error& error) {
    fault_ =
        template_ ? error.what() : fmt::format("the model's chat template cannot be read: {}", error.what());
  }
}

// The first special token after an answer. Some templates write it only when another turn follows.
std::optional<int> ChatTemplate::find_turn_end() const {
  constexpr const char* kAnswer = "Some answer";
  Json messages = Json::array({message("user", "One?"), message("assistant", kAnswer)});
  const text::Tokenizer& tokenizer = *model_.target_tokenizer;
  for (const bool goes_on : {false, true}) {
    if (goes_on) messages.push_back(message("user", "Two?"));
    const std::string text = render(messages, goes_on, std::nullopt).text;
    const size_t answer = text.find(kAnswer);
    if (answer == std::string::npos) continue;
    const text::Tokens all = tokenizer.encode_with_special(std::string_view(text).substr(answer));
    const size_t own = tokenizer.encode(kAnswer).size();
    for (size_t i = own; i < all.size(); ++i) {
      if (tokenizer.is_special(all[i]) || all[i] == model_.rules.end) return all[i];
      if (!text::is_blank(tokenizer.bytes_of(all[i]))) break;
    }
  }
  return std::nullopt;
}

bool ChatTemplate::is_instruct() const {
  require(works(), "{}; with --raw the text is continued as it is", fault_);
  if (!turn_end_) return false;
  const std::vector<int>& others = model_.rules.other_ends;
  const auto eos = special_tokens_.find("eos_token");
  return *turn_end_ == model_.rules.end || std::count(others.begin(), others.end(), *turn_end_) > 0 ||
         (eos != special_tokens_.end() && model_.target_tokenizer->find(eos->second) == turn_end_);
}

Rendering ChatTemplate::render(Json messages, bool wants_answer, std::optional<bool> thinking) const {
  require<OptionError>(exists(), "the model has no chat template, so it can only continue a text");
  require(template_.has_value(), "{}", fault_);
  Json variables{{"add_generation_prompt", wants_answer}, {"tools", nullptr}, {"documents", nullptr}};
  for (const auto& [name, token] : special_tokens_) variables[name] = token;
  if (thinking) variables["enable_thinking"] = variables["thinking"] = *thinking;
  variables["messages"] = std::move(messages);
  try {
    return template_->render(variables);
  } catch (const text::jinja::Raised& error) {
    constexpr size_t kLongest = 400;
    const std::string_view why = error.what();
    std::string shown = text::repair_utf8(why.substr(0, kLongest));
    std::replace_if(
        shown.begin(), shown.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
    fail("the model's chat template refuses these messages: {}", shown);
  } catch (const Error& error) {
    fail("the model's chat template fails: {}", error.what());
  }
}

Prompt ChatTemplate::prompt(Json messages, std::optional<bool> thinking, std::string_view begun) const {
  Rendering rendering = render(std::move(messages), /*wants_answer=*/true, thinking);
  const auto is_in_reasoning = [&] {
    return reasoning_ != nullptr && ends_with_own(rendering, reasoning_->open);
  };
  // A template that has no switch opens the reasoning all the same.
  if (!thinking.value_or(true) && is_in_reasoning())
    append(fmt::format("{}\n\n", reasoning_->close), false, rendering);
  append(begun, true, rendering);
  Prompt prompt;
  prompt.tokens = model_.source_tokenizer->encode_with_special(rendering.text, rendering.quoted);
  require(!prompt.tokens.empty(), "the model's chat template makes nothing of these messages");
  prompt.end = turn_end_;
  prompt.is_chat = true;
  prompt.reasoning = reasoning_;
  prompt.is_in_reasoning = is_in_reasoning();
  return prompt;
}

Prompt ChatTemplate::prompt(const std::vector<ChatMessage>& messages, std::optional<bool> thinking) const {
  return prompt(list_of(messages), thinking, "");
}

// The answer is as the template writes it, unless that would change its prompt.
ChatTemplate::Exchange ChatTemplate::exchange(const std::vector<ChatMessage>& messages) const {
  const Rendering asked =
      render(list_of({messages.begin(), messages.end() - 1}), /*wants_answer=*/true, std::nullopt);
  Rendering whole = render(list_of(messages), /*wants_answer=*/false, std::nullopt);
  if (!starts_with(whole.text, text::trim_right(asked.text))) {
    whole = asked;
    if (reasoning_ != nullptr && ends_with_own(asked, reasoning_->open)) {
      append(messages.back().reasoning, true, whole);
      append(fmt::format("{}\n\n", reasoning_->close), false, whole);
    }
    append(messages.back().content, true, whole);
  }
  const text::Tokenizer& tokenizer = *model_.source_tokenizer;
  const text::Tokens prompt = tokenizer.encode_with_special(asked.text, asked.quoted);
  text::Tokens tokens = tokenizer.encode_with_special(whole.text, whole.quoted);
  const auto answer = std::mismatch(tokens.begin(), tokens.end(), prompt.begin(), prompt.end()).first;
  const auto prompt_length = static_cast<size_t>(answer - tokens.begin());
  require(prompt_length > 0, "the model's chat template makes nothing of these messages");
  tokens.erase(std::find(answer, tokens.end(), turn_end()), tokens.end());
  tokens.push_back(turn_end());
  return {std::move(tokens), prompt_length};
}

}  // namespace tolka::api
