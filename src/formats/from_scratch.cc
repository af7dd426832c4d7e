#include "formats/from_scratch.h"

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "formats/size_limits.h"
#include "formats/tokenizer_files.h"
#include "text/sentencepiece_tokenizer.h"

namespace tolka::formats {

void use_joint_pieces(const std::string& pieces, StoredModel& model) {
  const text::SentencePieceTokenizer plain(pieces, "source.spm", std::nullopt, false);
  require(plain.find("</s>") == 0 && plain.find("<unk>") == 1 && !plain.find("<pad>"),
          "the SentencePiece model must have </s> at id 0, <unk> at id 1 and no <pad>");
  nlohmann::json vocabulary;
  int pad = 0;
  for (const std::string& piece : plain.pieces()) vocabulary[piece] = pad++;
  vocabulary["<pad>"] = pad;

  model.config.encoder.vocabulary = model.config.decoder.vocabulary = pad + 1;
  model.tokenizer_files = {TokenizerKind::kMarian, false, false, {}};
  model.tokenizer_files.contents = {
      {"source.spm", pieces}, {"target.spm", pieces}, {"vocab.json", vocabulary.dump(0) + "\n"}};
  make_tokenizers(model);
  model.rules = {pad, 0, {pad}, false, false};
  model.search = {};
  model.search.max_length = model.config.max_positions - 1;
}

void use_byte_pairs(const Path& folder, StoredModel& model) {
  model.config.decoder.vocabulary = kMaxVocabulary;
  model.tokenizer_files = {TokenizerKind::kBytePairs, false, false, {}};
  read_tokenizers(folder, model);
  model.config.decoder.vocabulary = static_cast<int>(model.target_tokenizer->pieces().size());
  const std::optional<int32_t> separator = model.target_tokenizer->find("<|endoftext|>");
  require(separator.has_value(), "the tokenizer in {} has no <|endoftext|>", folder.string());
  model.rules = {*separator, *separator, {}, false, false};
  model.search = {};
  model.search.beam = 1;
  model.search.max_length = model.config.max_positions;
}

}  // namespace tolka::formats
