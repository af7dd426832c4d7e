#include "documents/po/accelerators.h"

#include "core/ascii.h"
#include "text/unicode.h"

namespace tolka::documents::po {
namespace {

constexpr std::string_view kMarkers = "_&";
constexpr size_t kMaxLabelBytes = 120;
constexpr size_t kNone = std::string_view::npos;

bool is_lower(char32_t code) {
  return text::upper_case(code) != code;
}

bool is_capital(char32_t code) {
  static const text::Pattern capital = text::regex_pattern(R"(\p{Lu})");
  std::string letter;
  text::append_utf8(code, letter);
  return has_match(capital, letter);
}

size_t word_start(std::string_view text, size_t at) {
  for (text::Character c; c = text::character_before(text, at), text::is_letter(c.code);) at -= c.size;
  return at;
}

size_t word_end(std::string_view text, size_t at) {
  for (text::Character c; c = text::character_at(text, at), text::is_letter(c.code);) at += c.size;
  return at;
}

// Of the one marker in a label that is not doubled, is before a letter, and is not within code.
size_t find_marker(std::string_view message, char marker) {
  if (message.size() > kMaxLabelBytes || trim(message).find('\n') != kNone) return kNone;
  size_t found = kNone;
  for (size_t at = 0; (at = message.find(marker, at)) != kNone; ++at) {
    if (at + 1 < message.size() && message[at + 1] == marker) {
      ++at;
    } else if (found != kNone) {
      return kNone;
    } else {
      found = at;
    }
  }
  if (found == kNone || !text::is_letter(text::character_at(message, found + 1).code)) return kNone;
  const char32_t before = text::character_before(message, word_start(message, found)).code;
  const size_t end = word_end(message, found + 1);
  const char32_t after = text::character_at(message, end).code;
  const bool in_code = text::is_one_of(before, U"%$@{(['\"`‘“<\\.=?:#_&") || text::is_digit(before) ||
                       text::is_one_of(after, U"(=;}_&") || text::is_digit(after) ||
                       (after == '.' && text::is_letter(text::character_at(message, end + 1).code));
  return in_code ? kNone : found;
}

// As in "_Open" or "Save _As".
bool starts_capitalised_word(std::string_view message, size_t at) {
  const text::Character key = text::character_at(message, at + 1);
  return word_start(message, at) == at && is_capital(key.code) &&
         !is_capital(text::character_at(message, at + 1 + key.size).code);
}

// Where a marker may go in a run of text: before a letter of a word that is not in a tag or a placeholder.
template <typename Visit>
void for_each_place(std::string_view run, const Visit& visit) {
  bool in_brackets = false;
  bool in_code = false;
  bool in_word = false;
  for (size_t at = 0; at < run.size();) {
    const text::Character c = text::character_at(run, at);
    if (text::is_one_of(c.code, U"<{>}")) in_brackets = text::is_one_of(c.code, U"<{");
    in_code = text::is_one_of(c.code, U"%$&_@\\") || (in_code && !text::is_space(c.code));
    if (text::is_letter(c.code) && !in_brackets && !in_code) visit(at, c.code, !in_word);
    in_word = text::is_letter(c.code);
    at += c.size;
  }
}

}  // namespace

AcceleratorFinder::AcceleratorFinder(const std::vector<Entry>& entries) {
  for (const char marker : kMarkers) {
    // One "_Bool" among a compiler's thousands of messages is no habit.
    constexpr size_t kEntriesPerLabel = 200;
    const size_t labels = std::count_if(entries.begin(), entries.end(), [&](const Entry& entry) {
      const size_t at = find_marker(entry.id.value, marker);
      return at != kNone && starts_capitalised_word(entry.id.value, at);
    });
    if (labels > entries.size() / kEntriesPerLabel) markers_in_use_ += marker;
  }
  if (markers_in_use_.empty()) return;
  for (const Entry& entry : entries) {
    const std::string& message = entry.id.value;
    for (size_t at = 0; at < message.size();) {
      const size_t end = word_end(message, at);
      if (end > at) words_.insert(lower_case(TextRange{at, end}.of(message)));
      at = end + text::character_at(message, end).size;
    }
  }
}

bool AcceleratorFinder::is_accelerator(std::string_view message, size_t at) const {
  static const text::Pattern label_start = text::regex_pattern(R"(\A(?:<[^<>]*>|\s)*[_&]?\p{Lu})");
  static const text::Pattern label_end = text::regex_pattern(R"((?::|\.\.\.|…) ?\z)");
  static const text::Pattern word_shape = text::regex_pattern(R"(\A(?:\p{L}\p{Ll}*|OK)\z)");
  const bool in_use = markers_in_use_.find(message[at]) != kNone;
  const bool is_short = std::count(message.begin(), message.end(), ' ') < 3 && message.find('%') == kNone;
  if (starts_capitalised_word(message, at)) return in_use || is_short;
  const std::string_view head = TextRange{word_start(message, at), at}.of(message);
  const std::string_view tail = TextRange{at + 1, word_end(message, at + 1)}.of(message);
  const std::string word = std::string(head).append(tail);
  const bool is_word = has_match(word_shape, word);
  const bool is_label = has_match(label_start, message);
  if (head.empty()) return in_use ? is_label || is_short : is_word && is_label && is_short;
  if (!is_word) return false;
  if (is_capital(text::character_at(head, 0).code)) {
    return in_use || (is_short && std::min(head.size(), tail.size()) <= 2);
  }
  return in_use && is_label &&
         (message[at] == '&' || words_.count(lower_case(word)) > 0 || has_match(label_end, message));
}

std::optional<Accelerator> AcceleratorFinder::remove(std::string& message) const {
  for (const char marker : kMarkers) {
    const size_t at = find_marker(message, marker);
    if (at == kNone || !is_accelerator(message, at)) continue;
    const Accelerator accelerator{marker, text::upper_case(text::character_at(message, at + 1).code)};
    message.erase(at, 1);
    text::replace_all(message, std::string(2, marker), std::string(1, marker));
    return accelerator;
  }
  return {};
}

void restore_accelerator(Accelerator accelerator, Inlines& translation) {
  const std::string marker(1, accelerator.marker);
  std::string* best_run = nullptr;
  size_t best_at = 0;
  int best_rank = 0;
  for (Inline& item : translation) {
    if (item.kind != Inline::kText) continue;
    text::replace_all(item.text, marker, marker + marker);
    for_each_place(item.text, [&](size_t at, char32_t letter, bool starts_word) {
      const int rank = text::upper_case(letter) == accelerator.key ? (starts_word ? 4 : 3)
                       : letter < 0x80                             ? 2
                       : is_lower(letter) || is_capital(letter)    ? 1
                                                                   : 0;
      if (rank <= best_rank) return;
      best_run = &item.text;
      best_at = at;
      best_rank = rank;
    });
  }
  if (best_run != nullptr) {
    best_run->insert(best_at, marker);
    return;
  }
  static const text::Pattern ending = text::regex_pattern(R"([.:…：]{1,3}\z)");
  if (translation.empty() || translation.back().kind != Inline::kText) translation.emplace_back();
  std::string& last = translation.back().text;
  std::string key = "(" + marker;
  text::append_utf8(accelerator.key, key);
  const std::vector<TextRange> found = find_matches(ending, last);
  last.insert(found.empty() ? last.size() : found[0].begin, key + ")");
}

}  // namespace tolka::documents::po
