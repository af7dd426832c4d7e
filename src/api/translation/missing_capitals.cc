#include "api/translation/missing_capitals.h"

#include <map>

#include "api/translation/characters.h"

namespace tolka::api {

void MissingCapitals::collect() const {
  std::map<char32_t, std::vector<std::string_view>> continuations;
  for (int32_t id = 0; static_cast<size_t>(id) < tokenizer_.pieces().size(); ++id) {
    const std::string_view piece = tokenizer_.bytes_of(id);
    for (size_t at = is_ascii(piece) ? piece.size() : 0; at < piece.size();) {
      const auto [code, size] = text::character_at(piece, at);
      at += size;
      if (code >= 0x80 && code != U'ß' && is_small_letter(code))
        continuations[code].push_back(piece.substr(at));
    }
  }
  for (auto& [code, list] : continuations) {
    std::string capital;
    text::append_utf8(text::upper_case(code), capital);
    const text::Tokens tokens = tokenizer_.encode(capital);
    if (tokens.empty() || !tokenizer_.is_special(tokens.back())) continue;
    std::sort(list.begin(), list.end());
    letters_.push_back({text::upper_case(code), std::move(list)});
  }
}

char32_t MissingCapitals::before(std::string_view rest) const {
  constexpr size_t kLeastEvidence = 4;  // In bytes. Three agree by chance.
  std::call_once(is_collected_, [this] { collect(); });
  const auto shared_size = [&](std::string_view other) {
    return static_cast<size_t>(std::mismatch(rest.begin(), rest.end(), other.begin(), other.end()).first -
                               rest.begin());
  };
  char32_t best = 0;
  size_t most = kLeastEvidence - 1;
  for (const auto& [capital, list] : letters_) {
    const auto next = std::lower_bound(list.begin(), list.end(), rest);
    const size_t size = std::max(next == list.end() ? 0 : shared_size(*next),
                                 next == list.begin() ? 0 : shared_size(next[-1]));
    if (size >= most) best = size > most ? capital : 0;
    most = std::max(most, size);
  }
  return best;
}

}  // namespace tolka::api
