#include "text/stages/added_tokens.h"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "core/ascii.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

bool is_part_of_word(Character c) {
  const utf8proc_category_t category = utf8proc_category(c.code);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC;
}

}  // namespace

void AddedTokens::add(AddedToken token) {
  places_.insert(token.content, static_cast<int32_t>(tokens_.size()));
  are_all_special_ = are_all_special_ && token.is_special;
  has_special_ = has_special_ || token.is_special;
  tokens_.push_back(std::move(token));
}

void AddedTokens::split(std::string_view text, bool with_special,
                        const std::function<void(std::string_view)>& on_text,
                        const std::function<void(int32_t)>& on_token, std::string_view quoted) const {
  if (places_.empty() || (are_all_special_ && !with_special)) return on_text(text);
  size_t done = 0;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = std::max({begin + 1, end, done})) {
    const Trie::Match match = places_.longest_prefix(text.substr(begin));
    if (match.size == 0) continue;
    end = begin + match.size;
    const AddedToken& token = tokens_[match.value];
    if (token.is_special && !with_special) continue;
    // Normalization may have put a space's mark before the token, and a quoted space serves for that.
    const size_t lead = token.is_normalized && match.size > 3 && starts_with(token.content, "▁") ? 3 : 0;
    if (token.is_special && !quoted.empty() &&
        quoted.substr(begin + lead, match.size - lead).find_first_not_of('\0') != std::string_view::npos) {
      if (quoted[end - 1] == 0) end = begin;  // Another may start within it.
      continue;
    }
    if (token.is_whole_word &&
        (is_part_of_word(character_before(text, begin)) || is_part_of_word(character_at(text, end)))) {
      continue;
    }
    const std::string_view before = text.substr(done, begin - done);
    on_text(token.takes_left_space ? trim_right(before) : before);
    on_token(token.id);
    done = token.takes_right_space ? text.size() - trim_left(text.substr(end)).size() : end;
  }
  on_text(text.substr(done));
}

}  // namespace tolka::text
