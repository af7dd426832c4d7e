#include <utf8proc.h>

#include <algorithm>
#include <string>
#include <unordered_set>

#include "text/segments.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

// No rule looks at a longer word, which keeps the whole pass linear.
constexpr size_t kMaxWordBytes = 40;

// Words given in lower case also match with a capital.
class WordList {
 public:
  explicit WordList(std::string_view words) {
    while (!words.empty()) {
      const size_t length = std::min(words.find(' '), words.size());
      words_.insert(words.substr(0, length));
      words.remove_prefix(std::min(length + 1, words.size()));
    }
  }

  bool holds(std::string_view word) const {
    if (word.empty()) return false;
    const Character first = character_at(word, 0);
    std::string lowered;
    append_utf8(utf8proc_tolower(first.code), lowered);
    lowered += word.substr(first.size);
    return words_.count(word) > 0 || words_.count(lowered) > 0;
  }

 private:
  std::unordered_set<std::string_view> words_;
};

// English, German, Romance, Dutch, Nordic, Slavic, Turkish, Greek and Vietnamese, in that order. None is also
// a word that commonly ends a sentence.
bool is_abbreviation(std::string_view word) {
  static const WordList list(
      "Mr Mrs Ms Messrs dr prof Rev Hon St Mt Ft Jr Sr Gen Col Maj Capt Lt Sgt Cpl Adm Cmdr Gov Sen Rep Pres "
      "Supt Det Insp Fr Inc Ltd Co Corp Bros Dept Univ Ave Blvd Rd vs cf viz approx incl esp "
      "Hr Hrn Frl Dipl ing Mag bzw ca vgl ggf evtl inkl exkl zzgl sog bspw geb gest ehem insb lt Mio Mrd "
      "Tsd Str Abt Hl med jur phil rer nat dt engl "
      "MM Mme Mmes Mlle Mgr Ste Sra Srta Sres Dra Dña Lic Ud Uds EE avda Av Sig dott avv Exmo "
      "dhr mevr drs bijv kl hr tzv např mgr sv ul np tzw inż "
      "ул им проф акад св гр тов напр тыс вул Doç Sn Yrd κα δρ TP TS ThS PGS GS");
  return list.holds(word);
}

bool introduces_number(std::string_view word) {
  static const WordList list(
      "no nos nr núm art abs fig abb tab vol bd ch chap kap sec pp pág op eq ref tel ext est max min "
      "jan feb mar apr jun jul aug sep sept oct okt nov dec dez стр рис ст");
  return list.holds(word);
}

bool precedes_german_ordinal(std::string_view word) {
  static const WordList list(
      "am im vom zum zur beim ins der die das den dem des ein eine einen einem einer sein seine seinen "
      "seinem seiner seines ihr ihre ihren ihrem ihrer ihres jeder jede jeden jedem jedes");
  return list.holds(word);
}

bool follows_german_ordinal(std::string_view word) {
  static const WordList list(
      "Januar Jänner Februar März April Mai Juni Juli August September Oktober November Dezember Jahrhundert "
      "Jahrhunderts Platz Minute Spieltag Klasse Auflage Liga Bundesliga Etage Stock Geburtstag und bis");
  return list.holds(word);
}

bool can_be_initial(char32_t code) {
  constexpr char32_t kFirstSyllabicScript = 0x0900;  // From here on, one letter is often a whole word.
  return (is_letter(code) && code < kFirstSyllabicScript) || utf8proc_category(code) == UTF8PROC_CATEGORY_LU;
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

bool is_quote(char32_t code) {
  return is_one_of(code, U"\"'") || utf8proc_category(code) == UTF8PROC_CATEGORY_PI;
}

bool is_opening(char32_t code) {
  return is_quote(code) || is_one_of(code, U"»›”") || utf8proc_category(code) == UTF8PROC_CATEGORY_PS;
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
  explicit SentenceSplitter(std::string_view text) : text_(text) {}

  std::vector<std::string_view> split() {
    std::vector<std::string_view> sentences;
    size_t start = 0;
    bool has_letter = false;  // Keeps "1." and "..." with what follows them.
    for (size_t position = 0; position < text_.size();) {
      const Character c = at(position);
      if (!has_letter || !is_stop(position)) {
        has_letter = has_letter || is_letter(c.code);
        if (c.code == '"') in_quotes_ = !in_quotes_;
        position += c.size;
        continue;
      }
      const size_t stop = position;
      position = skip_closers(
          skip(stop + c.size, [](char32_t code) { return is_latin_stop(code) || is_sure_stop(code); }));
      if (ends_sentence(stop, position)) {
        sentences.push_back(trim(text_.substr(start, position - start)));
        start = position;
        has_letter = false;
      }
    }
    if (const std::string_view rest = trim(text_.substr(start)); !rest.empty()) sentences.push_back(rest);
    return sentences;
  }

 private:
  Character at(size_t position) const { return character_at(text_, position); }
  char32_t before(size_t position) const { return character_before(text_, position).code; }

  template <typename Predicate>
  size_t skip(size_t position, const Predicate& matches) const {
    for (Character c; c = at(position), c.size > 0 && matches(c.code);) position += c.size;
    return position;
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
    const size_t word = skip(
        next, [](char32_t code) { return is_opening(code) || is_space(code) || is_one_of(code, U"-–—"); });
    if (next == end) {
      return is_one_of(mark, U"!?") && is_han_or_kana(before(stop)) && is_han_or_kana(at(word).code);
    }
    if (is_lower_case(at(word).code)) return false;
    return mark != '.' || end > stop + 1 || !is_part_of_word(stop, next);
  }

  // Whether the full stop at `stop` marks an abbreviation or an ordinal. The next word starts at `next`.
  bool is_part_of_word(size_t stop, size_t next) const {
    const std::string_view word = word_before(stop);
    const bool number_follows = is_digit(at(next).code);
    if (is_short_number(word)) {
      const size_t start = stop - word.size();
      const size_t gap = character_before(text_, start).size;
      return number_follows || precedes_german_ordinal(word_before(start - gap)) ||
             follows_german_ordinal(text_.substr(next, skip(next, is_letter) - next));
    }
    const std::string_view last_part = word.substr(word.find_last_of(".-/") + 1);  // As in "Dipl.-Ing".
    return is_initials(word) || is_abbreviation(last_part) || (number_follows && introduces_number(word));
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

  std::string_view text_;
  bool in_quotes_ = false;  // Between straight quotation marks, which look the same at both ends.
};

}  // namespace

std::vector<std::string_view> split_sentences(std::string_view text) {
  return SentenceSplitter(text).split();
}

}  // namespace tolka::text
