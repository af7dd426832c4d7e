#include "api/chat/text_stream.h"

#include <algorithm>
#include <utility>

#include "api/search_options.h"
#include "core/ascii.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

// The length without a last character that more bytes may yet complete.
size_t settled_length(std::string_view bytes) {
  for (size_t back = 1; back <= std::min<size_t>(3, bytes.size()); ++back) {
    const auto byte = static_cast<unsigned char>(bytes[bytes.size() - back]);
    if (byte < 0x80) break;
    if (byte < 0xc0) continue;
    const size_t needed = byte < 0xe0 ? 2 : (byte < 0xf0 ? 3 : 4);
    return bytes.size() - (back < needed ? back : 0);
  }
  return bytes.size();
}

}  // namespace

TextStream::TextStream(const formats::StoredModel& model, const Prompt& prompt,
                       const GenerateOptions& options)
    : model_(model),
      options_(options),
      tags_(prompt.reasoning),
      starts_text_(prompt.is_chat),
      splitter_(prompt.reasoning, prompt.is_in_reasoning),
      stops_(options.stop) {
  for (const std::string& stop : options.stop)
    require<OptionError>(!stop.empty() && text::is_valid_utf8(stop), "a stop text is empty or not UTF-8");
}

template <typename Action>
bool TextStream::attempt(const Action& action) {
  try {
    if (wanted_) action();
  } catch (...) {
    error_ = std::current_exception();
    wanted_ = false;
  }
  return wanted_;
}

std::string_view TextStream::bytes_of(int token) const {
  const text::Tokenizer& tokenizer = *model_.target_tokenizer;
  if (tags_ != nullptr && tokenizer.is_special(token)) {
    const std::string piece = piece_of(tokenizer, token);
    if (piece == tags_->open || piece == tags_->close)
      return piece == tags_->open ? tags_->open : tags_->close;
  }
  const std::string_view bytes = tokenizer.bytes_of(token);
  // SentencePiece marks the start of a text as it does a space.
  const bool has_mark =
      starts_text_ && starts_with(bytes, " ") && !starts_with(tokenizer.decode({token}), " ");
  return bytes.substr(has_mark ? 1 : 0);
}

void TextStream::take_likeliest(const ops::Candidate* likeliest) {
  attempt([&] {
    likeliest_.clear();
    for (int i = 0; i < *options_.logprobs && likeliest[i].token != ops::kNone; ++i) {
      const auto [score, token] = likeliest[i];
      const std::string_view bytes = bytes_of(token);
      likeliest_.push_back(
          {token, bytes.empty() ? piece_of(*model_.target_tokenizer, token) : std::string(bytes), score});
    }
  });
}

bool TextStream::add(int token, float log_probability) {
  ++continuation_.token_count;
  return attempt([&] {
    const std::string_view bytes = bytes_of(token);
    starts_text_ = starts_text_ && model_.target_tokenizer->is_special(token);
    if (options_.logprobs) {
      continuation_.logprobs.push_back(
          {{token, std::string(bytes), log_probability}, std::exchange(likeliest_, {})});
      if (options_.on_logprobs) options_.on_logprobs(continuation_.logprobs.back());
    }
    pending_ += bytes;
    emit(settled_length(pending_));
  });
}

void TextStream::emit(size_t bytes) {
  const std::string piece = text::repair_utf8(std::string_view(pending_).substr(0, bytes));
  pending_.erase(0, bytes);
  give(splitter_.add(piece), /*is_last=*/false);
}

void TextStream::give(const ReasoningSplitter::Parts& parts, bool is_last) {
  continuation_.reasoning += parts.reasoning;
  if (!parts.reasoning.empty() && options_.on_reasoning) wanted_ = options_.on_reasoning(parts.reasoning);
  if (!wanted_) return;
  std::string piece = stops_.add(parts.answer);
  if (is_last) piece += stops_.rest();
  continuation_.text += piece;
  if (!piece.empty() && options_.on_text) wanted_ = options_.on_text(piece);
  wanted_ = wanted_ && !stops_.has_stopped();
}

void TextStream::finish(const decode::Result& result) {
  if (result.error) return promise_.set_exception(result.error);
  // A beam search's tokens come only now.
  for (auto i = static_cast<size_t>(continuation_.token_count); i < result.tokens.size(); ++i)
    add(result.tokens[i], result.token_scores[i]);
  attempt([&] { emit(pending_.size()); });
  attempt([&] { give(splitter_.rest(), /*is_last=*/true); });
  if (error_) return promise_.set_exception(error_);
  continuation_.log_probability = result.log_probability;
  continuation_.cached_tokens = result.cached_tokens;
  continuation_.reached_limit = result.reached_limit && !stops_.has_stopped();
  if (options_.token_scores) continuation_.tokens = described(model_, result.tokens, result.token_scores);
  promise_.set_value(std::move(continuation_));
}

}  // namespace tolka::api
