#include "cli/pair_formats.h"

#include "api/chat/chat_template.h"
#include "api/search_options.h"
#include "api/translation/prompts.h"
#include "text/unicode.h"

namespace tolka::cli {

corpus::PairFormat framed_format(const formats::StoredModel& model, const api::Direction& direction) {
  const int start = direction.prompt.empty() ? model.rules.start : direction.prompt.front();
  corpus::PairFormat format{model.source_prefix, model.rules.end, start, model.rules.end};
  format.source_prefix.insert(format.source_prefix.end(), direction.prefix.begin(), direction.prefix.end());
  format.has_source_end = model.source_has_end;
  format.source_suffix = direction.suffix;
  format.target_prefix = direction.search.controls.prefix;
  return format;
}

// A known translator's prompt goes by the model's name, and the tuned one's name is its folder.
corpus::PairFormat prompted_format(const formats::StoredModel& model, const api::Direction& direction,
                                   const train::Options& options) {
  const auto chat = std::make_shared<const api::ChatTemplate>(model);
  require<OptionError>(!options.prompt.empty() || chat->is_instruct() ||
                           api::is_known_translator(options.folder.string(), *chat),
                       "{} is a language model that follows no instructions; give it a --prompt to translate "
                       "by, or --text or --tokens",
                       options.from_model);
  const api::TranslationPrompt prompt(model, *chat, options.folder.string(), direction, options.prompt);
  corpus::PairFormat format;
  format.prompted = [&model, chat, prompt](const corpus::TextPair& pair) {
    const text::Tokenizer& tokenizer = *model.target_tokenizer;
    const api::Prompt asked = prompt.for_text(pair.source, {});
    const std::string target(text::trim(pair.target));
    // After a label, a word starts with a space.
    const text::Tokens answer = text::is_blank(tokenizer.bytes_of(asked.tokens.back()))
                                    ? tokenizer.encode(target)
                                    : api::phrase_tokens(tokenizer, target);
    corpus::Example example{{}, asked.tokens, std::vector<float>(asked.tokens.size() - 1, 0)};
    example.target.insert(example.target.end(), answer.begin(), answer.end());
    example.target.push_back(asked.end.value_or(model.rules.end));
    example.weights.resize(example.target.size() - 1, 1);
    return example;
  };
  return format;
}

}  // namespace tolka::cli
