#include "text/stages/subwords.h"

#include <algorithm>
#include <array>
#include <utility>

#include "text/stages/byte_pieces.h"
#include "text/stages/trie.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

constexpr int32_t kNone = -1;

using ByteIds = std::array<int32_t, 256>;

ByteIds byte_ids(const Vocabulary& vocabulary, std::string (*piece_of)(unsigned char)) {
  ByteIds ids{};
  for (size_t byte = 0; byte < ids.size(); ++byte)
    ids[byte] = vocabulary.find_piece(piece_of(byte)).value_or(kNone);
  return ids;
}

template <typename Visit>
void each_piece(const Vocabulary& vocabulary, const Visit& visit) {
  for (size_t id = 0; id < vocabulary.roles.size(); ++id) {
    if (vocabulary.roles[id] == Vocabulary::Role::kPiece)
      visit(vocabulary.table.pieces()[id], static_cast<int32_t>(id));
  }
}

class Substitutes {
 public:
  Substitutes(const Vocabulary& vocabulary, const Fallback& fallback)
      : fallback_(fallback), bytes_(byte_ids(vocabulary, fallback_piece)) {}

  // The word's tokens so far are those from `first` on.
  void append(std::string_view character, Tokens& tokens, size_t first) const {
    const auto has_piece = [&](unsigned char byte) { return bytes_[byte] != kNone; };
    if (fallback_.to_bytes && std::all_of(character.begin(), character.end(), has_piece)) {
      for (const unsigned char byte : character) tokens.push_back(bytes_[byte]);
    } else if (fallback_.unknown) {
      const bool is_in_run = tokens.size() > first && tokens.back() == *fallback_.unknown;
      if (!is_in_run || !fallback_.fuses_unknown) tokens.push_back(*fallback_.unknown);
    }
  }

 private:
  Fallback fallback_;
  ByteIds bytes_;
};

class BytePairs final : public SubwordModel {
 public:
  BytePairs(const Vocabulary& vocabulary, std::vector<Merge> merges, const BytePairOptions& options)
      : merges_(std::move(merges)),
        is_byte_level_(options.is_byte_level),
        bytes_(byte_ids(vocabulary, byte_level_piece)),
        substitutes_(vocabulary, options.fallback) {
    std::vector<std::string> words(vocabulary.roles.size());
    Workspace workspace;
    each_piece(vocabulary, [&](const std::string& piece, int32_t id) {
      if (!is_byte_level_ && character_at(piece, 0).size == piece.size()) characters_.insert(piece, id);
    });
    each_piece(vocabulary, [&](const std::string& piece, int32_t id) {
      std::string word = is_byte_level_ ? byte_level_bytes(piece).value_or("") : piece;
      if (!options.prefers_whole_words) merge(word, workspace);
      if (options.prefers_whole_words || (workspace.word.size() == 1 && workspace.word[0] == id)) {
        words[id] = std::move(word);
      }
    });
    whole_words_ = PieceTable(std::move(words));
  }

  void encode(std::string_view word, Tokens& tokens, Workspace& workspace) const override {
    if (const std::optional<int32_t> whole = whole_words_.find(word)) return tokens.push_back(*whole);
    merge(word, workspace);
    tokens.insert(tokens.end(), workspace.word.begin(), workspace.word.end());
  }

 private:
  void merge(std::string_view word, Workspace& workspace) const {
    Tokens& symbols = workspace.word;
    symbols.clear();
    while (!word.empty()) {
      const std::string_view symbol = word.substr(0, is_byte_level_ ? 1 : character_at(word, 0).size);
      const int32_t id = is_byte_level_ ? bytes_[static_cast<unsigned char>(word[0])]
                                        : characters_.longest_prefix(symbol).value;
      id != kNone ? symbols.push_back(id) : substitutes_.append(symbol, symbols, 0);
      word.remove_prefix(symbol.size());
    }
    merges_.apply(symbols, workspace.merges);
  }

  BytePairMerges merges_;
  bool is_byte_level_;
  ByteIds bytes_;
  Trie characters_;
  Substitutes substitutes_;
  PieceTable whole_words_;  // Those that become one token, as most do.
};

// Finds the likeliest way to cut a word, by Viterbi's method.
class Unigram final : public SubwordModel {
 public:
  Unigram(const Vocabulary& vocabulary, std::vector<double> scores, const Fallback& fallback)
      : scores_(std::move(scores)), substitutes_(vocabulary, fallback) {
    constexpr double kUnknownPenalty = 10;
    unknown_score_ = *std::min_element(scores_.begin(), scores_.end()) - kUnknownPenalty;
    each_piece(vocabulary, [&](const std::string& piece, int32_t id) { pieces_.insert(piece, id); });
  }

  void encode(std::string_view word, Tokens& tokens, Workspace& workspace) const override {
    std::vector<Workspace::Path>& paths = workspace.paths;  // The best to each byte.
    paths.assign(word.size() + 1, {});
    for (size_t start = 0, size = 0; start < word.size(); start += size) {
      const auto offer = [&](Trie::Match piece, double score) {
        Workspace::Path& path = paths[start + piece.size];
        score += paths[start].score;
        if (path.last_size == 0 || score > path.score) path = {score, piece.size, piece.value};
      };
      size = character_at(word, start).size;
      bool is_known = false;
      pieces_.each_prefix(word.substr(start), [&](Trie::Match piece) {
        offer(piece, scores_[piece.value]);
        is_known = is_known || piece.size == size;
      });
      if (!is_known) offer({size, kNone}, unknown_score_);
    }

    // Turns the best path around, so that each of its pieces is noted where it starts.
    Workspace::Path piece = paths.back();
    for (size_t at = word.size(); at > 0;) std::swap(piece, paths[at -= piece.last_size]);
    const size_t first = tokens.size();
    for (size_t at = 0; at < word.size(); at += piece.last_size) {
      piece = paths[at];
      piece.last_id != kNone ? tokens.push_back(piece.last_id)
                             : substitutes_.append(word.substr(at, piece.last_size), tokens, first);
    }
  }

 private:
  std::vector<double> scores_;
  double unknown_score_;
  Trie pieces_;
  Substitutes substitutes_;
};

// Takes the longest piece that fits, again and again.
class WordPiece final : public SubwordModel {
 public:
  WordPiece(const Vocabulary& vocabulary, const std::string& prefix, int32_t unknown, size_t max_characters)
      : unknown_(unknown), max_characters_(max_characters) {
    each_piece(vocabulary, [&](std::string_view piece, int32_t id) {
      first_pieces_.insert(piece, id);
      if (piece.substr(0, prefix.size()) == prefix) later_pieces_.insert(piece.substr(prefix.size()), id);
    });
  }

  void encode(std::string_view word, Tokens& tokens, Workspace& /*workspace*/) const override {
    size_t characters = 0;
    for (size_t at = 0; at < word.size(); at += character_at(word, at).size) ++characters;
    if (characters > max_characters_) return tokens.push_back(unknown_);
    const size_t first = tokens.size();
    while (!word.empty()) {
      const Trie::Match piece = (tokens.size() == first ? first_pieces_ : later_pieces_).longest_prefix(word);
      if (piece.size == 0) {
        tokens.resize(first);
        return tokens.push_back(unknown_);
      }
      tokens.push_back(piece.value);
      word.remove_prefix(piece.size);
    }
  }

 private:
  int32_t unknown_;
  size_t max_characters_;
  Trie first_pieces_;
  Trie later_pieces_;
};

}  // namespace

std::unique_ptr<SubwordModel> byte_pair_model(const Vocabulary& vocabulary, std::vector<Merge> merges,
                                              const BytePairOptions& options) {
  const auto is_barred = [&](const Merge& merge) {
    return vocabulary.roles[merge.joined] != Vocabulary::Role::kPiece;
  };
  merges.erase(std::remove_if(merges.begin(), merges.end(), is_barred), merges.end());
  return std::make_unique<BytePairs>(vocabulary, std::move(merges), options);
}

std::unique_ptr<SubwordModel> unigram_model(const Vocabulary& vocabulary, std::vector<double> scores,
                                            const Fallback& fallback) {
  return std::make_unique<Unigram>(vocabulary, std::move(scores), fallback);
}

std::unique_ptr<SubwordModel> wordpiece_model(const Vocabulary& vocabulary, const std::string& prefix,
                                              int32_t unknown, size_t max_characters) {
  return std::make_unique<WordPiece>(vocabulary, prefix, unknown, max_characters);
}

}  // namespace tolka::text
