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

Tokens StagedTokenizer::encode(std::string_view text, bool with_special) const {
  Tokens tokens;
  tokens.reserve(text.size() / 4 + 2);
  SubwordModel::Workspace workspace;
  const OnWord on_word = [&](std::string_view word) { stages_.subwords->encode(word, tokens, workspace); };
  const LaterStages split(stages_.splitters, on_word);
  const auto on_token = [&](int32_t id) { tokens.push_back(id); };
  const auto on_normalized = [&](std::string_view part) { split({part, tokens.empty()}); };
  const auto on_raw = [&](std::string_view part) {
    std::string normalized;
    if (!stages_.normalizers.empty()) part = normalized = normalize(stages_.normalizers, part);
    normalized_tokens_.split(part, with_special, on_normalized, on_token);
  };
  raw_tokens_.split(text, with_special, on_raw, on_token);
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
