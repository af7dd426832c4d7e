#include "api/translation/protected_spans.h"

#include <utf8proc.h>

#include "api/translation/characters.h"
#include "text/stages/pattern.h"

namespace tolka::api {
namespace {

// No sentence has room for a longer one.
constexpr size_t kMaxBytesInSentence = 1024;

// In these, "¦" stands for the characters of an identifier. Each alternative is bounded, or cannot start
// within a run that it has failed on, so a search is linear.
constexpr const char* kBreaks =
    R"((?i:</?(?:p|br|hr|div|li|ul|ol|h[1-6]|table|tr|td|th|dl|dt|dd|blockquote|html|body|qt)(?:[\s/][^<>]{0,999})?>))"
    R"(|(?<![¦\\]:)\\[nt](?![a-z]))";
constexpr const char* kCode =
    // Inline code, tags and entities.
    R"(```[^`\n]{1,999}```|``[^\n]{1,200}?``|`[^`\n']{1,999}`|`[^`\n ]{1,999}`|<(code|kbd|samp|tt|var)>[^<]{0,999}</\1>)"
    R"(|<%[^<>\n]{1,200}%>|<!--[^<>]{0,999}-->|</?[A-Za-z0-9][^<>\s]{0,200}(?:\s+[\w:-]{1,50}=[^<>]{0,999})?\s?/?>|&#?[¦]{1,32};)"
    // URLs and e-mail addresses.
    R"(|(?<![¦])(?:[A-Za-z][A-Za-z0-9+]{1,15}://|www\.|mailto:)[^\s<>"`\x{2018}-\x{201f}\x{3000}-\x{303f}\x{ff00}-\x{fffc}]++)"
    R"(|(?<![¦.+-])[¦.+\x{c0}-\x{24f}-]{1,64}@[¦\x{c0}-\x{24f}-]++(?:\.[¦-]++){1,8})"
    // Paths. Only a folder of Windows may have spaces.
    R"(|(?:(?<![¦])[A-Za-z]:|%[¦]{1,32}%|\\)\\(?:[^\s\\:"<>|]{1,99}(?: [^\s\\:"<>|,]{1,30}){0,3}\\){0,32}[^\s"<>|]*+)"
    R"(|(?<![^\s("'=:\x{ab}\x{2018}-\x{201e}\x{3000}-\x{9fff}])(?:~|\.{1,2}|\*)?/[\w.*][\w.*/@+-]*+)"
    R"(|(?<![¦./\\-])[¦.-]{1,99}(?:(?:\\[¦.-]{2,99}){1,32}|(?:/[¦.-]{1,99}){1,32}(?:\.[a-z]{1,5}|/)(?![\w/])))"
    // The names of files and sites.
    R"(|(?<![¦./-])[¦*.-]{0,99}\.(?:com|org|net|edu|gov|io|info|de|fr|uk|ru|cn|eu|txt|md|json|xml|html?|ya?ml|toml|ini|cfg)"
    R"(|conf|log|csv|tsv|pdf|docx?|xlsx?|pptx?|png|jpe?g|gif|svg|mp[34]|wav|zip|gz|tar|exe|dll|sh|py|js|css|cc|cpp|[ch]))"
    R"((?<![^¦*]\.[ch]|[^¦][A-Za-z]\.[ch])(?![\w-]|\.\w)(?:/[^\s<>"]*+)?)"
    // Placeholders: printf's, and those of templates.
    R"(|%[A-Z_]{2,32}%|(?<![0-9])%(?:[0-9]{1,2}\$|\([¦.]{1,64}\))?[-+#0'_]{0,3}(?:[0-9]{1,3}|\*)?(?:\.(?:[0-9]{1,3}|\*))?)"
    R"((?:<PRI\w{2,8}>|(?:hh|ll|[hlLqjzt])[diouxXfFeEgGcs]|[A-Za-z@])|%%|(?<![0-9])%[1-9](?![0-9]))"
    R"(|[$#%]?\{(?>[^{}\n]{1,200}|\{(?>[^{}\n]{1,200}|\{[^{}\n]{0,200}\}){0,8}\}){0,8}\}|\[\[[^\[\]\n]{1,200}\]\])"
    R"(|\$t?\([^()\n]{1,200}\)|(?<![¦])\$[A-Za-z_][¦]*+\$?|(?<![¦&])(?:@:?|#)[A-Za-z_][¦]++(?:\.[¦]++)*+)"
    // Identifiers and options.
    R"(|(?<![¦.])[¦.]{0,99}[A-Za-z0-9](?:(?:_{1,2}|::)[A-Za-z0-9][¦:]*+(?:\(\))?|\(\))|(?<![¦])__[¦]{1,64}__)"
    R"(|(?<![^\s(\["'|,\x{2018}-\x{201e}])(?:--[A-Za-z][¦-]*+(?:\[?=[^\s,]++)?|-[A-Za-z](?![\w-]))|\x{fffc})";

text::Pattern pattern_of(std::string expression) {
  text::replace_all(expression, "¦", "A-Za-z0-9_");
  return text::regex_pattern(expression);
}

// Most prose has none of the characters that the patterns need.
bool may_have_code(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const char next = at + 1 < text.size() ? text[at + 1] : ' ';
    switch (text[at]) {
      case '`':
      case '<':
      case '&':
      case '@':
      case '\\':
      case '/':
      case '%':
      case '{':
      case '[':
      case '$':
      case '#':
      case '_':
      case '\xef': return true;
      case '.':
      case ':':
      case '(':
        if (is_small_letter(next) || next == ':' || next == ')') return true;
        break;
      case '-':
        if (at == 0 || !is_in_spaced_word(text[at - 1])) return true;
        break;
      default: break;
    }
  }
  return false;
}

// A URL or a path does not take the sentence's punctuation along.
Span without_closing_marks(std::string_view text, Span span) {
  const std::string_view whole = span.of(text);
  if (whole.front() == '&') return span;
  auto unopened = std::count(whole.begin(), whole.end(), ')') - std::count(whole.begin(), whole.end(), '(');
  while (span.size() > 1) {
    const auto [code, size] = text::character_before(text, span.end);
    if (!text::is_one_of(code, U".,;:!?'»”’") && (code != ')' || unopened-- <= 0)) break;
    span.end -= size;
  }
  return span;
}

bool is_connector(char32_t code) {
  return text::is_one_of(code, U"_/\\.=:@");
}

// As in "{name}.txt", "v{version}" and "{count}x".
Span with_affixes(std::string_view text, Span span) {
  constexpr size_t kMaxAffix = 2;
  constexpr size_t kReach = 64;
  const auto is_part = [](char32_t code) { return code < 0x80 && is_in_spaced_word(code); };
  const size_t floor = span.start - std::min(span.start, kReach);
  const std::string_view before = Span{floor, span.start}.of(text);
  const size_t left =
      skip_back(before, before.size(), [](char32_t code) { return code == '/' || code == '='; });
  const size_t start = skip_back(before, left, is_part);
  if (start < left && (left < before.size() || left - start <= kMaxAffix) &&
      !is_in_spaced_word(code_before(text, floor + start)))
    span.start = floor + start;
  const std::string_view after = text.substr(span.end, kReach);
  const size_t right = is_connector(code_at(after, 0)) && !is_capital(code_at(after, 1)) ? 1 : 0;
  const size_t end = skip_forward(after, right, is_part);
  if (end > right && (right > 0 || end <= kMaxAffix) && !is_in_spaced_word(code_at(text, span.end + end)))
    span.end += end;
  return span;
}

// A tokenizer drops it or normalizes it into something else, or a model may well leave it out.
bool is_fragile_sign(char32_t code) {
  if (code < 0x80) return code == '<' || code == '>' || code == 0x7f || (code < ' ' && !text::is_space(code));
  if (code == U'µ' || code == 0xfffd) return true;
  if (text::is_one_of(code, U"ªº−～＝＋｜\u0085")) return false;
  const utf8proc_property_t& property = *utf8proc_get_property(static_cast<utf8proc_int32_t>(code));
  switch (property.decomp_type) {
    case UTF8PROC_DECOMP_TYPE_SUPER:
    case UTF8PROC_DECOMP_TYPE_SUB:
    case UTF8PROC_DECOMP_TYPE_FRACTION:
    case UTF8PROC_DECOMP_TYPE_CIRCLE:
    case UTF8PROC_DECOMP_TYPE_SQUARE:
    case UTF8PROC_DECOMP_TYPE_FONT: return true;
    default: break;
  }
  switch (property.category) {
    case UTF8PROC_CATEGORY_SM:
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_CO:
    case UTF8PROC_CATEGORY_CN: return true;
    case UTF8PROC_CATEGORY_SO: return !text::is_one_of(code, U"°℃℉№\ufffc");
    default: return false;
  }
}

// Animals, food, vehicles, buildings and flags, which often take the place of a noun.
bool pictures_a_thing(char32_t code) {
  return (code >= 0x1f1e6 && code <= 0x1f1ff) || (code >= 0x1f32d && code <= 0x1f37f) ||
         (code >= 0x1f3e0 && code <= 0x1f3f0) || (code >= 0x1f400 && code <= 0x1f43f) ||
         (code >= 0x1f681 && code <= 0x1f6a4) || (code >= 0x1f950 && code <= 0x1f9ae);
}

// People end a sentence with a smiley in place of a full stop. In "I ❤ Oslo" it is a word.
bool ends_sentence(std::string_view text, Span emoji) {
  const char32_t next =
      code_at(text, skip_forward(text, emoji.end, [](char32_t code) { return code == ' '; }));
  if (next != 0 && next != '\n' && next != '\r' && !is_capital(next)) return false;
  const size_t word_end = skip_back(text, emoji.start, [](char32_t code) { return code == ' '; });
  if (!text::is_letter(code_before(text, word_end))) return code_before(text, word_end) != ',';
  const char32_t code = code_at(text, emoji.start);
  const bool follows_first_word = skip_back(text, word_end, text::is_letter) == 0;
  return !pictures_a_thing(code) && !(code == U'❤' && follows_first_word && next != 0);
}

void add_signs(std::string_view text, std::vector<ProtectedSpan>& spans) {
  const std::vector<ProtectedSpan> code = spans;
  for (size_t at = 0; at < text.size();) {
    const auto [first, size] = text::character_at(text, at);
    Span span{at, at + size};
    if (is_emoji(first) && !any_overlaps(code, span)) {
      span.end = skip_forward(text, at, [](char32_t next) { return is_emoji(next) || next == 0x200d; });
      // A keycap, or a sign such as ‼ in the style of an emoji.
      if (first == 0xfe0f || first == 0x20e3) span.start -= text::character_before(text, at).size;
      spans.push_back({span, ends_sentence(text, span) ? ProtectedSpan::kSeparator : ProtectedSpan::kSign});
    } else if (is_fragile_sign(first) && !any_overlaps(code, span)) {
      span = with_attached(text, span);
      spans.push_back({span, ProtectedSpan::kSign});
    }
    at = span.end;
  }
}

size_t number_end(std::string_view text, size_t at) {
  while (text::is_digit(code_at(text, at))) {
    at = skip_forward(text, at, text::is_digit);
    if (text::is_one_of(code_at(text, at), U".,") && text::is_digit(code_at(text, at + 1))) ++at;
  }
  return at;
}

size_t number_start(std::string_view text, size_t at) {
  while (text::is_digit(code_before(text, at))) {
    at = skip_back(text, at, text::is_digit);
    if (text::is_one_of(code_before(text, at), U".,") && text::is_digit(code_before(text, at - 1))) --at;
  }
  return at;
}

bool is_found(const text::Pattern& pattern, std::string_view text) {
  bool found = false;
  pattern(text, [&](size_t /*start*/, size_t /*end*/) { found = true; });
  return found;
}

}  // namespace

Span with_attached(std::string_view text, Span sign) {
  constexpr size_t kLongestUnit = 5;  // In bytes.
  // Looking no further keeps a text of nothing but signs linear.
  constexpr size_t kReach = 128;
  const size_t floor = text::character_start(text, sign.start - std::min(sign.start, kReach));
  text = Span{floor, text::character_start(text, sign.end + kReach)}.of(text);
  Span span{sign.start - floor, sign.end - floor};
  const char32_t code = code_at(text, span.start);
  const bool is_in_word = is_in_spaced_word(code) || text::is_one_of(code, U"™℠®\ufffd");
  if (is_in_word)
    span = {skip_back(text, span.start, is_in_spaced_word), skip_forward(text, span.end, is_in_spaced_word)};
  const bool is_unit = is_in_word && span.size() <= kLongestUnit && !is_capital(code_at(text, span.start));
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  const bool is_symbol = category == UTF8PROC_CATEGORY_SM || category == UTF8PROC_CATEGORY_SC;
  const text::Character before = text::character_before(text, span.start);
  const text::Character after = text::character_at(text, span.end);
  const auto is_gap = [](char32_t gap) { return text::is_one_of(gap, U" \u00a0\u2009\u202f"); };
  if ((is_unit || is_symbol) && is_gap(before.code) &&
      text::is_digit(code_before(text, span.start - before.size)))
    span.start -= before.size;
  if (is_symbol && is_gap(after.code) && text::is_digit(code_at(text, span.end + after.size)))
    span.end += after.size;
  // The decimals of a number whose last digit the word has taken.
  if (text::is_digit(code_at(text, span.start))) span.start = number_end(text, span.start);
  return {std::min(floor + number_start(text, span.start), sign.start), floor + number_end(text, span.end)};
}

void merge(std::string_view text, std::vector<ProtectedSpan>& spans) {
  sort_by_start(spans);
  const auto belong_together = [&](const ProtectedSpan& a, const ProtectedSpan& b) {
    if (b.span.start < a.span.end) return true;
    if (a.kind == ProtectedSpan::kSeparator || b.kind == ProtectedSpan::kSeparator) return false;
    const std::string_view gap = Span{a.span.end, b.span.start}.of(text);
    if (gap == " ") return a.kind == ProtectedSpan::kSign && b.kind == ProtectedSpan::kSign;
    return gap.empty() || (gap.size() == 1 && (is_connector(gap[0]) || gap == "-"));
  };
  size_t count = 0;
  for (const ProtectedSpan& next : spans) {
    if (count > 0 && belong_together(spans[count - 1], next)) {
      ProtectedSpan& last = spans[count - 1];
      last.span.end = std::max(last.span.end, next.span.end);
      last.kind = std::min(last.kind, next.kind);
    } else {
      spans[count++] = next;
    }
  }
  spans.resize(count);
}

std::vector<ProtectedSpan> find_protected_spans(std::string_view text) {
  static const text::Pattern breaks = pattern_of(kBreaks);
  static const text::Pattern code = pattern_of(kCode);
  std::vector<ProtectedSpan> spans;
  if (may_have_code(text)) {
    std::vector<ProtectedSpan> separators;
    breaks(text, [&](size_t start, size_t end) {
      separators.push_back({{start, end}, ProtectedSpan::kSeparator});
    });
    code(text, [&](size_t start, size_t end) {
      const auto same = first_after(separators, start);
      if (same != separators.end() && same->span.start == start && same->span.end == end) return;
      spans.push_back({with_affixes(text, without_closing_marks(text, {start, end})), ProtectedSpan::kCode});
    });
    spans.insert(spans.end(), separators.begin(), separators.end());
    merge(text, spans);
  }
  add_signs(text, spans);
  merge(text, spans);
  for (ProtectedSpan& found : spans) {
    if (found.span.size() > kMaxBytesInSentence) found.kind = ProtectedSpan::kSeparator;
  }
  return spans;
}

bool is_like_number(std::string_view protected_text) {
  static const text::Pattern pattern = text::regex_pattern(
      R"(\A(?:[\p{Sm}\p{Sc}\s]{0,3}\p{N}|#\z|%(?:[0-9]+\$|\(\w+\))?[-+#0-9.'*]*[hlLqjzt]*(?:[diufg]|<PRI[diu]\w*>)\z)"
      R"(|[$%]?[{($]+\s*(?i:n|\w*(?:count|total|amount|num|number|percent))\s*[,:})$]))");
  return is_found(pattern, protected_text);
}

bool is_positional(std::string_view protected_text) {
  static const text::Pattern pattern = text::regex_pattern(R"(%[-+#0-9.'*]*[A-Za-z@<]|\{(?:[:!][^{}]*)?\})");
  return protected_text.find("://") == std::string_view::npos && is_found(pattern, protected_text);
}

}  // namespace tolka::api
