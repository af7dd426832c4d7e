// An n-gram is known by a number, which follows from that of its first n - 1 symbols and its last symbol. So
// each order takes one lookup for each position, and a position whose n-gram has no match takes no more.

#include "metrics/ngrams.h"

#include <algorithm>
#include <unordered_map>

#include "metrics/words.h"

namespace tolka::metrics {
namespace {

constexpr uint32_t kNone = UINT32_MAX;

// Numbers its keys from 0, in the order in which they come.
class Numbering {
 public:
  explicit Numbering(size_t expected) {
    while (bits_ < 16 && (size_t{1} << bits_) < 4 * expected) ++bits_;
    slots_.assign(size_t{1} << bits_, kNone);
    keys_.reserve(slots_.size() / 4);
  }

  void clear() {
    keys_.clear();
    std::fill(slots_.begin(), slots_.end(), kNone);
  }

  size_t size() const { return keys_.size(); }
  uint32_t find(uint64_t key) const { return slots_[place_of(key)]; }

  uint32_t insert(uint64_t key) {
    if (2 * keys_.size() >= slots_.size()) grow();
    uint32_t& slot = slots_[place_of(key)];
    if (slot != kNone) return slot;
    keys_.push_back(key);
    return slot = static_cast<uint32_t>(keys_.size() - 1);
  }

 private:
  size_t place_of(uint64_t key) const {
    size_t place = (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> (64 - bits_);
    while (slots_[place] != kNone && keys_[slots_[place]] != key) place = (place + 1) & (slots_.size() - 1);
    return place;
  }

  void grow() {
    slots_.assign(size_t{1} << ++bits_, kNone);
    for (uint32_t number = 0; number < keys_.size(); ++number) slots_[place_of(keys_[number])] = number;
  }

  int bits_ = 4;
  std::vector<uint32_t> slots_;
  std::vector<uint64_t> keys_;
};

// Makes the numbers of the n-grams at each position those of the next order, and counts how often each
// occurs.
template <typename NumberOf>
void lengthen(std::u32string_view symbols, int n, std::vector<uint32_t>& numbers,
              std::vector<uint32_t>& counts, const NumberOf& number_of) {
  numbers.resize(count_ngrams(symbols, n));
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] != kNone) numbers[i] = number_of(uint64_t{numbers[i]} << 32 | symbols[i + n - 1]);
    if (numbers[i] == kNone) continue;
    if (numbers[i] == counts.size()) counts.push_back(0);
    ++counts[numbers[i]];
  }
}

}  // namespace

std::vector<Symbols> number_words(const std::vector<std::string>& spaced) {
  std::unordered_map<std::string_view, char32_t> numbers;
  std::vector<Symbols> texts;
  for (const std::string& text : spaced) {
    Symbols& symbols = texts.emplace_back();
    for (const std::string_view word : split_words(text))
      symbols += numbers.try_emplace(word, numbers.size()).first->second;
  }
  return texts;
}

std::vector<Index> count_matches(std::u32string_view hypothesis,
                                 const std::vector<std::u32string_view>& references, int orders) {
  std::vector<Index> matches(orders);
  std::vector<uint32_t> ours;
  std::vector<std::vector<uint32_t>> theirs(references.size());
  std::vector<uint32_t> wanted;
  std::vector<uint32_t> offered;
  std::vector<uint32_t> allowed;
  Numbering numbering(hypothesis.size());
  for (int n = 1; n <= orders; ++n) {
    numbering.clear();
    wanted.clear();
    lengthen(hypothesis, n, ours, wanted, [&](uint64_t key) { return numbering.insert(key); });
    allowed.assign(numbering.size(), 0);
    for (size_t i = 0; i < references.size(); ++i) {
      offered.assign(numbering.size(), 0);
      lengthen(references[i], n, theirs[i], offered, [&](uint64_t key) { return numbering.find(key); });
      for (size_t j = 0; j < allowed.size(); ++j) allowed[j] = std::max(allowed[j], offered[j]);
    }
    for (size_t j = 0; j < allowed.size(); ++j) matches[n - 1] += std::min(wanted[j], allowed[j]);
    for (uint32_t& number : ours) number = number == kNone || allowed[number] == 0 ? kNone : number;
  }
  return matches;
}

}  // namespace tolka::metrics
