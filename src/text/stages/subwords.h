// The models that cut a word into pieces. None of them makes a special token from text.
#pragma once

#include <memory>

#include "text/stages/byte_pair_merges.h"
#include "text/stages/vocabulary.h"

namespace tolka::text {

class SubwordModel {
 public:
  // Memory that one thread reuses from word to word.
  struct Workspace {
    struct Path {
      double score = 0;
      size_t last_size = 0;  // Of its last piece; 0 while no path ends here.
      int32_t last_id = 0;
    };

    Tokens word;
    BytePairMerges::Workspace merges;
    std::vector<Path> paths;
  };

  SubwordModel() = default;
  SubwordModel(const SubwordModel&) = delete;
  SubwordModel& operator=(const SubwordModel&) = delete;
  virtual ~SubwordModel() = default;

  // Appends to `tokens`.
  virtual void encode(std::string_view word, Tokens& tokens, Workspace& workspace) const = 0;
};

// What stands for a character that no piece has: its bytes, else the unknown token, else nothing.
struct Fallback {
  bool to_bytes = false;
  std::optional<int32_t> unknown;
  bool fuses_unknown = false;  // One token stands for a whole run.
};

struct BytePairOptions {
  bool is_byte_level = false;        // It starts from bytes and not from characters.
  bool prefers_whole_words = false;  // A word that is a piece stays one, whatever the merges would make.
  Fallback fallback;
};

std::unique_ptr<SubwordModel> byte_pair_model(const Vocabulary& vocabulary, std::vector<Merge> merges,
                                              const BytePairOptions& options);
// `scores` are log-probabilities, for the first ids.
std::unique_ptr<SubwordModel> unigram_model(const Vocabulary& vocabulary, std::vector<double> scores,
                                            const Fallback& fallback);
// `prefix` marks the pieces that continue a word. A longer word than `max_characters` is unknown.
std::unique_ptr<SubwordModel> wordpiece_model(const Vocabulary& vocabulary, const std::string& prefix,
                                              int32_t unknown, size_t max_characters);

}  // namespace tolka::text
