#include "api/translation/restoring.h"

#include <utility>

#include "api/translation/characters.h"
#include "core/ascii.h"

namespace tolka::api {
namespace {

constexpr float kMostly = 0.5F;
constexpr size_t kNoDemand = SIZE_MAX;

bool is_wordy(char32_t code) {
  return text::is_letter(code) || text::is_digit(code);
}

bool has_wordy(std::string_view text) {
  return skip_forward(text, 0, [](char32_t code) { return !is_wordy(code); }) < text.size();
}

// Its origins are in the model's text.
struct Slot : Word {
  size_t demand = kNoDemand;
};
using Slots = std::vector<Slot>;

// Makes one slot of the words of each occurrence, and leaves out the surplus ones.
Slots slots_of(std::vector<Word> words, const std::vector<Occurrence>& occurrences) {
  Slots slots;
  size_t end = 0;
  bool follows_surplus = false;
  for (Word& word : words) {
    const size_t start = end + word.gap.size();
    end = start + word.text.size();
    const auto found = first_after(occurrences, start);
    const bool is_in_one = found != occurrences.end() && found->span.start <= start;
    if (is_in_one && (found->demand == Occurrence::kSurplus || found->span.start < start)) {
      follows_surplus = found->demand == Occurrence::kSurplus;
      continue;
    }
    if (std::exchange(follows_surplus, false) && word.gap.empty() && has_wordy(word.text)) word.gap = " ";
    if (slots.empty()) word.gap.clear();
    if (!word.text.empty()) slots.push_back({std::move(word), is_in_one ? found->demand : kNoDemand});
  }
  return slots;
}

// In place of the words that the model made of it, or else after the translation of the word before it.
void insert_missing(const ModelInput& input, size_t index, Slots& slots) {
  const Span seen = input.demands[index].seen;
  const auto share = [&](size_t i, Span span) {
    return slots[i].demand == kNoDemand && has_wordy(slots[i].text) ? share_within(slots[i], span) : 0;
  };
  const auto best_for = [&](const auto& share_of) {
    size_t best = 0;
    for (size_t i = 0; i < slots.size(); ++i) best = share_of(i) > share_of(best) ? i : best;
    return best;
  };
  Span place;
  if (const size_t best = best_for([&](size_t i) { return share(i, seen); });
      !slots.empty() && share(best, seen) > kMostly) {
    place = {best, best + 1};
    while (place.start > 0 && share(place.start - 1, seen) > kMostly) --place.start;
    while (place.end < slots.size() && share(place.end, seen) > kMostly) ++place.end;
  } else if (!slots.empty() && has_wordy(input.text.substr(0, seen.start))) {
    const size_t end = skip_back(input.text, seen.start, [](char32_t code) { return !is_wordy(code); });
    const Span before{
        std::min(skip_back(input.text, end, is_in_spaced_word), text::character_start(input.text, end - 1)),
        end};
    const auto is_from_before = [&](size_t i) {
      return slots[i].demand == kNoDemand                           ? share(i, before)
             : input.demands[slots[i].demand].seen.overlaps(before) ? 2
                                                                    : 0;
    };
    size_t after = best_for(is_from_before) + 1;
    if (!has_wordy(input.text.substr(seen.end)) || is_from_before(after - 1) == 0) after = slots.size();
    while (after == slots.size() && after > 1 && slots[after - 1].demand == kNoDemand &&
           !has_wordy(slots[after - 1].text))
      --after;
    while (after < slots.size() && slots[after].gap.empty() &&
           is_in_spaced_word(code_at(slots[after].text, 0)))
      ++after;
    place = {after, after};
  }
  const std::string gap = place.start == 0 ? "" : place.empty() ? " " : slots[place.start].gap;
  auto at = slots.erase(slots.begin() + static_cast<Index>(place.start),
                        slots.begin() + static_cast<Index>(place.end));
  if (place.empty() && place.start == 0 && at != slots.end() && has_wordy(at->text)) at->gap = " ";
  slots.insert(at, {{gap, "X"}, index});
}

// printf fills them in their order, wherever the grammar would have them.
void keep_order(const std::vector<Demand>& demands, Slots& slots) {
  size_t next = 0;
  for (Slot& slot : slots) {
    if (slot.demand == kNoDemand || !demands[slot.demand].is_positional) continue;
    while (!demands[next].is_positional) ++next;
    slot.demand = next++;
  }
}

// A demand stays apart from its neighbours, unless it clung to them in the source too.
void mend_gaps(std::string_view source, Span sentence, const Demand& demand, size_t i, Slots& slots) {
  const char32_t source_before =
      demand.span.start > sentence.start ? code_before(source, demand.span.start) : ' ';
  const char32_t source_after = demand.span.end < sentence.end ? code_at(source, demand.span.end) : ' ';
  const auto clings = [](char32_t code) { return is_cased(code) || text::is_digit(code); };
  if (i > 0) {
    const char32_t before = code_before(slots[i - 1].text, slots[i - 1].text.size());
    constexpr std::u32string_view kOpening = U"([\"'„“‘‚";
    const bool is_opened = text::is_one_of(source_before, kOpening) && text::is_one_of(before, kOpening);
    const bool clung =
        demand.has_stand_in && clings(source_before) && clings(before) && slots[i - 1].demand == kNoDemand;
    if (clung || is_opened || (source_before == before && text::is_one_of(before, U"-/"))) {
      slots[i].gap.clear();
    } else if (slots[i].gap.empty() && clings(before)) {
      slots[i].gap = " ";
    }
  }
  if (i + 1 == slots.size()) return;
  Slot& next = slots[i + 1];
  const char32_t after = code_at(next.text, 0);
  if (demand.has_stand_in && clings(source_after) && clings(after)) {
    next.gap.clear();
  } else if (next.gap.empty() && (demand.has_stand_in ? clings(after) : is_capital(after))) {
    next.gap = " ";
  }
}

// A no-break space reaches a model as a plain one. It comes back after its number, or between its two words.
void restore_spaces(std::string_view source, Slots& slots) {
  const std::vector<Word> words = words_of(source);
  for (size_t i = 1; i < words.size(); ++i) {
    if (is_ascii(words[i].gap)) continue;
    const std::string& before = words[i - 1].text;
    for (size_t j = 1; j < slots.size(); ++j) {
      if (slots[j].gap != " " || slots[j - 1].text != before ||
          (!has_digit(before) && slots[j].text != words[i].text))
        continue;
      slots[j].gap = words[i].gap;
      break;
    }
  }
}

bool has_other_space(std::string_view text) {
  const auto is_other = [](char32_t code) { return code < 0x80 || !text::is_space(code); };
  return !is_ascii(text) && skip_forward(text, 0, is_other) < text.size();
}

void restore_capitals(Span seen, std::string_view language, Slots& slots) {
  float most = 0;
  for (const Slot& slot : slots) most = std::max(most, has_letter(slot.text) ? share_within(slot, seen) : 0);
  for (Slot& slot : slots) {
    const float share = share_within(slot, seen);
    if (share > kMostly || (share == most && most > kMostly / 2))
      slot.text = in_capitals(slot.text, language);
  }
}

}  // namespace

std::vector<Word> Restorer::words(const Candidate& candidate) const {
  const std::string_view source = sentence.of(passage.text);
  if (candidate.text == input.text && candidate.faults.missing.empty()) return words_of_source();
  const bool had_other_space = has_other_space(source);
  // Most tokenizers make three full stops of an ellipsis.
  const bool had_ellipsis = ends_with(source, "…") && ends_with(candidate.text, "...");
  if (input.demands.empty() && input.capitals.empty() && !input.is_in_capitals && !passage.has_marks() &&
      !had_ellipsis && !had_other_space)
    return {{"", std::string(text::trim(candidate.text))}};

  std::vector<size_t> cuts;
  for (const Occurrence& found : candidate.occurrences)
    cuts.insert(cuts.end(), {found.span.start, found.span.end});
  std::vector<Word> found = words_of(candidate.text, cuts);
  if (candidate.links) {
    estimate_origins(found, input.text, *candidate.links);
  } else if (candidate.source_pieces.empty()) {
    for (Word& word : found) word.origins = {{{0, input.text.size()}, 1}};
  } else {
    align(found, input.text, candidate, tokenizers);
  }
  Slots slots = slots_of(std::move(found), candidate.occurrences);
  if (had_ellipsis && slots.size() > 3 && slots[slots.size() - 3].text == ".") {
    slots.resize(slots.size() - 2);
    slots.back().text = "…";
  }
  for (const size_t missing : candidate.faults.missing) insert_missing(input, missing, slots);
  keep_order(input.demands, slots);
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].demand == kNoDemand) continue;
    const Demand& demand = input.demands[slots[i].demand];
    slots[i].text = demand.term.empty() ? "X" : demand.term;
    slots[i].origins = {{demand.seen, 1}};
    if (demand.term.empty()) slots[i].copy = demand.span;
    mend_gaps(passage.text, sentence, demand, i, slots);
  }
  if (had_other_space) restore_spaces(source, slots);
  for (const Span& seen : input.capitals) restore_capitals(seen, language, slots);

  std::vector<Word> words;
  for (Slot& slot : slots) {
    if (input.is_in_capitals) slot.text = in_capitals(slot.text, language);
    for (Word::Origin& origin : slot.origins) origin.span = input.source_of(origin.span);
    words.push_back(std::move(slot));
  }
  return words;
}

std::vector<Word> Restorer::words_of_source() const {
  std::vector<Word> words;
  size_t done = sentence.start;
  const auto copy_until = [&](size_t end) {
    for (size_t next = done; done < end; done = next) {
      next = done + std::min(Span{done, end}.of(passage.text).find(' ', 1), end - done);
      if (const auto demand = first_after(input.demands, next);
          demand != input.demands.end() && demand->span.start < next)
        next = demand->span.end;
      words.push_back({"", "", {}, {done, next}});
    }
  };
  for (const Demand& demand : input.demands) {
    if (demand.term.empty()) continue;
    copy_until(demand.span.start);
    words.push_back(
        {"", input.is_in_capitals ? in_capitals(demand.term, language) : demand.term, {{demand.span, 1}}});
    done = demand.span.end;
  }
  copy_until(sentence.end);
  return words;
}

}  // namespace tolka::api
