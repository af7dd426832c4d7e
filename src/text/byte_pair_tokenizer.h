#pragma once

#include <array>
#include <memory>
#include <unordered_map>

#include "text/byte_pair_files.h"
#include "text/tokenizer.h"

namespace tolka::text {

// GPT-2's byte-level BPE, with the ids that Hugging Face's tokenizer gives.
class BytePairTokenizer final : public Tokenizer {
 public:
  // From a folder with tokenizer.json, or with vocab.json and merges.txt.
  static std::shared_ptr<const BytePairTokenizer> read(const Path& folder);

  explicit BytePairTokenizer(BytePairVocabulary vocabulary);
  BytePairTokenizer(const BytePairTokenizer&) = delete;
  BytePairTokenizer& operator=(const BytePairTokenizer&) = delete;

  // Any bytes will do, UTF-8 or not.
  Tokens encode(std::string_view text) const override;
  // Keeps all white space, line ends included.
  std::string decode(const Tokens& tokens) const override;
  std::string_view bytes_of(int32_t id) const override;

  std::optional<int32_t> find(std::string_view piece) const override;
  const std::vector<std::string>& pieces() const override { return pieces_; }

 private:
  void encode_word(std::string_view word, Tokens& tokens, BytePairMerges::Workspace& workspace) const;

  std::vector<std::string> pieces_;
  std::unordered_map<std::string, int32_t> ids_;
  BytePairMerges merges_;
  bool add_prefix_space_;
  std::array<int32_t, 256> byte_ids_{};
  std::vector<std::string> bytes_;  // By id.
  // The words that merge into one token, as most do. The keys lie in bytes_.
  std::unordered_map<std::string_view, int32_t> whole_words_;
};

}  // namespace tolka::text
