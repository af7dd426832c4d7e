#include "metrics/words.h"

#include <sentencepiece_processor.h>
#include <utf8proc.h>

#include <algorithm>

#include "core/error.h"
#include "text/sentencepiece_file.h"
#include "text/unicode.h"

namespace tolka::metrics {
namespace {

using text::Character;
using text::character_at;
using Ranges = std::initializer_list<std::pair<char32_t, char32_t>>;

// sacreBLEU means the supplementary ideographs by the first range, but has mistyped it, and so takes in
// dashes, quotation marks and arrows.
constexpr Ranges kZhRanges{{0x2001, 0x2a6d}, {0x2e80, 0x2fdf}, {0x2ff0, 0x303f}, {0x3100, 0x312f},
                           {0x31a0, 0x31ef}, {0x3200, 0x4db5}, {0x4e00, 0x9fbb}, {0xf900, 0xfa2d},
                           {0xfa30, 0xfa6a}, {0xfa70, 0xfad9}, {0xfe10, 0xfe1f}, {0xfe30, 0xfe4f},
                           {0xff00, 0xffef}};
constexpr Ranges kAsianTerRanges{{0x2e80, 0x2eff}, {0x3008, 0x3011}, {0x3014, 0x301f},
                                 {0x31c0, 0x31ef}, {0x3200, 0x4dbf}, {0x4e00, 0x9fff},
                                 {0xf900, 0xfaff}, {0xfe30, 0xfe4f}, {0xff61, 0xff65}};

bool is_within(char32_t code, Ranges ranges) {
  return std::any_of(ranges.begin(), ranges.end(),
                     [&](const auto& range) { return code >= range.first && code <= range.second; });
}

bool is_python_space(char32_t code) {
  return code < 0x80 ? (code >= 0x1C && code <= ' ') || (code >= '\t' && code <= '\r') : text::is_space(code);
}

bool is_in(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return category >= first && category <= last;
}

std::string_view without_last_spaces(std::string_view line) {
  for (Character c; c = text::character_before(line, line.size()), is_python_space(c.code);)
    line.remove_suffix(c.size);
  return line;
}

template <typename Fits>
std::string each_apart(std::string_view text, const Fits& fits) {
  std::string result;
  for (Character c; c = character_at(text, 0), c.size > 0; text.remove_prefix(c.size)) {
    const size_t gap = fits(c.code) ? 1 : 0;
    result.append(gap, ' ').append(text.substr(0, c.size)).append(gap, ' ');
  }
  return result;
}

enum class Mark { kFirst, kSecond };

// Puts spaces around one of each two neighbours that `fits` accepts. Pairs never overlap, which shows in runs
// of points: "a..1" leaves ".1" whole.
template <typename Fits>
std::string one_apart(std::string_view text, Mark mark, const Fits& fits) {
  std::string result;
  result.reserve(text.size());
  for (Character a = character_at(text, 0); a.size > 0;) {
    const Character b = character_at(text, a.size);
    if (b.size == 0 || !fits(a.code, b.code)) {
      result.append(text.substr(0, a.size));
      text.remove_prefix(a.size);
      a = b;
      continue;
    }
    result.append(mark == Mark::kFirst ? " " : "").append(text.substr(0, a.size)).append(" ");
    result.append(text.substr(a.size, b.size)).append(mark == Mark::kSecond ? " " : "");
    text.remove_prefix(a.size + b.size);
    a = character_at(text, 0);
  }
  return result;
}

std::string signs_apart(std::string_view text) {
  return each_apart(text,
                    [](char32_t code) { return text::is_one_of(code, U"!\"#$%&()*+/:;<=>?@[\\]^_`{|}~"); });
}

// Unless they are part of a number.
std::string points_apart(std::string text) {
  const auto is_digit = [](char32_t code) { return code >= '0' && code <= '9'; };
  const auto is_point = [](char32_t code) { return code == '.' || code == ','; };
  text = one_apart(text, Mark::kSecond, [&](char32_t a, char32_t b) { return !is_digit(a) && is_point(b); });
  text = one_apart(text, Mark::kFirst, [&](char32_t a, char32_t b) { return is_point(a) && !is_digit(b); });
  return one_apart(text, Mark::kSecond, [&](char32_t a, char32_t b) { return is_digit(a) && b == '-'; });
}

std::string unescaped(std::string text) {
  for (const auto& [from, to] : {std::pair("&quot;", "\""), {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}})
    text::replace_all(text, from, to);
  return " " + text + " ";
}

// By the rules of NIST's mteval-v13a.
std::string spaced_13a(std::string_view line) {
  std::string text(without_last_spaces(line));
  text::replace_all(text, "<skipped>", "");
  text::replace_all(text, "-\n", "");
  return points_apart(signs_apart(unescaped(std::move(text))));
}

// By those of mteval-v14, which knows Unicode's punctuation and symbols.
std::string spaced_intl(std::string_view line) {
  const auto is_number = [](char32_t code) {
    return is_in(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
  };
  const auto is_mark = [](char32_t code) { return is_in(code, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO); };
  std::string text = one_apart(without_last_spaces(line), Mark::kSecond,
                               [&](char32_t a, char32_t b) { return is_mark(b) && !is_number(a); });
  text = one_apart(text, Mark::kFirst, [&](char32_t a, char32_t b) { return is_mark(a) && !is_number(b); });
  return each_apart(text,
                    [](char32_t code) { return is_in(code, UTF8PROC_CATEGORY_SM, UTF8PROC_CATEGORY_SO); });
}

std::string spaced_zh(std::string_view line) {
  line = without_last_spaces(line);
  for (Character c; c = character_at(line, 0), is_python_space(c.code);) line.remove_prefix(c.size);
  return points_apart(
      signs_apart(each_apart(line, [](char32_t code) { return is_within(code, kZhRanges); })));
}

Tokenization by_sentencepiece(const Path& file) {
  const auto model = text::load_sentencepiece(read_file(file, Index{1} << 30), file);
  return {"spm-" + file.stem().string(), [model](std::string_view line) {
            std::vector<std::string> pieces;
            const auto status = model->Encode(std::string(without_last_spaces(line)), &pieces);
            require(status.ok(), "SentencePiece cannot cut a line: {}", status.ToString());
            std::string text;
            for (const std::string& piece : pieces) text.append(piece).push_back(' ');
            return text;
          }};
}

// A sigma that ends a word has a form of its own.
std::string in_lower_case(std::string_view line) {
  const auto is_cased = [](char32_t code) { return is_in(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LT); };
  const auto is_ignored = [](char32_t code) {
    return text::is_mark(code) || text::is_one_of(code, U"'.:^`·‘’") ||
           is_in(code, UTF8PROC_CATEGORY_LM, UTF8PROC_CATEGORY_LM);
  };
  std::string lower;
  bool follows_cased = false;
  for (Character c; c = character_at(line, 0), c.size > 0;) {
    line.remove_prefix(c.size);
    size_t next = 0;
    while (c.code == U'Σ' && is_ignored(character_at(line, next).code)) next += character_at(line, next).size;
    if (c.code == U'Σ' && follows_cased && !is_cased(character_at(line, next).code)) {
      lower += "ς";
    } else if (c.code == U'İ') {
      lower += "i\u0307";
    } else {
      text::append_utf8(utf8proc_tolower(static_cast<utf8proc_int32_t>(c.code)), lower);
    }
    if (!is_ignored(c.code)) follows_cased = is_cased(c.code);
  }
  return lower;
}

}  // namespace

Tokenization tokenization_named(const std::string& name) {
  if (name == "13a") return {name, spaced_13a};
  if (name == "intl") return {name, spaced_intl};
  if (name == "zh") return {name, spaced_zh};
  if (name == "none") return {name, [](std::string_view line) { return std::string(line); }};
  if (name == "char")
    return {name, [](std::string_view line) { return each_apart(line, [](char32_t) { return true; }); }};
  std::error_code ignored;
  require<OptionError>(std::filesystem::is_regular_file(name, ignored),
                       "the tokenizer is '{}', but must be 13a, intl, zh, char, none, or the file of a "
                       "SentencePiece model, such as FLORES-200's",
                       printable(name));
  return by_sentencepiece(name);
}

const char* tokenization_for_script(std::string_view script) {
  if (script == "Hans" || script == "Hant" || script == "Hani") return "zh";
  for (const char* unspaced :
       {"Jpan", "Hira", "Kana", "Kore", "Hang", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"}) {
    if (script == unspaced) return "char";
  }
  return "13a";
}

const char* tokenization_for_text(const std::vector<std::string_view>& lines) {
  static constexpr Ranges kHan{{0x3400, 0x9fff}, {0xf900, 0xfaff}, {0x20000, 0x3ffff}};
  // Thai to Burmese, Hangul's letters, Khmer, kana, and Hangul's syllables.
  static constexpr Ranges kOthers{
      {0xe00, 0x109f}, {0x1100, 0x11ff}, {0x1780, 0x17ff}, {0x3040, 0x30ff}, {0xac00, 0xd7af}};
  Index letters = 0;
  Index han = 0;
  Index others = 0;
  for (const std::string_view line : lines) {
    for (const char32_t code : visible_characters(line)) {
      if (!text::is_letter(code)) continue;
      ++letters;
      han += is_within(code, kHan) ? 1 : 0;
      others += is_within(code, kOthers) ? 1 : 0;
    }
  }
  // Such text often holds names and terms in Latin letters, of which a word has several times as many.
  if (4 * (han + others) <= letters) return "13a";
  return 10 * others < han ? "zh" : "char";
}

std::string spaced_for_chrf(std::string_view line) {
  const auto is_mark = [](char c) { return text::is_one_of(c, U"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"); };
  std::string text;
  for (const std::string_view word : split_words(line)) {
    const size_t cut = is_mark(word.back()) ? word.size() - 1 : (is_mark(word.front()) ? 1 : 0);
    text.append(word.substr(0, cut)).append(" ").append(word.substr(cut)).append(" ");
  }
  return text;
}

std::string spaced_for_ter(std::string_view line, bool is_asian) {
  std::string text = in_lower_case(without_last_spaces(line));
  if (!is_asian) return text;
  text::replace_all(text, "\n-", "");
  std::replace(text.begin(), text.end(), '\n', ' ');
  text = signs_apart(unescaped(std::move(text)));
  text::replace_all(text, "'s ", " 's ");
  const std::string apart = each_apart(points_apart(std::move(text)), [](char32_t code) {
    return is_within(code, kAsianTerRanges) || text::is_one_of(code, U"、。・．，？：；！＂（）");
  });
  std::string joined;
  for (const std::string_view word : split_words(apart)) joined.append(word).push_back(' ');
  return joined;
}

std::vector<std::string_view> split_words(std::string_view spaced) {
  std::vector<std::string_view> words;
  size_t start = 0;
  for (size_t at = 0; start < spaced.size();) {
    const Character c = character_at(spaced, at);
    if (c.size == 0 || is_python_space(c.code)) {
      if (at > start) words.push_back(spaced.substr(start, at - start));
      start = at + c.size;
    }
    at += c.size;
  }
  return words;
}

std::u32string visible_characters(std::string_view line) {
  std::u32string characters;
  characters.reserve(line.size());
  for (Character c; c = character_at(line, 0), c.size > 0; line.remove_prefix(c.size)) {
    if (!is_python_space(c.code)) characters += c.code;
  }
  return characters;
}

}  // namespace tolka::metrics
