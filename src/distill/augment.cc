#include <cmath>

#include "api/translation/model_input.h"
#include "corpus/hashing.h"
#include "distill/stage_files.h"
#include "distill/stages.h"
#include "distill/word_pairs.h"
#include "text/unicode.h"

namespace tolka::distill {
namespace {

// A line's draws depend on the seed and on its number alone.
class Dice {
 public:
  Dice(Index seed, Index line) : key_(corpus::mix(seed, line)) {}

  size_t below(size_t count) { return corpus::mix(key_, drawn_++) % count; }
  bool hits(float chance) { return static_cast<float>(below(1 << 24)) < std::ldexp(chance, 24); }

 private:
  uint64_t key_;
  uint64_t drawn_ = 0;
};

std::u32string characters_of(std::string_view line) {
  std::u32string codes;
  for (size_t at = 0; at < line.size();) {
    const auto [code, size] = text::character_at(line, at);
    codes += code;
    at += size;
  }
  return codes;
}

// Of every letter, or of each word's first.
std::string in_capitals(std::string_view line, bool only_first) {
  std::string result;
  bool starts_word = true;
  for (const char32_t code : characters_of(line)) {
    if (code == U'ß' && !only_first) {
      result += "SS";
    } else {
      text::append_utf8(starts_word || !only_first ? text::upper_case(code) : code, result);
    }
    starts_word = text::is_space(code) || (starts_word && !text::is_letter(code) && !text::is_digit(code));
  }
  return result;
}

// One slip, and another for about every sixty letters. A wrong letter comes from the line itself, which suits
// any script and keyboard.
std::string with_typos(std::string_view line, Dice& dice) {
  constexpr float kFurtherChance = 1.0F / 60;
  std::u32string codes = characters_of(line);
  std::vector<size_t> letters;
  for (size_t i = 0; i < codes.size(); ++i) {
    if (text::is_letter(codes[i])) letters.push_back(i);
  }
  if (letters.size() < 2) return std::string(line);
  const size_t certain = letters[dice.below(letters.size())];
  std::string result;
  for (size_t i = 0; i < codes.size(); ++i) {
    if (i == certain || (text::is_letter(codes[i]) && dice.hits(kFurtherChance))) {
      enum Slip { kMiss, kDouble, kReplace, kSwap, kSlips };
      const size_t slip = dice.below(kSlips);
      if (slip == kMiss) continue;
      if (slip == kDouble) text::append_utf8(codes[i], result);
      if (slip == kReplace) codes[i] = codes[letters[dice.below(letters.size())]];
      if (slip == kSwap && i + 1 < codes.size()) {
        std::swap(codes[i], codes[i + 1]);
        text::append_utf8(codes[i++], result);
      }
    }
    text::append_utf8(codes[i], result);
  }
  return result;
}

// Changes both sides of a pair alike, as the pipeline of translation changes a sentence before a model sees
// it.
class Dresser {
 public:
  Dresser(const corpus::TextPair& pair, WordPairs& words, Dice& dice)
      : pair_(pair), words_(words), dice_(dice) {
    constexpr size_t kMostPlaces = 3;
    places_ = words.find(pair);
    const size_t count = 1 + dice.below(kMostPlaces);
    while (places_.size() > count)
      places_.erase(places_.begin() + static_cast<Index>(dice.below(places_.size())));
  }

  // In place of words, as for a placeholder or an address; or at an end of the line, as for an emoji.
  std::pair<std::string, std::string> with_stand_ins() {
    if (places_.empty() || dice_.below(4) == 0) {
      const std::string sign = stand_in();
      if (sign.empty()) return {pair_.source, pair_.target};
      if (dice_.below(2) == 0) return {sign + " " + pair_.source, sign + " " + pair_.target};
      return {pair_.source + " " + sign, pair_.target + " " + sign};
    }
    for (const auto& [source, target] : places_) {
      if (const std::string name = stand_in(); !name.empty()) edits_.push_back({source, target, name, name});
    }
    return edited();
  }

  // Around words: signs, or the stand-ins of two tags that the pipeline cannot pair.
  std::pair<std::string, std::string> with_marks() {
    constexpr std::array<const char*, 5> kSigns{"()", "[]", "\"\"", "**", "__"};
    for (const auto& [source, target] : places_) {
      const std::string signs = kSigns[dice_.below(kSigns.size())];
      const bool are_signs = words_.has_characters(signs) && dice_.below(2) == 0;
      const std::string open = are_signs ? signs.substr(0, 1) : stand_in() + " ";
      const std::string close = are_signs ? signs.substr(1) : " " + stand_in();
      if (open == " " || close == " ") continue;
      edits_.push_back({source, target, fmt::format("{}{}{}", open, source, close),
                        fmt::format("{}{}{}", open, target, close)});
    }
    return edited();
  }

 private:
  struct Edit {
    std::string_view source;
    std::string_view target;
    std::string new_source;
    std::string new_target;
  };

  // A name, or else a number. Empty if the vocabulary would lack its characters, or the pair has it already.
  std::string stand_in() {
    const auto suits = [&](const std::string& text) {
      return words_.has_characters(text) && (pair_.source + pair_.target).find(text) == std::string::npos;
    };
    if (std::string name = api::stand_in_name(names_ + 1); dice_.below(4) > 0 && suits(name)) {
      ++names_;
      return name;
    }
    const std::string number = std::to_string(api::kStandInNumbers[numbers_++]);
    return suits(number) ? number : "";
  }

  std::string edited(const std::string& line, std::string_view Edit::*word, std::string Edit::*replacement) {
    std::sort(edits_.begin(), edits_.end(),
              [&](const Edit& a, const Edit& b) { return (a.*word).data() > (b.*word).data(); });
    std::string result = line;
    for (const Edit& edit : edits_)
      result.replace((edit.*word).data() - line.data(), (edit.*word).size(), edit.*replacement);
    return result;
  }

  std::pair<std::string, std::string> edited() {
    return {edited(pair_.source, &Edit::source, &Edit::new_source),
            edited(pair_.target, &Edit::target, &Edit::new_target)};
  }

  const corpus::TextPair& pair_;
  WordPairs& words_;
  Dice& dice_;
  std::vector<std::pair<std::string_view, std::string_view>> places_;
  std::vector<Edit> edits_;
  size_t names_ = 0;
  size_t numbers_ = 0;
};

}  // namespace

void Augmenting::check() const {
  check_range("--upper", upper, 0.0F, 1.0F);
  check_range("--title", title, 0.0F, 1.0F);
  check_range("--typos", typos, 0.0F, 1.0F);
  check_range("--stand-ins", stand_ins, 0.0F, 1.0F);
  check_range("--marks", marks, 0.0F, 1.0F);
}

Summary Augmenting::run(const Workplace& place) const {
  prepare_folder(place.folder, {kSourceFile, kTargetFile}, {pairs.source, pairs.target});
  corpus::PairReader reader(pairs);
  // The first pairs are kept, as the input may be a pipe.
  std::deque<corpus::TextPair> first = WordPairs::read_sample(reader);
  WordPairs words(first);
  PairWriter writer(place.folder);
  Index uppers = 0;
  Index titles = 0;
  Index slips = 0;
  Index with_stand_ins = 0;
  Index with_marks = 0;
  corpus::TextPair pair;
  // A source that stays the same, as in a script with no case, must not be taught a second translation.
  const auto add = [&](const std::string& source, const std::string& target, Index& count) {
    if (source == pair.source) return;
    writer.write(source, target);
    ++count;
  };
  const auto next = [&] {
    if (first.empty()) return reader.next(pair);
    pair = std::move(first.front());
    first.pop_front();
    return true;
  };
  while (next()) {
    writer.write(pair.source, pair.target);
    Dice dice(seed, pair.line);
    if (dice.hits(upper)) add(in_capitals(pair.source, false), in_capitals(pair.target, false), uppers);
    if (dice.hits(title)) add(in_capitals(pair.source, true), in_capitals(pair.target, true), titles);
    if (dice.hits(typos)) add(with_typos(pair.source, dice), pair.target, slips);
    if (dice.hits(stand_ins)) {
      const auto [source, target] = Dresser(pair, words, dice).with_stand_ins();
      add(source, target, with_stand_ins);
    }
    if (dice.hits(marks)) {
      const auto [source, target] = Dresser(pair, words, dice).with_marks();
      add(source, target, with_marks);
    }
    place.progress(pair.line, reader.fraction_read());
  }
  return {{"read", pair.line},
          {"added",
           {{"upper case", uppers},
            {"title case", titles},
            {"typos", slips},
            {"stand-ins", with_stand_ins},
            {"marks", with_marks}}},
          {"written", writer.commit()}};
}

}  // namespace tolka::distill
