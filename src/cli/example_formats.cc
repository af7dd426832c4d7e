#include "cli/example_formats.h"

#include "api/chat/chat_template.h"
#include "api/search_options.h"
#include "api/speech/speech_prompts.h"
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

corpus::ChatFormat chat_format(const formats::StoredModel& model, const train::Options& options) {
  const auto chat = std::make_shared<const api::ChatTemplate>(model);
  require<OptionError>(chat->exists(), "{} has no chat template; put a chat_template.jinja into its folder",
                       options.from_model);
  const auto exchange = [chat](const std::vector<corpus::Message>& given) {
    std::vector<ChatMessage> messages;
    messages.reserve(given.size());
    for (const corpus::Message& message : given)
      messages.push_back({message.role, message.content, message.reasoning});
    api::ChatTemplate::Exchange made = chat->exchange(messages);
    return corpus::Exchange{std::move(made.tokens), made.prompt_length};
  };
  return {exchange, chat->turn_end()};
}

// A short sound is transcribed without timestamps, and a long one with them, so the model learns both.
corpus::SpeechFormat speech_format(const formats::StoredModel& model, const train::Options& options) {
  TranscribeOptions asked;
  asked.from = options.from;
  asked.to = options.to;
  const api::SpeechPrompts prompts(model, asked);
  require<OptionError>(prompts.given_language() || !prompts.is_multilingual(),
                       "{} knows several languages; name the one that is spoken with --from",
                       options.from_model);
  const auto targets = [&model, prompts](const std::string& text, Index frames) {
    text::Tokens words = model.target_tokenizer->encode(" " + std::string(text::trim(text)));
    // Chinese, for one, has no token with the space, and a search never starts with a space alone.
    if (model.target_tokenizer->bytes_of(words.front()) == " ") words.erase(words.begin());
    const int first = prompts.first_timestamp();
    const int last =
        std::min(first + static_cast<int>(ceil_div(frames, 2)), model.config.decoder.vocabulary - 1);
    std::vector<std::vector<int>> both;
    for (const bool is_timed : {false, true}) {
      if (is_timed && last <= first) continue;
      std::vector<int>& target = both.emplace_back(prompts.task(prompts.given_language(), is_timed));
      if (is_timed) target.push_back(first);
      target.insert(target.end(), words.begin(), words.end());
      if (is_timed) target.push_back(last);
      target.push_back(model.rules.end);
    }
    return both;
  };
  return {model.config.mel_bins, Index{2} * model.config.sound_positions, 0, targets,
          static_cast<Index>(prompts.task(prompts.given_language(), false).size())};
}

}  // namespace tolka::cli
