// How a language model is asked for a translation.
#pragma once

#include "api/directions.h"
#include "api/jobs.h"
#include "tolka/translator.h"

namespace tolka::api {

class ChatTemplate;

// Whether the model's name or template is that of a language model that was trained to translate.
bool is_known_translator(std::string_view name, const ChatTemplate& chat);

class TranslationPrompt {
 public:
  // `name` is the model's, as it was loaded. `wanted` is as TranslateOptions::prompt. Throws an OptionError
  // if the model has no prompt, or a language that the prompt needs is not given.
  TranslationPrompt(const formats::StoredModel& model, const ChatTemplate& chat, std::string_view name,
                    const Direction& direction, const std::string& wanted);

  // Each term is as the text spells it, with its translation.
  Prompt for_text(std::string_view text, const std::vector<Glossary::Term>& terms) const;

  bool starts_answer() const { return pattern_.find("{answer}") != std::string::npos; }

 private:
  const formats::StoredModel& model_;
  const ChatTemplate& chat_;
  std::string pattern_;  // Empty for TranslateGemma, whose template has the prompt.
  std::string source_;   // BCP 47 tags.
  std::string target_;
  bool is_chat_ = true;
};

}  // namespace tolka::api
