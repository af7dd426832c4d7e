#include "corpus/vocabulary.h"

#include <sentencepiece_trainer.h>

#include <algorithm>

#include "core/dtype.h"
#include "core/error.h"
#include "core/ranges.h"
#include "text/sentencepiece_file.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

constexpr int kMinSize = 16;
constexpr int kMaxSize = 1 << 20;

class LineIterator : public sentencepiece::SentenceIterator {
 public:
  explicit LineIterator(std::vector<std::string> lines) : lines_(std::move(lines)) {}

  bool done() const override { return lines_.empty(); }
  void Next() override { lines_.pop_back(); }  // The trainer keeps a copy of its own.
  const std::string& value() const override { return lines_.back(); }
  sentencepiece::util::Status status() const override { return {}; }

 private:
  std::vector<std::string> lines_;
};

template <typename Visit>
void for_each_character(std::string_view line, const Visit& visit) {
  for (size_t at = 0; at < line.size();) {
    const text::Character character = text::character_at(line, at);
    visit(character.code);
    at += character.size;
  }
}

// Puts spaces in place of all but the `limit` commonest characters. SentencePiece's own character_coverage
// cannot be set low enough for a large alphabet and a small vocabulary.
void limit_alphabet(std::vector<std::string>& lines, size_t limit) {
  constexpr char32_t kCodes = 0x110000;
  std::vector<Index> counts(kCodes);
  for (const std::string& line : lines) for_each_character(line, [&](char32_t code) { ++counts[code]; });
  std::vector<char32_t> alphabet;
  for (char32_t code = 0; code < kCodes; ++code) {
    if (counts[code] > 0) alphabet.push_back(code);
  }
  if (alphabet.size() <= limit) return;

  std::stable_sort(alphabet.begin(), alphabet.end(),
                   [&](char32_t a, char32_t b) { return counts[a] > counts[b]; });
  for (size_t rank = limit; rank < alphabet.size(); ++rank) counts[alphabet[rank]] = 0;
  for (std::string& line : lines) {
    std::string kept;
    for_each_character(line, [&](char32_t code) { text::append_utf8(counts[code] > 0 ? code : U' ', kept); });
    line = std::move(kept);
  }
}

void check_request(const std::vector<std::string>& lines, int size) {
  check_range("the vocabulary size", size, kMinSize, kMaxSize);
  require(!std::all_of(lines.begin(), lines.end(), text::is_blank),
          "there is no text to learn a vocabulary from");
}

void check_result(const sentencepiece::util::Status& status, int size) {
  if (!status.ok())
    fail("cannot learn a vocabulary of {} pieces; SentencePiece says: {}", size, status.message());
}

}  // namespace

std::string learn_vocabulary(std::vector<std::string> lines, int size) {
  check_request(lines, size);
  limit_alphabet(lines, size / 4 * 3);
  LineIterator iterator(std::move(lines));
  std::string model;
  // The model records the number of threads, and only normalising the text would use more than one.
  const auto status =
      sentencepiece::SentencePieceTrainer::Train({{"model_type", "bpe"},
                                                  {"vocab_size", std::to_string(size)},
                                                  {"hard_vocab_limit", "false"},
                                                  {"character_coverage", "1"},
                                                  {"eos_id", std::to_string(kLearntEndId)},
                                                  {"unk_id", std::to_string(kLearntUnknownId)},
                                                  {"bos_id", "-1"},
                                                  {"num_threads", "1"},
                                                  {"minloglevel", "2"}},
                                                 &iterator, &model);
  check_result(status, size);
  return model;
}

std::string learn_vocabulary_by_flags(std::vector<std::string> lines, int size, const std::string& flags) {
  check_request(lines, size);
  LineIterator iterator(std::move(lines));
  std::string model;
  text::quieten_sentencepiece();
  const std::string all =
      fmt::format("--vocab_size={} --eos_id={} --unk_id={} --bos_id=-1 --minloglevel=2{}{}", size,
                  kLearntEndId, kLearntUnknownId, flags.empty() ? "" : " ", flags);
  check_result(sentencepiece::SentencePieceTrainer::Train(all, &iterator, &model), size);
  return model;
}

}  // namespace tolka::corpus
