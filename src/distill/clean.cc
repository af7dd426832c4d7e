#include <algorithm>
#include <array>
#include <utility>

#include "api/pair_columns.h"
#include "core/thread_pool.h"
#include "corpus/hashing.h"
#include "distill/disagreements.h"
#include "distill/stage_files.h"
#include "distill/stages.h"
#include "text/line_reader.h"
#include "text/unicode.h"

namespace tolka::distill {
namespace {

// In the order in which they are tried.
enum Fault {
  kEmpty,
  kTooLong,
  kFewLetters,
  kUntranslated,
  kUneven,
  kHeldOut,
  kNumbers,
  kUrls,
  kLanguage,
  kDuplicate,
  kNoFault
};

constexpr std::array<const char*, kNoFault> kFaultNames{
    "empty",    "too long", "few letters", "untranslated", "length ratio",
    "held out", "numbers",  "urls",        "language",     "duplicate"};

// A line with one space for each run of white space and control characters, and none at its ends.
struct Line {
  explicit Line(std::string_view raw) {
    bool has_gap = false;
    for (size_t at = 0; at < raw.size();) {
      const auto [code, size] = text::character_at(raw, at);
      if (text::is_space(code) || code < 0x20 || code == 0x7f) {
        has_gap = !text.empty();
      } else if (code != 0xfeff) {
        text.append(std::exchange(has_gap, false) ? " " : "").append(raw.substr(at, size));
        ++characters;
        if (text::is_letter(code) || text::is_mark(code)) ++letters;
      }
      at += size;
    }
  }

  std::string text;
  int characters = 0;  // Without spaces.
  int letters = 0;
};

using Group = std::vector<std::pair<Line, Line>>;  // Sources and targets.

// Short lines differ by chance, so both sides count as a little longer than they are.
float length_ratio(const Line& source, const Line& target) {
  constexpr int kSlack = 10;
  return static_cast<float>(target.characters + kSlack) / static_cast<float>(source.characters + kSlack);
}

// Of 64-bit hashes, in 11 to 21 bytes each. Among 100 million lines, two share one with a chance of 0.03%.
class LineSet {
 public:
  // False if it was there already.
  bool insert(uint64_t key) {
    std::vector<uint64_t>& slots = parts_[key >> 56];
    size_t& count = counts_[key >> 56];
    if (4 * (count + 1) > 3 * slots.size()) {
      for (const uint64_t old :
           std::exchange(slots, std::vector<uint64_t>(std::max<size_t>(2 * slots.size(), 16)))) {
        if (old != 0) slots[place_of(old, slots)] = old;
      }
    }
    if (std::exchange(slots[place_of(key, slots)], key) == key) return false;
    ++count;
    return true;
  }

  bool has(uint64_t key) const {
    const std::vector<uint64_t>& slots = parts_[key >> 56];
    return !slots.empty() && slots[place_of(key, slots)] == key;
  }

 private:
  static size_t place_of(uint64_t key, const std::vector<uint64_t>& slots) {
    size_t place = key & (slots.size() - 1);
    while (slots[place] != 0 && slots[place] != key) place = (place + 1) & (slots.size() - 1);
    return place;
  }

  // They grow one at a time, so that there are never two copies of all.
  std::array<std::vector<uint64_t>, 256> parts_;
  std::array<size_t, 256> counts_{};
};

uint64_t key_of(std::string_view first, std::string_view second = {}) {
  corpus::Fingerprint fingerprint;
  fingerprint.add(first);
  fingerprint.add(second);
  return std::max<uint64_t>(fingerprint.value(), 1);
}

class Cleaner {
 public:
  Cleaner(const Cleaning& settings, const Workplace& place)
      : settings_(settings),
        place_(place),
        pool_(place.load.threads > 0 ? place.load.threads : usable_cores()) {
    for (const std::string& path : settings.excluded) {
      text::LineReader reader(path);
      for (std::string line; reader.next(line);) held_out_.insert(key_of(Line(line).text));
    }
  }

  void clean_text(const std::string& path, LineWriter& writer) {
    text::LineReader reader(path, settings_.encoding);
    Group group;
    const auto next = [&](corpus::TextPair& pair) { return reader.next(pair.source); };
    while (read_group(next, group)) {
      if (read_ == 0)
        source_language_ = language_of(group, &Group::value_type::first, settings_.from, "text");
      const auto fault_of_text = [&](const Line& line, const Line& /*none*/) {
        const Fault fault = fault_of(line);
        return fault == kNoFault && source_language_.is_foreign(line.text) ? kLanguage : fault;
      };
      const std::vector<Fault> faults = find_faults(group, fault_of_text);
      for (size_t i = 0; i < group.size(); ++i) {
        if (admits(faults[i], key_of(group[i].first.text), reader.fraction_read()))
          writer.write(group[i].first.text);
      }
    }
  }

  // Languages differ in their lengths, so a pair is held against the median of the first ones.
  void clean_pairs(const corpus::ParallelFiles& files, PairWriter& writer) {
    corpus::PairReader reader(files);
    Group group;
    const auto next = [&](corpus::TextPair& pair) {
      const bool has_pair = reader.next(pair);
      require(pair.weights.empty(),
              "{} has a column of ids or weights, which cleaning would lose; remove it with `cut -f1,2`",
              files.name());
      return has_pair;
    };
    while (read_group(next, group)) {
      if (read_ == 0) {
        source_language_ = language_of(group, &Group::value_type::first, settings_.from, "source");
        target_language_ = language_of(group, &Group::value_type::second, settings_.to, "target");
      }
      if (!usual_ratio_) usual_ratio_ = median_ratio(group);
      const std::vector<Fault> faults = find_faults(
          group, [&](const Line& source, const Line& target) { return fault_of(source, target); });
      for (size_t i = 0; i < group.size(); ++i) {
        const auto& [source, target] = group[i];
        if (admits(faults[i], key_of(source.text, target.text), reader.fraction_read()))
          writer.write(source.text, target.text);
      }
    }
  }

  Summary summary() const {
    Summary dropped = Summary::object();
    for (size_t fault = 0; fault < kFaultNames.size(); ++fault) {
      if (settings_.texts.empty() ||
          (fault != kUntranslated && fault != kUneven && fault != kNumbers && fault != kUrls))
        dropped[kFaultNames[fault]] = counts_[fault];
    }
    require(counts_[kNoFault] > 0, "none of the {} lines is left; those dropped are {}", read_,
            dropped.dump());
    return {{"read", read_}, {"dropped", dropped}, {"written", counts_[kNoFault]}};
  }

 private:
  // Detecting languages takes most of the stage's time.
  std::vector<Fault> find_faults(const Group& group,
                                 const std::function<Fault(const Line&, const Line&)>& find) {
    std::vector<Fault> faults(group.size());
    pool_.run(static_cast<Index>(group.size()), 64, [&](Index first, Index last, int /*thread*/) {
      for (Index i = first; i < last; ++i) faults[i] = find(group[i].first, group[i].second);
    });
    return faults;
  }

  bool drops(Fault fault) const {
    return std::count(settings_.allowed.begin(), settings_.allowed.end(), kFaultNames[fault]) == 0;
  }

  LanguageCheck language_of(const Group& group, Line Group::value_type::*side, const std::string& code,
                            const char* name) const {
    constexpr Index kSampleLines = 2000;
    if (!drops(kLanguage)) return {};
    std::vector<std::string_view> sample;
    const corpus::Permutation order(static_cast<Index>(group.size()), 1);
    for (Index i = 0; i < std::min<Index>(kSampleLines, static_cast<Index>(group.size())); ++i)
      sample.push_back((group[order[i]].*side).text);
    LanguageCheck check(code, sample);
    if (!check.remark.empty())
      place_.note(fmt::format("the {}'s language is not checked, as {}", name, check.remark));
    return check;
  }

  template <typename Next>
  static bool read_group(const Next& next, Group& group) {
    constexpr size_t kGroupBytes = 4 << 20;
    group.clear();
    size_t bytes = 0;
    for (corpus::TextPair pair; bytes < kGroupBytes && next(pair);) {
      group.emplace_back(Line(pair.source), Line(pair.target));
      bytes += sizeof group.back() + pair.source.size() + pair.target.size();
    }
    return !group.empty();
  }

  static std::optional<float> median_ratio(const Group& group) {
    std::vector<float> ratios;
    for (const auto& [source, target] : group) {
      if (source.letters > 0 && target.letters > 0 && source.text != target.text)
        ratios.push_back(length_ratio(source, target));
    }
    if (ratios.empty()) return std::nullopt;
    std::sort(ratios.begin(), ratios.end());
    return ratios[ratios.size() / 2];
  }

  Fault fault_of(const Line& line) const {
    if (text::is_blank(line.text)) return kEmpty;
    if (line.characters > settings_.max_characters) return kTooLong;
    if (static_cast<float>(line.letters) < settings_.min_letters * static_cast<float>(line.characters))
      return kFewLetters;
    return held_out_.has(key_of(line.text)) ? kHeldOut : kNoFault;
  }

  Fault fault_of(const Line& source, const Line& target) const {
    const float ratio = length_ratio(source, target) / usual_ratio_.value_or(1);
    const Fault fault =
        std::min({fault_of(source), fault_of(target), source.text == target.text ? kUntranslated : kNoFault,
                  std::max(ratio, 1 / ratio) > settings_.max_ratio ? kUneven : kNoFault});
    if (fault != kNoFault) return fault;
    if (drops(kNumbers) && have_other_numbers(source.text, target.text)) return kNumbers;
    if (drops(kUrls) && have_other_urls(source.text, target.text)) return kUrls;
    return source_language_.is_foreign(source.text) || target_language_.is_foreign(target.text) ? kLanguage
                                                                                                : kNoFault;
  }

  bool admits(Fault fault, uint64_t key, std::optional<double> fraction) {
    if (fault == kNoFault && !seen_.insert(key)) fault = kDuplicate;
    ++counts_[fault];
    place_.progress(++read_, fraction);
    return fault == kNoFault;
  }

  const Cleaning& settings_;
  const Workplace& place_;
  ThreadPool pool_;
  LineSet held_out_;
  LineSet seen_;
  std::optional<float> usual_ratio_;
  LanguageCheck source_language_;
  LanguageCheck target_language_;
  std::array<Index, kNoFault + 1> counts_{};
  Index read_ = 0;
};

}  // namespace

void Cleaning::check() const {
  require<OptionError>(sources.size() == targets.size(), "give a --target for each --source");
  require<OptionError>(texts.empty() != (sources.empty() && tsvs.empty()),
                       "give either pairs, as --source and --target or as --tsv, or one language's --text");
  check_range("--max-characters", max_characters, 1, 1 << 24);
  check_range("--max-ratio", max_ratio, 1.0F, 1e6F);
  check_range("--min-letters", min_letters, 0.0F, 1.0F);
  require<OptionError>(texts.empty() || to.empty(), "--to is for pairs; the language of --text is --from");
  for (const std::string& word : allowed) {
    require<OptionError>(
        word == kFaultNames[kLanguage] || word == kFaultNames[kNumbers] || word == kFaultNames[kUrls],
        "--allow is '{}', but must be language, numbers or urls", printable(word));
  }
}

Summary Cleaning::run(const Workplace& place) const {
  std::vector<std::string> inputs;
  for (const auto* paths : {&sources, &targets, &tsvs, &texts, &excluded})
    inputs.insert(inputs.end(), paths->begin(), paths->end());
  require<OptionError>(std::count(inputs.begin(), inputs.end(), "-") <= 1,
                       "only one input can be standard input");
  prepare_folder(place.folder, {kSourceFile, kTargetFile, kTextFile}, inputs);
  Cleaner cleaner(*this, place);
  if (!texts.empty()) {
    LineWriter writer(place.folder / kTextFile);
    for (const std::string& path : texts) cleaner.clean_text(path, writer);
    Summary summary = cleaner.summary();
    writer.commit();
    return summary;
  }
  PairWriter writer(place.folder);
  for (size_t i = 0; i < sources.size(); ++i)
    cleaner.clean_pairs({sources[i], targets[i], "", "", encoding}, writer);
  for (const std::string& path : tsvs) {
    corpus::ParallelFiles files{"", "", path, "", encoding};
    files.read_header = [&](const std::vector<std::string>& row) { return api::pair_columns(row, from, to); };
    cleaner.clean_pairs(files, writer);
  }
  Summary summary = cleaner.summary();
  writer.commit();
  return summary;
}

}  // namespace tolka::distill
