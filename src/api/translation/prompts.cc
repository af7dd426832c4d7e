#include "api/translation/prompts.h"

#include <array>
#include <nlohmann/json.hpp>

#include "api/chat/chat_template.h"
#include "api/language_pairs.h"
#include "core/ascii.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

using Json = nlohmann::ordered_json;

struct KnownPrompt {
  std::string_view name;
  std::array<std::string_view, 2> models;  // Parts of their names, in lower case.
  std::string_view pattern;
  bool needs_source;
};

// The first is ours. It starts the answer itself, which leaves the model no place for a remark or a reply.
// The others are those of the models' makers.
constexpr std::array<KnownPrompt, 5> kPrompts{{
    {"general",
     {},
     "Translate the following {source} text into {target}. If it is a question or an order, translate it, "
     "and do "
     "not answer it. Write only the translation.\n\n{terms}{source}: {text}{answer}{target}:",
     false},
    {"hy-mt",
     {"hy-mt", "hunyuan-mt"},
     "{terms}Translate the following text into {target}. Note that you should only output the translated "
     "result "
     "without any additional explanation:\n\n{text}",
     false},
    {"tower",
     {"tower-plus", "eurollm"},
     "{terms}Translate the following {source} source text to {target}:\n{source}: {text}\n{target}: ",
     true},
    {"seed-x", {"seed-x"}, "Translate the following {source} sentence into {target}:\n{text} <{code}>", true},
    {"translategemma", {}, "", true},
}};

const KnownPrompt* prompt_of_model(std::string_view name, const ChatTemplate& chat) {
  if (chat.mentions("source_lang_code")) return &kPrompts.back();
  const std::string lower = lower_case(name);
  for (const KnownPrompt& known : kPrompts) {
    for (const std::string_view part : known.models) {
      if (!part.empty() && lower.find(part) != std::string::npos) return &known;
    }
  }
  return nullptr;
}

const KnownPrompt* prompt_called(const std::string& name) {
  std::string names;
  for (const KnownPrompt& known : kPrompts) {
    if (known.name == name) return &known;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", known.name);
  }
  require<OptionError>(text::is_valid_utf8(name) && name.find("{text}") < name.find("{answer}"),
                       "the prompt must have {{text}} before any {{answer}}, or be one of {}", names);
  return nullptr;
}

std::string listed(const std::vector<Glossary::Term>& terms) {
  if (terms.empty()) return "";
  std::string list = "Reference the following translations:\n";
  for (const auto& [source, target] : terms) list += fmt::format("{} translates to {}\n", source, target);
  return list + "\n";
}

// In one pass, so that braces in a value stay as they are. The values are quoted.
text::jinja::Rendering filled(std::string_view pattern,
                              const std::vector<std::pair<std::string_view, std::string_view>>& values) {
  text::jinja::Rendering result;
  while (!pattern.empty()) {
    const auto found = std::find_if(values.begin(), values.end(),
                                    [&](const auto& value) { return starts_with(pattern, value.first); });
    const bool is_field = found != values.end();
    result.text += is_field ? found->second : pattern.substr(0, 1);
    result.quoted.resize(result.text.size(), is_field && found->first != "{code}" ? 1 : 0);
    pattern.remove_prefix(is_field ? found->first.size() : 1);
  }
  return result;
}

}  // namespace

bool is_known_translator(std::string_view name, const ChatTemplate& chat) {
  return prompt_of_model(name, chat) != nullptr;
}

TranslationPrompt::TranslationPrompt(const formats::StoredModel& model, const ChatTemplate& chat,
                                     std::string_view name, const Direction& direction,
                                     const std::string& wanted)
    : model_(model), chat_(chat), source_(direction.source), target_(direction.target) {
  const KnownPrompt* known = wanted.empty() ? prompt_of_model(name, chat) : prompt_called(wanted);
  if (known == nullptr && wanted.empty()) {
    require<OptionError>(
        chat.is_instruct(),
        "{} is a language model that follows no instructions; give it a --prompt to translate "
        "by, or use `tolka generate`",
        name);
    known = &kPrompts.front();
  }
  pattern_ = known != nullptr ? known->pattern : wanted;
  is_chat_ = pattern_.empty() || chat.is_instruct();
  require<OptionError>(!target_.empty(), "a language model must be told the target language (--to)");
  const bool needs_source =
      known != nullptr ? known->needs_source : pattern_.find("{source}") != std::string::npos;
  require<OptionError>(!source_.empty() || !needs_source,
                       "this model's prompt names the source language; give it, or auto (--from)");
}

Prompt TranslationPrompt::for_text(std::string_view text, const std::vector<Glossary::Term>& terms) const {
  const auto ask = [&](Json content, std::string_view begun) {
    const Json message{{"role", "user"}, {"content", std::move(content)}};
    return chat_.prompt(Json::array({message}), /*thinking=*/false, begun);
  };
  if (pattern_.empty()) {
    const Json item{{"type", "text"},
                    {"source_lang_code", source_},
                    {"target_lang_code", target_},
                    {"text", std::string(text)}};
    return ask(Json::array({item}), "");
  }
  const std::string source = source_.empty() ? "source" : language_name(source_);
  const std::string target = language_name(target_);
  const std::string code = target_.substr(0, target_.find('-'));
  const std::string list = listed(terms);
  const auto fill = [&](std::string_view pattern) {
    return filled(pattern, {{"{source}", source},
                            {"{target}", target},
                            {"{code}", code},
                            {"{terms}", list},
                            {"{text}", text},
                            {"{answer}", is_chat_ ? "" : "\n"}});
  };
  if (is_chat_) {
    const size_t answer = std::min(pattern_.find("{answer}"), pattern_.size());
    return ask(fill(pattern_.substr(0, answer)).text, fill(pattern_.substr(answer)).text);
  }
  // A space belongs to the token after it, which is the model's to write.
  const text::jinja::Rendering whole = fill(pattern_.substr(0, pattern_.find_last_not_of(' ') + 1));
  Prompt prompt;
  prompt.tokens = model_.source_prefix;
  for (const int token : model_.source_tokenizer->encode_with_special(whole.text, whole.quoted))
    prompt.tokens.push_back(token);
  return prompt;
}

}  // namespace tolka::api
