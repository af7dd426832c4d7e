#include <utf8proc.h>

#include <algorithm>
#include <string>

#include "text/segments.h"
#include "text/sentence_words.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

// No rule looks at a longer word, which keeps the whole pass linear.
constexpr size_t kMaxWordBytes = 40;

// In letters and marks. Shorter runs of Thai or Lao are mostly names, items of a list and other phrases.
constexpr size_t kMinThaiSentence = 18;
constexpr size_t kThaiLetterBytes = 3;

std::string lowered(std::string_view word) {
  std::string lower;
  for (size_t position = 0; position < word.size();) {
    const Character c = character_at(word, position);
    append_utf8(utf8proc_tolower(static_cast<int32_t>(c.code)), lower);
    position += c.size;
  }
  return lower;
}

bool is_capital(char32_t code) {
  return utf8proc_category(code) == UTF8PROC_CATEGORY_LU;
}

bool can_be_initial(char32_t code) {
  constexpr char32_t kFirstSyllabicScript = 0x0900;  // From here on, one letter is often a whole word.
  return (is_letter(code) && code < kFirstSyllabicScript) || is_capital(code);
}

// "J", "z", "U.S", "Ph.D" or "J.-P", each as it stands before its last full stop.
bool is_initials(std::string_view word) {
  size_t letters = 0;
  size_t run = 0;
  for (size_t position = 0; position < word.size();) {
    const Character c = character_at(word, position);
    position += c.size;
    if (is_one_of(c.code, U".-")) {
      run = 0;
    } else if (can_be_initial(c.code) && ++run <= 2) {
      ++letters;
    } else {
      return false;
    }
  }
  return letters == 1 || (letters > 1 && word.find('.') != std::string_view::npos);
}

// "3" or "24.12", which a full stop may make an ordinal or a date.
bool is_short_number(std::string_view word) {
  const size_t max_size = word.find('.') == std::string_view::npos ? 3 : 5;
  return !word.empty() && word.size() <= max_size && word.find_first_not_of("0123456789.") == word.npos;
}

bool is_lower_case(char32_t code) {
  const bool georgian =
      code >= 0x10D0 && code <= 0x10FF;  // Lower case to Unicode, but written with no other.
  return !georgian && utf8proc_category(code) == UTF8PROC_CATEGORY_LL;
}

template <typename Predicate>
bool has_any(std::string_view text, const Predicate& matches) {
  for (size_t position = 0; position < text.size();) {
    const Character c = character_at(text, position);
    if (matches(c.code)) return true;
    position += c.size;
  }
  return false;
}

// Two letters or more, as one capital may be only a word's first.
bool is_in_capitals(std::string_view word) {
  const Character first = character_at(word, 0);
  return is_capital(first.code) && word.size() > first.size && !has_any(word, is_lower_case);
}

// Such as "bzgl" or "млрд", in lower case.
bool lacks_vowels(std::string_view word) {
  return !has_any(word, [](char32_t code) {
    const bool is_plain = (code >= 'a' && code <= 'z') || (code >= U'а' && code <= U'я');
    return !is_plain || is_one_of(code, U"aeiouyаеиоуыэюя");
  });
}

bool is_quote(char32_t code) {
  return is_one_of(code, U"\"'") || utf8proc_category(code) == UTF8PROC_CATEGORY_PI;
}

bool starts_placeholder(char32_t code) {
  return is_one_of(code, U"{%$");
}

bool is_opening(char32_t code) {
  return is_quote(code) || is_one_of(code, U"»›”") ||
         (utf8proc_category(code) == UTF8PROC_CATEGORY_PS && !starts_placeholder(code));
}

// Without the digits, and the signs of repetition and abbreviation, which a space always follows.
bool is_thai_or_lao(char32_t code) {
  return code >= 0x0E01 && code <= 0x0EDF && !is_digit(code) && !is_one_of(code, U"ๆฯ฿ໆຯ");
}

bool is_han_or_kana(char32_t code) {
  return (code >= 0x3040 && code <= 0x30FF) || (code >= 0x3400 && code <= 0x9FFF);
}

bool is_latin_stop(char32_t code) {
  return is_one_of(code, U".!?…‼⁇⁈⁉\u037E");
}

// Marks with no other use than to end a sentence. They need no space after them.
bool is_sure_stop(char32_t code) {
  return code >= 0x80 && is_one_of(code, U"。｡！？।॥؟۔։።፧។៕။");
}

class SentenceSplitter {
 public:
  explicit SentenceSplitter(std::string_view text) : text_(text) { start_sentence(0); }

  std::vector<std::string_view> split() {
    std::vector<std::string_view> sentences;
    for (size_t position = 0; position < text_.size();) {
      const char byte = text_[position];
      if (byte >= 'a' && byte <= 'z') {
        sentence_.has_letter = sentence_.has_lower_case = true;
        ++position;
        continue;
      }
      const size_t stop = position;
      const Character c = at(position);
      position += c.size;
      bool ends = false;
      if (c.code == ' ') {
        ends = sentence_.thai_letters > 0 && space_ends_sentence(stop);
      } else if (sentence_.has_letter && is_stop(stop)) {
        position = skip_closers(
            skip(position, [](char32_t code) { return is_latin_stop(code) || is_sure_stop(code); }));
        ends = ends_sentence(stop, position);
      } else {
        note(c.code);
      }
      if (!ends) continue;
      sentences.push_back(trim(text_.substr(sentence_.start, position - sentence_.start)));
      start_sentence(position);
    }
    const std::string_view rest = trim(text_.substr(sentence_.start));
    if (!rest.empty()) sentences.push_back(rest);
    return sentences;
  }

 private:
  // What has been read of the present sentence.
  struct Sentence {
    size_t start = 0;
    size_t first_word = 0;
    bool has_letter = false;  // Keeps "1." and "..." with what follows them.
    bool has_lower_case = false;
    size_t thai_letters = 0;  // Or Lao ones.
  };

  void start_sentence(size_t position) { sentence_ = {position, skip_to_word(position)}; }

  void note(char32_t code) {
    sentence_.has_letter = sentence_.has_letter || is_letter(code);
    sentence_.has_lower_case = sentence_.has_lower_case || is_lower_case(code);
    if (is_thai_or_lao(code)) ++sentence_.thai_letters;
    if (code == '"') in_quotes_ = !in_quotes_;
  }

  Character at(size_t position) const { return character_at(text_, position); }
  char32_t before(size_t position) const { return character_before(text_, position).code; }

  template <typename Predicate>
  size_t skip(size_t position, const Predicate& matches) const {
    for (Character c; c = at(position), c.size > 0 && matches(c.code);) position += c.size;
    return position;
  }

  size_t skip_to_word(size_t position) const {
    return skip(position,
                [](char32_t code) { return is_opening(code) || is_space(code) || is_one_of(code, U"-–—"); });
  }

  bool is_stop(size_t position) const {
    const char32_t code = at(position).code;
    const auto follows = [&](char32_t first, char32_t last) {
      return before(position) >= first && before(position) <= last;
    };
    switch (code) {
      // How the Greek question mark and the Armenian and Ethiopic full stops are usually typed.
      case ';': return follows(U'Ά', U'ώ');
      case ':': return follows(U'Ա', U'և');
      case U'፡': return before(position) == U'፡';
      case U'．': return is_han_or_kana(before(position));
      case U'។': return !is_khmer_et_cetera(position);
      default: return is_latin_stop(code) || is_sure_stop(code);
    }
  }

  bool is_khmer_et_cetera(size_t position) const {
    constexpr std::string_view kEtCetera = "។ល។";
    constexpr size_t kLastMark = 6;
    const auto starts_at = [&](size_t start) { return text_.substr(start, kEtCetera.size()) == kEtCetera; };
    return starts_at(position) || (position >= kLastMark && starts_at(position - kLastMark));
  }

  // Passes the quotation marks and brackets that belong to the sentence before `position`.
  size_t skip_closers(size_t position) {
    while (true) {
      const Character c = at(position);
      // French sets its closing guillemet off with a space; German opens with that mark, and no space after.
      const size_t start =
          is_space(c.code) && at(position + c.size).code == U'»' ? position + c.size : position;
      const Character mark = at(start);
      const char32_t after = at(start + mark.size).code;
      const bool closes = start > position || is_quote(mark.code)
                              ? (mark.code == '"' && in_quotes_) || !(is_letter(after) || is_digit(after))
                              : is_closing(mark.code) || is_zero_width(mark.code);
      if (!closes) return position;
      if (mark.code == '"') in_quotes_ = false;
      position = start + mark.size;
    }
  }

  // Whether the stop at `stop`, which with its closers runs up to `end`, ends a sentence.
  bool ends_sentence(size_t stop, size_t end) const {
    const size_t next = skip(end, [](char32_t code) { return is_space(code) || is_zero_width(code); });
    const char32_t following = at(next).code;
    if (next == text_.size() || is_latin_stop(following) || is_clause_mark(following)) return false;
    const char32_t mark = at(stop).code;
    if (is_sure_stop(mark) || is_one_of(mark, U"．፡")) {
      // Japanese carries on after a quotation with a particle.
      return !(is_closing(before(end)) && is_one_of(following, U"とっをのはが"));
    }
    const size_t word = skip_to_word(next);
    if (next == end) {
      return is_one_of(mark, U"!?") && is_han_or_kana(before(stop)) && is_han_or_kana(at(word).code);
    }
    if (is_lower_case(at(word).code)) return ends_before_lower_case(stop, end, word);
    return mark != '.' || end > stop + 1 || full_stop_ends_sentence(stop, next);
  }

  // Either the sentence started in lower case too, or the word at `next` leaves little doubt.
  bool ends_before_lower_case(size_t stop, size_t end, size_t next) const {
    const std::string_view first = word_at(sentence_.first_word);
    const bool is_typed_so = is_lower_case(character_at(first, 0).code) && !has_any(first, is_capital);
    const bool starter_follows = is_strong_sentence_starter(word_at(next));
    if (!is_typed_so && (!starter_follows || end > stop + 1 || next != skip(end, is_space))) return false;
    if (is_one_of(before(end), U"!?")) {
      // Not "Yahoo! it" or "Why? she asked".
      return is_typed_so ||
             (!has_any(word_before(stop), is_capital) && !is_third_person_pronoun(word_at(next)));
    }
    if (at(stop).code != '.' || is_latin_stop(at(stop + 1).code)) return false;
    const std::string word = lowered(word_before(stop));
    if (is_digit(before(stop))) return starter_follows;
    const std::string_view part = last_part(word);
    return !is_initials(word) && !is_leading_abbreviation(part) && !is_capitalized_title(part) &&
           !is_trailing_abbreviation(part) && !is_et_cetera(part) && (starter_follows || !lacks_vowels(word));
  }

  // Not if it marks an abbreviation or an ordinal. The next word starts at `next`.
  bool full_stop_ends_sentence(size_t stop, size_t next) const {
    const std::string_view spelled = word_before(stop);
    const size_t start = stop - spelled.size();
    const bool number_follows = is_digit(at(next).code) || starts_placeholder(at(next).code);
    if (is_short_number(spelled) && is_digit(at(next).code)) return false;
    if (is_ordinal(start, stop, next)) return false;
    if (start == sentence_.first_word && starts_placeholder(at(start).code)) return false;  // "%d. Item"
    const std::string word = lowered(spelled);
    if (is_initials(spelled)) {
      // "z. B." is "z.B.", and the "V." of a name is not "versus".
      const bool leads = spelled != "V" && (is_leading_abbreviation(word) ||
                                            is_leading_abbreviation(lowered(previous_word(start)) + word));
      return !leads && start != sentence_.first_word && starter_at(next);
    }
    // Amid lower case, "MS" or "CA" is an acronym.
    if (is_in_capitals(spelled) && !is_in_capitals(word_at(next)) && sentence_.has_lower_case &&
        starter_at(next))
      return true;
    const std::string_view part = last_part(word);
    if (is_leading_abbreviation(part) || (number_follows && introduces_number(part))) return false;
    if (is_capitalized_title(part) && has_any(spelled, is_capital)) return false;
    return !is_trailing_abbreviation(part) || starter_at(next);
  }

  // Whether the text from `start` to the full stop at `stop` is an ordinal as German writes them.
  bool is_ordinal(size_t start, size_t stop, size_t next) const {
    constexpr int kReach = 3;  // As in "dem 3. und 5." or "der neue 112."
    const std::string_view word = text_.substr(start, stop - start);
    const bool is_roman = word.size() > 1 && word.find_first_not_of("IVX") == std::string_view::npos;
    if (!is_roman && !is_short_number(word.substr(word.rfind('/') + 1))) return false;
    if (follows_german_ordinal(lowered(word_at(next)))) return true;
    if (before(start) == '(') return true;
    for (int distance = 1; distance <= kReach; ++distance) {
      const std::string_view previous = previous_word(start);
      if (previous.empty()) return false;
      if (precedes_german_ordinal(lowered(previous))) return !starter_at(next);
      start = static_cast<size_t>(previous.data() - text_.data());
    }
    return false;
  }

  // Whether the word at `position` has its capital from starting a sentence. "A." and "IT" have not.
  bool starter_at(size_t position) const {
    const size_t start = skip_to_word(position);
    const std::string_view word = word_at(start);
    return !is_one_of(at(start + word.size()).code, U".-&") &&
           !(is_in_capitals(word) && sentence_.has_lower_case) && is_sentence_starter(lowered(word));
  }

  // Whether the space at `space` stands between two sentences of Thai or Lao.
  bool space_ends_sentence(size_t space) const {
    if (!is_thai_or_lao(before(space)) || in_quotes_) return false;
    const size_t next = skip(space, is_space);
    const std::string_view run = text_.substr(next, skip(next, is_thai_or_lao) - next);
    const std::string_view so_far = text_.substr(sentence_.first_word, space - sentence_.first_word);
    if (run.empty()) return false;
    if (ends_with_polite_particle(so_far)) return true;
    size_t start = space;
    while (is_thai_or_lao(before(start))) start -= kThaiLetterBytes;
    return std::min(space - start, run.size()) >= kMinThaiSentence * kThaiLetterBytes &&
           !ends_with_connective(so_far) && !starts_with_connective(run) &&
           !starts_with_subordinator(text_.substr(start));
  }

  // As in "Dipl.-Ing".
  static std::string_view last_part(std::string_view word) {
    return word.substr(word.find_last_of(".-/") + 1);
  }

  // The letters that start at `start`; empty if they are many.
  std::string_view word_at(size_t start) const {
    size_t end = start;
    for (Character c; c = at(end), c.size > 0 && is_letter(c.code); end += c.size) {
      if (end - start > kMaxWordBytes) return {};
    }
    return text_.substr(start, end - start);
  }

  // The word that ends at `end`, without opening punctuation; empty if it is long.
  std::string_view word_before(size_t end) const {
    size_t start = end;
    for (Character c; c = character_before(text_, start), c.size > 0 && !is_space(c.code); start -= c.size) {
      if (end - start > kMaxWordBytes) return {};
    }
    start = std::min(skip(start, is_opening), end);
    return text_.substr(start, end - start);
  }

  std::string_view previous_word(size_t start) const {
    return word_before(start - character_before(text_, start).size);
  }

  std::string_view text_;
  Sentence sentence_;
  bool in_quotes_ = false;  // Between straight quotation marks, which look the same at both ends.
};

}  // namespace

std::vector<std::string_view> split_sentences(std::string_view text) {
  return SentenceSplitter(text).split();
}

}  // namespace tolka::text
