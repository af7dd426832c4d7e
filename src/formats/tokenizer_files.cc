#include "formats/tokenizer_files.h"

#include "core/error.h"
#include "formats/settings.h"
#include "text/byte_pair_tokenizer.h"
#include "text/sentencepiece_tokenizer.h"

namespace tolka::formats {
namespace {

constexpr Index kMaxFileBytes = 256 << 20;

using Vocabulary = std::unordered_map<std::string, int32_t>;

Vocabulary read_vocabulary(const Path& file, int size) {
  const Settings vocabulary = Settings::read(file);
  Vocabulary ids;
  ids.reserve(vocabulary.values().size());
  for (const auto& [piece, id] : vocabulary.values().items()) {
    if (!id.is_number_unsigned() || id.get<uint64_t>() >= static_cast<uint64_t>(size)) {
      vocabulary.refuse(piece, fmt::format("config.json allows only ids from 0 to {}", size - 1));
    }
    ids.emplace(piece, id.get<int32_t>());
  }
  require(!ids.empty(), "{} lists no pieces; get the file again", file.string());
  return ids;
}

int source_vocabulary(const model::Config& config) {
  return config.encoder.layers > 0 ? config.encoder.vocabulary : config.decoder.vocabulary;
}

void share(std::shared_ptr<const text::Tokenizer> tokenizer, const Path& file, StoredModel& model) {
  const size_t size = std::min(source_vocabulary(model.config), model.config.decoder.vocabulary);
  require(tokenizer->pieces().size() <= size,
          "the tokenizer in {} has {} pieces, but the vocabulary's size in config.json is {}; they are not "
          "of the same model",
          file.string(), tokenizer->pieces().size(), size);
  model.source_tokenizer = model.target_tokenizer = std::move(tokenizer);
}

void read_marian(const Path& folder, StoredModel& model) {
  const TokenizerFiles& files = model.tokenizer_files;
  const auto read = [&](const char* pieces, const char* vocabulary, int size) {
    return std::make_shared<const text::SentencePieceTokenizer>(
        folder / pieces, read_vocabulary(folder / vocabulary, size), files.clean_up_spaces);
  };
  const char* target_vocabulary = files.separate_vocabularies ? "target_vocab.json" : "vocab.json";
  model.source_tokenizer = read("source.spm", "vocab.json", source_vocabulary(model.config));
  model.target_tokenizer = read("target.spm", target_vocabulary, model.config.decoder.vocabulary);
}

void read_sentencepiece(const Path& folder, StoredModel& model) {
  const Path file = folder / "spiece.model";
  require(std::filesystem::exists(file),
          "{} has no spiece.model; copy it from the model that this one was made from", folder.string());
  share(std::make_shared<const text::SentencePieceTokenizer>(file, Vocabulary(),
                                                             model.tokenizer_files.clean_up_spaces),
        file, model);
}

}  // namespace

std::vector<std::string> file_names(TokenizerKind kind) {
  if (kind == TokenizerKind::kMarian) return {"source.spm", "target.spm", "vocab.json", "target_vocab.json"};
  if (kind == TokenizerKind::kSentencePiece) return {"spiece.model"};
  return {"tokenizer.json",          "vocab.json",       "merges.txt", "tokenizer_config.json",
          "special_tokens_map.json", "added_tokens.json"};
}

void read_tokenizers(const Path& folder, StoredModel& model) {
  TokenizerFiles& files = model.tokenizer_files;
  switch (files.kind) {
    case TokenizerKind::kMarian: read_marian(folder, model); break;
    case TokenizerKind::kSentencePiece: read_sentencepiece(folder, model); break;
    case TokenizerKind::kBytePairs: share(text::BytePairTokenizer::read(folder), folder, model); break;
  }
  files.contents.clear();
  for (const std::string& name : file_names(files.kind)) {
    if (std::filesystem::exists(folder / name))
      files.contents[name] = read_file(folder / name, kMaxFileBytes);
  }
}

}  // namespace tolka::formats
