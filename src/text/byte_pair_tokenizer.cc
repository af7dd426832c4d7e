#include "text/byte_pair_tokenizer.h"

#include <utility>

#include "core/error.h"
#include "text/gpt2_words.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

// Vocabularies spell a byte that is visible in Latin-1 as that character, and number the others from U+0100.
std::unordered_map<char32_t, unsigned char> byte_alphabet() {
  std::unordered_map<char32_t, unsigned char> bytes;
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < 0x100; ++byte) {
    const bool is_visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    bytes[is_visible ? byte : spare++] = static_cast<unsigned char>(byte);
  }
  return bytes;
}

// A piece that is not written in the alphabet stands for itself.
std::string spelled_bytes(const std::string& piece,
                          const std::unordered_map<char32_t, unsigned char>& alphabet) {
  std::string bytes;
  for (size_t position = 0; position < piece.size();) {
    const Character c = character_at(piece, position);
    const auto found = alphabet.find(c.code);
    if (found == alphabet.end()) return piece;
    bytes += static_cast<char>(found->second);
    position += c.size;
  }
  return bytes;
}

}  // namespace

std::shared_ptr<const BytePairTokenizer> BytePairTokenizer::read(const Path& folder) {
  const FileContents contents = read_files(folder, byte_pair_file_names());
  return std::make_shared<const BytePairTokenizer>(read_byte_pair_files({contents, folder}));
}

BytePairTokenizer::BytePairTokenizer(BytePairVocabulary vocabulary)
    : pieces_(std::move(vocabulary.pieces)),
      ids_(std::move(vocabulary.ids)),
      merges_(std::move(vocabulary.merges)),
      add_prefix_space_(vocabulary.add_prefix_space) {
  const auto alphabet = byte_alphabet();
  for (const auto& [code, byte] : alphabet) {
    std::string piece;
    append_utf8(code, piece);
    const auto found = ids_.find(piece);
    require(found != ids_.end(), "{} has no piece \"{}\" for the byte 0x{:02X}; byte-level BPE needs all 256",
            vocabulary.file.string(), piece, byte);
    byte_ids_[byte] = found->second;
  }

  bytes_.reserve(pieces_.size());
  for (const std::string& piece : pieces_) bytes_.push_back(spelled_bytes(piece, alphabet));
  for (const int32_t id : vocabulary.special) bytes_[id].clear();

  whole_words_.reserve(ids_.size());
  Tokens tokens;
  BytePairMerges::Workspace workspace;
  for (const std::string& word : bytes_) {
    encode_word(word, tokens, workspace);
    if (tokens.size() == 1) whole_words_.emplace(word, tokens[0]);
  }
}

Tokens BytePairTokenizer::encode(std::string_view text) const {
  if (add_prefix_space_ && !text.empty() && text[0] != ' ') return encode(" " + std::string(text));
  Tokens tokens;
  tokens.reserve(text.size() / 4 + 2);
  Tokens word_tokens;
  BytePairMerges::Workspace workspace;
  while (!text.empty()) {
    const std::string_view word = first_gpt2_word(text);
    text.remove_prefix(word.size());
    if (const auto whole = whole_words_.find(word); whole != whole_words_.end()) {
      tokens.push_back(whole->second);
    } else {
      encode_word(word, word_tokens, workspace);
      tokens.insert(tokens.end(), word_tokens.begin(), word_tokens.end());
    }
  }
  return tokens;
}

void BytePairTokenizer::encode_word(std::string_view word, Tokens& tokens,
                                    BytePairMerges::Workspace& workspace) const {
  tokens.resize(word.size());
  for (size_t i = 0; i < word.size(); ++i) tokens[i] = byte_ids_[static_cast<unsigned char>(word[i])];
  merges_.apply(tokens, workspace);
}

std::string BytePairTokenizer::decode(const Tokens& tokens) const {
  std::string text;
  for (const int32_t id : tokens) text += bytes_of(id);
  return repair_utf8(text);
}

std::string_view BytePairTokenizer::bytes_of(int32_t id) const {
  if (id < 0 || static_cast<size_t>(id) >= bytes_.size()) return {};
  return bytes_[id];
}

std::optional<int32_t> BytePairTokenizer::find(std::string_view piece) const {
  const auto found = ids_.find(std::string(piece));
  if (found == ids_.end()) return std::nullopt;
  return found->second;
}

}  // namespace tolka::text
