#include "text/stages/staged_tokenizer.h"

#include <algorithm>
#include <utility>

#include "text/unicode.h"

namespace tolka::text {

StagedTokenizer::StagedTokenizer(Stages stages) : stages_(std::move(stages)) {
  for (AddedToken& token : std::exchange(stages_.added, {})) {
    if (token.is_normalized) token.content = normalize(stages_.normalizers, token.content);
    if (token.content != pieces()[token.id]) normalized_pieces_[token.id] = token.content;
    (token.is_normalized ? normalized_tokens_ : raw_tokens_).add(std::move(token));
  }
  starts_.reserve(pieces().size() + 1);
  starts_.push_back(0);
  for (int32_t id = 0; static_cast<size_t>(id) < pieces().size(); ++id) {
    if (is_shown(id)) bytes_ += spell(id, false);
    starts_.push_back(bytes_.size());
  }
}

// Each run's new size is measured between two digits, where no normalizer adds or strips anything. What is
// left of `size` was put in front.
std::string StagedTokenizer::quoted_after_normalizing(std::string_view text, std::string_view quoted,
                                                      size_t size) const {
  const size_t frame = normalize(stages_.normalizers, "00").size();
  std::string marks;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    end = std::min(quoted.find_first_not_of(quoted[begin], begin), text.size());
    const size_t framed =
        normalize(stages_.normalizers, "0" + std::string(text.substr(begin, end - begin)) + "0").size();
    marks.append(framed - std::min(framed, frame), quoted[begin]);
  }
  // If the text shrank at its ends, places are uncertain, and it is all taken as quoted.
  if (marks.size() > size) return std::string(size, 1);
  return std::string(size - marks.size(), 0) + marks;
}

Tokens StagedTokenizer::encode(std::string_view text, bool with_special, std::string_view quoted) const {
  Tokens tokens;
  tokens.reserve(text.size() / 4 + 2);
  SubwordModel::Workspace workspace;
  const OnWord on_word = [&](std::string_view word) { stages_.subwords->encode(word, tokens, workspace); };
  const LaterStages split(stages_.splitters, on_word);
  const auto on_token = [&](int32_t id) { tokens.push_back(id); };
  const auto on_normalized = [&](std::string_view part) { split({part, tokens.empty()}); };
  const auto on_raw = [&](std::string_view part) {
    std::string normalized;
    std::string marks;
    if (!quoted.empty() && !part.empty() && normalized_tokens_.has_special())
      marks = quoted.substr(part.data() - text.data(), part.size());
    if (marks.find_first_not_of('\0') == std::string::npos) marks.clear();
    if (!stages_.normalizers.empty()) {
      normalized = normalize(stages_.normalizers, part);
      if (!marks.empty()) marks = quoted_after_normalizing(part, marks, normalized.size());
      part = normalized;
    }
    normalized_tokens_.split(part, with_special, on_normalized, on_token, marks);
  };
  raw_tokens_.split(text, with_special, on_raw, on_token, quoted);
  return tokens;
}

std::string StagedTokenizer::decode(const Tokens& tokens) const {
  auto token = std::find_if(tokens.begin(), tokens.end(), [&](int32_t id) { return is_shown(id); });
  if (token == tokens.end()) return "";
  std::string text = spell(*token, true);
  while (++token != tokens.end()) text += bytes_of(*token);
  text.erase(0, std::min(stages_.spaces_to_strip, text.find_first_not_of(' ')));
  if (stages_.clean_up_spaces) close_gaps(text);
  return repair_utf8(text);
}

std::string_view StagedTokenizer::bytes_of(int32_t id) const {
  if (id < 0 || static_cast<size_t>(id) >= pieces().size()) return {};
  return std::string_view(bytes_).substr(starts_[id], starts_[id + 1] - starts_[id]);
}

bool StagedTokenizer::is_shown(int32_t id) const {
  if (id < 0 || static_cast<size_t>(id) >= pieces().size()) return false;
  const Vocabulary::Role role = stages_.vocabulary.roles[id];
  return role == Vocabulary::Role::kPiece || role == Vocabulary::Role::kAdded;
}

std::string StagedTokenizer::spell(int32_t id, bool is_first) const {
  const auto normalized = normalized_pieces_.find(id);
  std::string text = normalized == normalized_pieces_.end() ? pieces()[id] : normalized->second;
  for (const TokenDecoder& token_decoder : stages_.token_decoders) token_decoder(text, is_first);
  return text;
}

}  // namespace tolka::text
