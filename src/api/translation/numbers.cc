#include "api/translation/numbers.h"

#include <array>

#include "api/translation/characters.h"
#include "core/ascii.h"
#include "text/split.h"

namespace tolka::api {
namespace {

// How the words for 0 to 12 and their ordinals start, in English, German, Dutch, the Nordic, Romance and
// Slavic languages, Chinese and Japanese. In any other, a search puts the digits back.
constexpr std::array<const char*, 13> kNumberWords{
    "zero null nul zéro cero нол нул 零 midnight mitternacht",
    "one first once ein erst een eerst ett un premi prim um jed один одн перв 一",
    "two second twice both zwei zwo beide twee två deux dos segund due dois duas doi dou dv dw дв втор 二 两 "
    "兩",
    "three third drei dritt drie derde tre trois terc terz três tř trz тр 三",
    "four vier fyr fire quat cuat cuart quart patr čty czt четыр четв 四",
    "five fifth fünf vijf fem cinq cinc quint pět pię пят 五",
    "six sechs zes sex seks seis sei sest șase šest sześ шест 六",
    "seven sieb zeven sju syv sept siete sett sete șapte sedm sied сем седьм 七",
    "eight acht ått huit ocho octav ott oit opt osm osie вос 八",
    "nine ninth neun negen nio neuf neuv nueve nov nou dev dziew девят 九",
    "ten zehn tien tio dix diez déci dieci dez zece deset dzies десят 十",
    "eleven elf onze once undici одиннадцат 十一",
    "twel zwölf twaalf tolv douz doce dodici doze двенадцат 十二 noon mittag midi"};

struct Number {
  Span span;                          // With all its parts, as in "1.5" or "10:30".
  std::vector<std::string> readings;  // Of one part. Any of them will do.
};

// Each script's digits are ten characters in a row, from zero.
char ascii_digit(char32_t code) {
  char32_t zero = code;
  while (code >= 0x80 && text::is_digit(zero - 1)) --zero;
  return static_cast<char>(code < 0x80 ? code : '0' + (code - zero) % 10);
}

std::string take_digits(std::string_view text, size_t& at) {
  std::string digits;
  for (text::Character c; c = text::character_at(text, at), text::is_digit(c.code); at += c.size)
    digits += ascii_digit(c.code);
  return digits;
}

std::string without_leading_zeros(const std::string& digits) {
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
}

bool is_afternoon(std::string_view rest) {
  const std::string next = lower_case(text::trim_left(rest.substr(0, 8)));
  return starts_with(next, "p.m") || (starts_with(next, "pm") && !is_small_letter(code_at(next, 2)));
}

// Groups of three digits join those before them. Other separators part a number, as a decimal point does.
void add_number(std::string_view text, size_t& at, bool keeps_groups, std::vector<Number>& numbers) {
  const size_t start = at;
  std::vector<std::string> parts{take_digits(text, at)};
  std::vector<std::string> groups;  // After spaces, and so perhaps numbers of their own.
  char32_t last_separator = 0;
  for (bool may_group = parts[0].size() <= 3;;) {
    const auto [separator, size] = text::character_at(text, at);
    const bool is_gap = text::is_one_of(separator, U" \u00a0\u2009\u202f'’٬");
    size_t end = at + size;
    const std::string digits = is_gap || text::is_one_of(separator, U".,:٫") ? take_digits(text, end) : "";
    const bool is_lakh = digits.size() == 2 && separator == ',' && code_at(text, end) == ',' &&
                         text::is_digit(code_at(text, end + 1));
    const bool is_group = may_group && separator != ':' && (digits.size() == 3 || is_lakh);
    if (digits.empty() || (is_gap && !is_group)) break;
    if (is_group && is_gap) groups.insert(groups.end(), {parts.back(), digits});
    may_group = is_group;
    is_group ? parts.back() += digits : parts.emplace_back(digits);
    last_separator = separator;
    at = end;
  }
  const bool is_decimal = parts.size() == 2 && last_separator != ':';
  for (size_t i = 0; i < parts.size(); ++i) {
    std::string& part = parts[i];
    if (i > 0 && part.find_first_not_of('0') == std::string::npos) continue;
    // 0.05 is not 0.5, but 10.05 may be a time, and 1.50 is 1.5.
    std::vector<std::string> readings{is_decimal && i > 0 ? part : without_leading_zeros(part)};
    if (i > 0 && is_decimal) readings.push_back(part.substr(0, part.find_last_not_of('0') + 1));
    if (i > 0 && last_separator == ':') readings.push_back(part);
    if (i == 0 && part.size() <= 2 && is_afternoon(text.substr(at)))
      readings.push_back(std::to_string(std::stoi(part) + 12));
    const bool is_decade =
        part.size() == 4 && part.back() == '0' && (text.substr(at, 1) == "s" || text.substr(at, 2) == "er");
    if (is_decade) readings.push_back(part.substr(2));
    numbers.push_back({{start, at}, std::move(readings)});
  }
  for (size_t i = 0; keeps_groups && i < groups.size(); ++i) numbers.back().readings.push_back(groups[i]);
}

std::vector<Number> numbers_in(std::string_view text, bool keeps_groups) {
  std::vector<Number> numbers;
  const auto is_other = [](char32_t code) { return !text::is_digit(code); };
  for (size_t at = 0; (at = skip_forward(text, at, is_other)) < text.size();)
    add_number(text, at, keeps_groups, numbers);
  return numbers;
}

// Counting in myriads or lakhs moves the point, so there only the digits between the zeros can be compared.
bool counts_in_myriads(std::string_view text) {
  constexpr std::array kWords{"万", "萬", "亿",  "億",   "兆",   "千",   "만",
                              "억", "천", "लाख", "करोड़", "lakh", "crore"};
  return std::any_of(kWords.begin(), kWords.end(),
                     [&](const char* word) { return text.find(word) != text.npos; });
}

std::string all_digits(std::string_view text) {
  std::string digits;
  for (size_t at = 0; at < text.size(); at += text::character_at(text, at).size)
    digits += take_digits(text, at);
  return digits;
}

bool is_spelled_out(const std::string& digits, std::string_view translation) {
  if (digits.size() > 2 || std::stoul(digits) >= kNumberWords.size()) return false;
  const std::string lower = in_lower_case(translation);
  for (const std::string& stem : text::split(kNumberWords[std::stoul(digits)], ' ')) {
    for (size_t at = lower.find(stem); at != std::string::npos; at = lower.find(stem, at + 1)) {
      // A short stem must be nearly the whole word, or "un" would be found in "unter".
      const size_t word_size = skip_forward(lower, at, is_in_spaced_word) - at;
      const bool is_other_word = stem == "un" ? lower.compare(at, 3, "und") == 0 || word_size > 3
                                              : stem.size() <= 3 && word_size > stem.size() + 3;
      if (!is_in_spaced_word(code_before(lower, at)) && !is_other_word) return true;
    }
  }
  return false;
}

bool is_among(const Number& number, const std::vector<Number>& others) {
  return std::any_of(others.begin(), others.end(), [&](const Number& other) {
    return std::find_first_of(number.readings.begin(), number.readings.end(), other.readings.begin(),
                              other.readings.end()) != number.readings.end();
  });
}

// "10,000" would be ten in German, and a number within a name keeps its letters.
NumberChanges::Lost lost_at(std::string_view source, const Number& number) {
  const Span span{skip_back(source, number.span.start, is_cased), number.span.end};
  const std::string digits = all_digits(span.of(source));
  const bool is_whole =
      span.start == number.span.start && number.readings.front() == digits && digits[0] != '0';
  return {span, is_whole ? digits : std::string(span.of(source))};
}

}  // namespace

bool has_digit(std::string_view text) {
  const auto is_other = [](char32_t code) {
    return code < 0x80 ? code < '0' || code > '9' : !text::is_digit(code);
  };
  return skip_forward(text, 0, is_other) < text.size();
}

NumberChanges compare_numbers(std::string_view source, std::string_view translation) {
  NumberChanges changes;
  const std::vector<Number> wanted = numbers_in(source, /*keeps_groups=*/false);
  const std::vector<Number> found = numbers_in(translation, /*keeps_groups=*/true);
  for (const Number& number : wanted) {
    if (is_among(number, found) || (!changes.lost.empty() && changes.lost.back().span.end == number.span.end))
      continue;
    const std::string digits = all_digits(number.span.of(source));
    if (digits == number.readings.front() && is_spelled_out(digits, translation)) continue;
    if ((counts_in_myriads(source) || counts_in_myriads(translation)) &&
        all_digits(translation).find(trim(digits, "0")) != std::string::npos)
      continue;
    changes.lost.push_back(lost_at(source, number));
  }
  for (const Number& number : found) {
    const std::string written(number.span.of(translation));
    if (!changes.lost.empty() && !is_among(number, wanted) &&
        (changes.added.empty() || changes.added.back() != written))
      changes.added.push_back(written);
  }
  return changes;
}

}  // namespace tolka::api
