#include "api/translation_job.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "text/segments.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

// Translators learn from single sentences, and drop words from an endless one long before their positions run
// out. So a sentence that has to be cut is cut to about the longest that they have seen often.
constexpr Index kFragmentTokens = 64;

// Chinese and Japanese put no space between sentences.
bool ends_without_space(const std::string& text) {
  const char32_t last = text::character_before(text, text.size()).code;
  return (last >= 0x3000 && last <= 0x30ff) || (last >= 0x4e00 && last <= 0x9fff) ||
         (last >= 0xff00 && last <= 0xff65);
}

}  // namespace

text::Tokens framed(const text::Tokens& prefix, const text::Tokens& tokens, int end_token) {
  text::Tokens all;
  all.reserve(prefix.size() + tokens.size() + 1);
  all.insert(all.end(), prefix.begin(), prefix.end());
  all.insert(all.end(), tokens.begin(), tokens.end());
  all.push_back(end_token);
  return all;
}

std::future<Translation> TranslationJob::start(std::string_view text, bool split_sentences) {
  require(room() >= 2, "the task's prefix has {} tokens, but the model takes only {} in all",
          direction_.prefix.size(), model_.config.max_positions);
  std::future<Translation> future = promise_.get_future();
  if (text::is_blank(text)) {
    submit({});
    return future;
  }
  // No token is that long, so a longer text need not be tokenized whole to know that it does not fit.
  constexpr Index kMaxTokenBytes = 64;
  if (!split_sentences && static_cast<Index>(text.size()) <= room() * kMaxTokenBytes) {
    text::Tokens tokens = model_.source_tokenizer->encode(text);
    if (static_cast<Index>(tokens.size()) <= room()) {
      if (static_cast<Index>(tokens.size()) > room() / 2) unsplit_text_ = text;
      submit(tokens.empty() ? Parts() : Parts{std::move(tokens)});
      return future;
    }
  }
  submit(split(text));
  return future;
}

TranslationJob::Parts TranslationJob::split(std::string_view text) const {
  const text::Tokenizer& tokenizer = *model_.source_tokenizer;
  const auto count = [&](std::string_view piece) {
    return static_cast<Index>(tokenizer.encode(piece).size());
  };
  const Index longest = room() / 2;  // The translation may well be longer, and has to fit too.
  Parts parts;
  for (const std::string_view sentence : text::split_sentences(text)) {
    if (sentence.size() <= text::kMaxPieceBytes) {
      parts.push_back(tokenizer.encode(sentence));
      if (static_cast<Index>(parts.back().size()) <= longest) continue;
      parts.pop_back();
    }
    for (const std::string_view piece :
         text::split_to_fit(sentence, std::min(longest, kFragmentTokens), count)) {
      parts.push_back(tokenizer.encode(piece));
    }
  }
  parts.erase(
      std::remove_if(parts.begin(), parts.end(), [](const text::Tokens& part) { return part.empty(); }),
      parts.end());
  return parts;
}

void TranslationJob::submit(const Parts& parts) {
  results_.assign(parts.size(), {});
  missing_ = parts.size();
  if (parts.empty()) promise_.set_value({});
  for (size_t i = 0; i < parts.size(); ++i) {
    scheduler_.submit(
        {framed(direction_.prefix, parts[i], model_.rules.end),
         {},
         direction_.search,
         [job = shared_from_this(), i](decode::Result result) { job->receive(i, std::move(result)); }});
  }
}

void TranslationJob::receive(size_t part, decode::Result result) {
  results_[part] = std::move(result);
  if (--missing_ > 0) return;
  try {
    if (!start_over_in_parts()) promise_.set_value(join());
  } catch (...) {
    promise_.set_exception(std::current_exception());
  }
}

// A long text that fitted may have a translation that does not. That is a reason to split it, unless it was a
// lower limit of the caller's that ended it.
bool TranslationJob::start_over_in_parts() {
  const bool out_of_positions = direction_.search.max_length + 2 >= model_.config.max_positions;
  if (unsplit_text_.empty() || !results_.front().reached_limit || !out_of_positions) return false;
  submit(split(std::exchange(unsplit_text_, {})));
  return true;
}

Translation TranslationJob::join() const {
  Translation translation;
  for (const decode::Result& result : results_) {
    if (result.error) std::rethrow_exception(result.error);
    const std::string text = model_.target_tokenizer->decode(result.tokens);
    if (!translation.text.empty() && !text.empty() && !ends_without_space(translation.text))
      translation.text += ' ';
    translation.text += text;
    translation.token_count += static_cast<Index>(result.tokens.size());
    translation.log_probability += result.log_probability;
    translation.reached_limit = translation.reached_limit || result.reached_limit;
  }
  return translation;
}

}  // namespace tolka::api
