#include "text/stages/normalizers.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "core/error.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

// `rewrite` appends what a character becomes.
template <typename Rewrite>
Normalizer by_character(Rewrite rewrite) {
  return [rewrite](std::string_view text, size_t /*limit*/) {
    std::string result;
    result.reserve(text.size());
    for (size_t at = 0; at < text.size();) {
      const Character c = character_at(text, at);
      rewrite(c.code, result);
      at += c.size;
    }
    return result;
  };
}

bool is_ascii(char byte) {
  return static_cast<unsigned char>(byte) < 0x80;
}

bool is_ideograph(char32_t code) {
  // Extension E starts at 2B820, but Hugging Face's list has this.
  constexpr std::array<std::array<char32_t, 2>, 7> kRanges{{{0x3400, 0x4DBF},
                                                            {0x4E00, 0x9FFF},
                                                            {0xF900, 0xFAFF},
                                                            {0x20000, 0x2A6DF},
                                                            {0x2A700, 0x2B81F},
                                                            {0x2B920, 0x2CEAF},
                                                            {0x2F800, 0x2FA1F}}};
  return code >= kRanges[0][0] && std::any_of(kRanges.begin(), kRanges.end(), [&](const auto& range) {
           return code >= range[0] && code <= range[1];
         });
}

// The library's own ordering of marks takes quadratic time.
std::vector<utf8proc_int32_t> decompose(std::string_view text, utf8proc_option_t options) {
  std::vector<utf8proc_int32_t> codes;
  codes.reserve(text.size());
  for (size_t at = 0; at < text.size();) {
    const Character c = character_at(text, at);
    std::array<utf8proc_int32_t, 32> parts;  // U+FDFA has the most: 18.
    const utf8proc_ssize_t count =
        utf8proc_decompose_char(c.code, parts.data(), parts.size(), options, nullptr);
    codes.insert(codes.end(), parts.begin(),
                 parts.begin() + std::clamp<utf8proc_ssize_t>(count, 0, parts.size()));
    at += c.size;
  }
  const auto rank = [](utf8proc_int32_t code) { return utf8proc_get_property(code)->combining_class; };
  for (auto first = codes.begin(); first != codes.end();) {
    const auto last = std::find_if(first + 1, codes.end(), [&](auto code) { return rank(code) == 0; });
    if (last - first > 1) std::stable_sort(first, last, [&](auto a, auto b) { return rank(a) < rank(b); });
    first = last;
  }
  return codes;
}

// A double-array trie, and the table of replacements that its values point into.
class CharacterMap {
 public:
  explicit CharacterMap(std::string_view rules) {
    uint32_t trie_bytes = 0;
    if (rules.size() >= 4) std::memcpy(&trie_bytes, rules.data(), 4);
    require(trie_bytes >= 4 && trie_bytes <= rules.size() - 4 && is_valid_utf8(rules.substr(4 + trie_bytes)),
            "\"precompiled_charsmap\" is damaged; download the file again");
    units_.resize(trie_bytes / 4);
    std::memcpy(units_.data(), rules.data() + 4, 4 * units_.size());
    replacements_ = rules.substr(4 + trie_bytes);
  }

  std::string operator()(std::string_view text, size_t limit) const {
    constexpr size_t kMaxGraphemeBytes = 5;
    std::string result;
    result.reserve(text.size());
    while (!text.empty() && result.size() <= limit) {
      const std::string_view grapheme = first_grapheme(text);
      text.remove_prefix(grapheme.size());
      if (const char* whole = grapheme.size() <= kMaxGraphemeBytes ? find(grapheme) : nullptr) {
        result += whole;
        continue;
      }
      for (size_t at = 0; at < grapheme.size() && result.size() <= limit;) {
        const std::string_view character = grapheme.substr(at, character_at(grapheme, at).size);
        const char* replacement = character.size() < grapheme.size() ? find(character) : nullptr;
        result += replacement != nullptr ? replacement : character;
        at += character.size();
      }
    }
    return result;
  }

 private:
  static std::string_view first_grapheme(std::string_view text) {
    if (text.size() > 1 && is_ascii(text[0]) && is_ascii(text[1]) && text[0] != '\r')
      return text.substr(0, 1);
    utf8proc_int32_t state = 0;
    // utf8proc 2.5 leaves the first character out of its state, so a line break goes before it.
    utf8proc_grapheme_break_stateful('\n', character_at(text, 0).code, &state);
    for (size_t end = 0;;) {
      const Character c = character_at(text, end);
      end += c.size;
      if (end == text.size() ||
          utf8proc_grapheme_break_stateful(c.code, character_at(text, end).code, &state)) {
        return text.substr(0, end);
      }
    }
  }

  // The replacement for the shortest key that `text` starts with, or null.
  const char* find(std::string_view text) const {
    constexpr uint32_t kIsValue = 1U << 31;
    constexpr uint32_t kHasValue = 1U << 8;
    constexpr uint32_t kIsFar = 1U << 9;
    const auto unit_at = [&](size_t index) { return index < units_.size() ? units_[index] : kIsValue; };
    const auto offset = [&](uint32_t unit) { return unit >> 10 << ((unit & kIsFar) != 0 ? 8 : 0); };
    size_t index = offset(units_[0]);
    for (const unsigned char byte : text) {
      index ^= byte;
      const uint32_t unit = unit_at(index);
      if (byte == 0 || (unit & (kIsValue | 0xFF)) != byte) break;
      index ^= offset(unit);
      if ((unit & kHasValue) == 0) continue;
      return replacements_.c_str() + character_start(replacements_, unit_at(index) & ~kIsValue);
    }
    return nullptr;
  }

  std::vector<uint32_t> units_;
  std::string replacements_;  // Each ends with a zero.
};

}  // namespace

std::string normalize(const std::vector<Normalizer>& normalizers, std::string_view text) {
  const size_t limit = 32 * text.size() + 256;  // NFKD alone can make 11 bytes of one.
  std::string result = repair_utf8(text);
  for (const Normalizer& normalizer : normalizers) {
    result = normalizer(result, limit);
    require(result.size() <= limit,
            "the tokenizer's normalizer makes more than {} bytes of a text of {}; tokenizer.json is damaged",
            limit, text.size());
  }
  return result;
}

Normalizer unicode_normalizer(UnicodeForm form) {
  const bool composes = form == UnicodeForm::kNfc || form == UnicodeForm::kNfkc;
  const bool folds = form == UnicodeForm::kNfkc || form == UnicodeForm::kNfkd;
  const auto options = static_cast<utf8proc_option_t>(
      UTF8PROC_STABLE | (composes ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) | (folds ? UTF8PROC_COMPAT : 0));
  return [options](std::string_view text, size_t /*limit*/) {
    if (std::all_of(text.begin(), text.end(), is_ascii)) return std::string(text);
    std::vector<utf8proc_int32_t> codes = decompose(text, options);
    codes.resize(utf8proc_normalize_utf32(codes.data(), codes.size(), options));
    std::string result;
    result.reserve(text.size());
    for (const utf8proc_int32_t code : codes) append_utf8(code, result);
    return result;
  };
}

Normalizer lower_case() {
  return by_character([](char32_t code, std::string& result) {
    append_utf8(utf8proc_tolower(code), result);
    if (code == U'İ') result += "\u0307";  // The one letter whose lower case is two characters.
  });
}

Normalizer without_marks() {
  return by_character([](char32_t code, std::string& result) {
    const utf8proc_category_t category = utf8proc_category(code);
    if (category < UTF8PROC_CATEGORY_MN || category > UTF8PROC_CATEGORY_ME) append_utf8(code, result);
  });
}

Normalizer without_nonspacing_marks() {
  return by_character([](char32_t code, std::string& result) {
    if (utf8proc_category(code) != UTF8PROC_CATEGORY_MN) append_utf8(code, result);
  });
}

Normalizer without_controls() {
  return by_character([](char32_t code, std::string& result) {
    const bool is_control = utf8proc_category(code) >= UTF8PROC_CATEGORY_CC && !is_one_of(code, U"\t\n\r");
    if (!is_control && code != U'\uFFFD') append_utf8(is_space(code) ? ' ' : code, result);
  });
}

Normalizer spaces_around_ideographs() {
  return by_character([](char32_t code, std::string& result) {
    const bool is_set_apart = is_ideograph(code);
    if (is_set_apart) result += ' ';
    append_utf8(code, result);
    if (is_set_apart) result += ' ';
  });
}

Normalizer stripped(bool left, bool right) {
  return [left, right](std::string_view text, size_t /*limit*/) {
    if (left) text = trim_left(text);
    return std::string(right ? trim_right(text) : text);
  };
}

Normalizer prepended(std::string prefix) {
  return [prefix = std::move(prefix)](std::string_view text, size_t /*limit*/) {
    return text.empty() ? std::string() : std::string(prefix).append(text);
  };
}

Normalizer replaced(Pattern pattern, std::string replacement) {
  return [pattern = std::move(pattern), replacement = std::move(replacement)](std::string_view text,
                                                                              size_t limit) {
    std::string result;
    if (text.empty()) return result;
    size_t copied = 0;
    pattern(text, [&](size_t begin, size_t end) {
      if (result.size() <= limit) result.append(text.substr(copied, begin - copied)).append(replacement);
      copied = end;
    });
    result.append(text.substr(copied));
    return result;
  };
}

Normalizer character_map(std::string_view rules) {
  return CharacterMap(rules);
}

}  // namespace tolka::text
