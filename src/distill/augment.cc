#include <cmath>

#include "corpus/hashing.h"
#include "distill/stage_files.h"
#include "distill/stages.h"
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

}  // namespace

void Augmenting::check() const {
  check_range("--upper", upper, 0.0F, 1.0F);
  check_range("--title", title, 0.0F, 1.0F);
  check_range("--typos", typos, 0.0F, 1.0F);
}

Summary Augmenting::run(const Workplace& place) const {
  prepare_folder(place.folder, {kSourceFile, kTargetFile}, {pairs.source, pairs.target});
  corpus::PairReader reader(pairs);
  PairWriter writer(place.folder);
  Index uppers = 0;
  Index titles = 0;
  Index slips = 0;
  corpus::TextPair pair;
  // A source that stays the same, as in a script with no case, must not be taught a second translation.
  const auto add = [&](const std::string& source, const std::string& target, Index& count) {
    if (source == pair.source) return;
    writer.write(source, target);
    ++count;
  };
  while (reader.next(pair)) {
    writer.write(pair.source, pair.target);
    Dice dice(seed, pair.line);
    if (dice.hits(upper)) add(in_capitals(pair.source, false), in_capitals(pair.target, false), uppers);
    if (dice.hits(title)) add(in_capitals(pair.source, true), in_capitals(pair.target, true), titles);
    if (dice.hits(typos)) add(with_typos(pair.source, dice), pair.target, slips);
    place.progress(pair.line, reader.fraction_read());
  }
  return {{"read", pair.line},
          {"added", {{"upper case", uppers}, {"title case", titles}, {"typos", slips}}},
          {"written", writer.commit()}};
}

}  // namespace tolka::distill
