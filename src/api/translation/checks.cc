#include "api/translation/checks.h"

#include <numeric>

#include "api/translation/characters.h"

namespace tolka::api {
namespace {

constexpr size_t kNowhere = std::string::npos;

// Three of a short unit in a row, or two of a long one. Returns the unit twice, or nothing.
text::Tokens find_loop(const text::Tokens& tokens, const text::Tokenizer& tokenizer) {
  constexpr size_t kLongUnit = 6;
  constexpr size_t kLongestUnit = 32;
  constexpr size_t kLongRun = 12;  // Of digits or signs, which often repeat.
  for (size_t unit = 1; unit <= std::min(kLongestUnit, tokens.size() / 2); ++unit) {
    const size_t needed = unit * (unit < kLongUnit ? 2 : 1);
    for (size_t i = unit, run = 0; i < tokens.size(); ++i) {
      run = tokens[i] == tokens[i - unit] ? run + 1 : 0;
      if (run < needed) continue;
      const auto is_word = [&](int32_t token) {
        return tokenizer.bytes_of(token).size() > 1 && has_letter(tokenizer.bytes_of(token));
      };
      if (run >= kLongRun || std::any_of(&tokens[i - unit], &tokens[i], is_word))
        return {&tokens[i + 1 - 2 * unit], &tokens[i] + 1};
    }
  }
  return {};
}

// About the letters that English would need.
double length_of(std::string_view text) {
  double length = 0;
  for (size_t at = 0; at < text.size();) {
    const auto [code, size] = text::character_at(text, at);
    at += size;
    if (code < 0x80) {
      length += is_in_spaced_word(code) ? 1 : 0;
    } else if ((code >= 0x3400 && code <= 0x9fff) || (code >= 0x20000 && code < 0x40000)) {
      length += 2.8;
    } else if ((code >= 0xac00 && code <= 0xd7a3) || (code >= 0x1200 && code <= 0x137f)) {
      length += 2;  // Korean and Ethiopic have a letter for each syllable.
    } else if (text::is_letter(code) || text::is_mark(code) || text::is_digit(code)) {
      length += code >= 0x3040 && code <= 0x30ff ? 1.3 : 1;
    }
  }
  return length;
}

// The start of a place where the translation has `spelling` and no longer number or word, from `at` on.
size_t find_spelling(std::string_view text, std::string_view spelling, size_t at) {
  const char32_t first = code_at(spelling, 0);
  for (; (at = text.find(spelling, at)) != kNowhere; ++at) {
    const size_t end = at + spelling.size();
    const char32_t before = code_before(text, at);
    const bool is_in_number = (text::is_digit(first) && text::is_digit(before)) ||
                              (text::is_digit(code_before(text, end)) && text::is_digit(code_at(text, end)));
    const bool is_in_word =
        is_in_spaced_word(before) && text::is_letter(first) && is_in_spaced_word(first) && !is_capital(first);
    if (!is_in_number && !is_in_word) return at;
  }
  return kNowhere;
}

// A term may have an ending, and a number its unit.
bool is_glued(std::string_view text, Span span, const Demand& demand) {
  constexpr size_t kLongestEnding = 3;
  const char32_t before = code_before(text, span.start);
  const size_t ending = skip_forward(text, span.end, is_cased) - span.end;
  if (demand.is_number) return false;
  if (is_cased(before) && is_in_spaced_word(code_at(text, span.start))) return true;
  return ending > (demand.has_stand_in ? 0 : kLongestEnding) || is_capital(code_at(text, span.end));
}

}  // namespace

int Faults::cost() const {
  const auto count = [](const auto& list) { return static_cast<int>(list.size()); };
  return blemishes + 2 * count(missing) + (unknown.empty() ? 0 : 2) + (is_reordered ? 3 : 0) +
         4 * count(misplaced) + 3 * count(numbers.lost) + (is_short || is_long ? 6 : 0) +
         (loop.empty() ? 0 : 8) + (is_reply ? 12 : 0) + (is_cut ? 20 : 0);
}

void Checker::check_unknown_tokens(Candidate& candidate) const {
  const text::Tokens& ids = candidate.ids;
  // From the end, so that a letter that is put in moves no place that is yet to be found.
  for (size_t i = ids.size(); i-- > forced_;) {
    if (!target_.is_special(ids[i])) continue;
    text::Tokens word;
    std::string rest;
    for (size_t next = i + 1; next < ids.size() && is_small_letter(code_at(target_.bytes_of(ids[next]), 0));
         ++next) {
      word.push_back(ids[next]);
      rest += target_.bytes_of(ids[next]);
    }
    const std::string before = target_.decode({ids.begin(), ids.begin() + static_cast<Index>(i)});
    const size_t at = rest.empty() ? kNowhere : candidate.text.find(rest, text::trim(before).size());
    const bool starts_word = at != kNowhere && !text::is_letter(code_before(candidate.text, at));
    if (const char32_t capital = starts_word ? capitals_.before(rest) : 0) {
      std::string letter;
      text::append_utf8(capital, letter);
      candidate.text.insert(at, letter);
      continue;
    }
    candidate.faults.unknown.push_back({ids[i]});
    if (word.empty() || i == 0) continue;
    word.insert(word.begin(), ids[i - 1]);
    candidate.faults.unknown.push_back(std::move(word));
  }
}

void Checker::find_demands(Candidate& candidate) const {
  const std::vector<Demand>& demands = input_.demands;
  const std::string& text = candidate.text;
  std::vector<Occurrence>& found = candidate.occurrences;
  const auto claim = [&](const std::string& spelling, size_t demand) {
    for (size_t at = 0; !spelling.empty() && (at = find_spelling(text, spelling, at)) != kNowhere; ++at) {
      const Span span{at, at + spelling.size()};
      if (any_overlaps(found, span)) continue;
      found.insert(first_after(found, at), {span, demand});
      return true;
    }
    return false;
  };
  // One term may be part of another.
  std::vector<size_t> order(demands.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return demands[a].spelling.size() > demands[b].spelling.size();
  });
  Faults& faults = candidate.faults;
  for (const size_t i : order) {
    const Demand& demand = demands[i];
    if (claim(demand.spelling, i) ||
        claim(demand.has_stand_in ? in_lower_case(demand.spelling) : demand.term, i))
      continue;
    // A sentence may well name a thing once that its source names twice.
    const auto is_same_term = [&](const Occurrence& other) {
      return !demand.has_stand_in && demands[other.demand].term == demand.term;
    };
    if (std::any_of(found.begin(), found.end(), is_same_term)) {
      ++faults.blemishes;
    } else {
      faults.missing.push_back(i);
    }
  }
  std::sort(faults.missing.begin(), faults.missing.end());
  size_t last_positional = 0;
  for (const auto& [span, index] : found) {
    faults.blemishes += is_glued(text, span, demands[index]) ? 1 : 0;
    if (!demands[index].is_positional) continue;
    faults.is_reordered = faults.is_reordered || index < last_positional;
    last_positional = index;
  }
  bool has_names = false;
  for (const Demand& demand : demands) {
    has_names = has_names || (demand.has_stand_in && !demand.is_number);
    while (demand.has_stand_in && claim(demand.spelling, Occurrence::kSurplus)) ++faults.blemishes;
  }
  // The model may also count on from the last one.
  for (size_t at = 0; has_names && (at = text.find('X', at)) != kNowhere; ++at) {
    const std::string name = text.substr(at, skip_forward(text, at + 1, text::is_digit) - at);
    if (name.size() > 1 && input_.text.find(name) == kNowhere && claim(name, Occurrence::kSurplus))
      ++faults.blemishes;
  }
}

std::string Checker::source_text() const {
  std::string source = input_.text;
  for (const Demand& demand : input_.demands)
    source.replace(demand.seen.start, demand.seen.size(), demand.seen.size(), '_');
  return source;
}

Candidate Checker::check(Hypothesis hypothesis) const {
  Candidate candidate{std::move(hypothesis), {}, {}};
  Faults& faults = candidate.faults;
  check_unknown_tokens(candidate);
  if (!input_.demands.empty()) find_demands(candidate);
  if (has_digit(input_.text)) {
    std::string translation = candidate.text;
    for (const Occurrence& found : candidate.occurrences)
      translation.replace(found.span.start, found.span.size(), found.span.size(), '_');
    faults.numbers = compare_numbers(source_text(), translation);
  }
  faults.is_cut = candidate.reached_limit;
  faults.loop = find_loop(candidate.ids, target_);
  if (!faults.loop.empty() && !find_loop(input_.tokens, source_).empty()) faults.loop.clear();
  // Few real translations are under half or over twice as long, once they have more than a few words.
  constexpr double kShortSlack = 5;
  constexpr double kLongSlack = 20;
  const double source = length_of(input_.text);
  const double translation = length_of(candidate.text);
  faults.is_short = !faults.is_cut && (translation == 0 || translation < source / 2 - kShortSlack);
  faults.lacks_a_clause =
      translation < 0.8 * source - kShortSlack && !(faults.numbers.lost.empty() && faults.missing.empty());
  faults.is_long = faults.loop.empty() && translation > 2 * source + kLongSlack;
  return candidate;
}

}  // namespace tolka::api
