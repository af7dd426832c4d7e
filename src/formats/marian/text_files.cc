#include "formats/marian/text_files.h"

#include <algorithm>

#include "core/ascii.h"
#include "formats/containers/file_bytes.h"
#include "formats/marian/vocabulary.h"
#include "formats/tokenizer_files.h"
#include "text/sentencepiece_tokenizer.h"

namespace tolka::formats::marian {
namespace {

constexpr const char* kEnd = "</s>";
constexpr const char* kUnknown = "<unk>";
constexpr const char* kReplacements = "source_replacements.json";

struct Side {
  Pieces pieces;
  std::string rules;  // A SentencePiece model, or nothing.
};

// Old maps leave out the two special pieces, or spell them as Nematus did.
void name_special_pieces(Pieces& pieces) {
  pieces.resize(std::max<size_t>(pieces.size(), 2));
  const auto name = [&](int id, const char* old_name, const char* new_name) {
    if (std::find(pieces.begin(), pieces.end(), new_name) != pieces.end()) return;
    if (pieces[id].empty() || pieces[id] == old_name) pieces[id] = new_name;
  };
  name(0, "eos", kEnd);
  name(1, "UNK", kUnknown);
}

Side read_side(const Path& vocabulary, const Path& rules, int size) {
  const FileBytes file = FileBytes::open(vocabulary);
  const Path suffix = (vocabulary.extension() == ".gz" ? vocabulary.stem() : vocabulary).extension();
  require(suffix != ".fsv", "{} is a factored vocabulary, which is not supported", file.name);
  Side side;
  if (suffix == ".spm") {
    side = {text::SentencePieceTokenizer(file.bytes, vocabulary, std::nullopt, false).pieces(),
            std::string(file.bytes)};
    require(side.pieces.size() <= static_cast<size_t>(size),
            "{} has {} pieces, but the model has only {}; they are not of the same model", file.name,
            side.pieces.size(), size);
  } else {
    const bool is_map = suffix == ".yml" || suffix == ".yaml" || suffix == ".json";
    side.pieces =
        file.read([&] { return (is_map ? parse_vocabulary_map : parse_vocabulary_list)(file.bytes, size); });
    if (is_map) name_special_pieces(side.pieces);
    if (rules.has_parent_path() && std::filesystem::exists(rules)) side.rules = FileBytes::open(rules).bytes;
  }
  for (const char* piece : {kEnd, kUnknown}) {
    require(std::find(side.pieces.begin(), side.pieces.end(), piece) != side.pieces.end(),
            "{} has no {}, which every Marian vocabulary has", file.name, piece);
  }
  return side;
}

}  // namespace

Pieces read_vocabulary(const Path& file, int size) {
  return read_side(file, {}, size).pieces;
}

bool is_banned_by_default(std::string_view piece) {
  return piece == kUnknown ||
         (piece.size() == 6 && (starts_with(piece, "<0x0") || starts_with(piece, "<0x1")) &&
          piece.back() == '>');
}

void read_text_files(const Path& folder, const Path& source, const Path& target, const Options& options,
                     StoredModel& model) {
  const Side from = read_side(source, folder / "source.spm", model.config.encoder.vocabulary);
  const Side to = read_side(target, folder / "target.spm", model.config.decoder.vocabulary);
  TokenizerFiles& files = model.tokenizer_files;
  files.kind = TokenizerKind::kPieceList;
  files.separate_vocabularies = from.pieces != to.pieces;
  files.special_pieces = {kEnd};
  files.contents["source_pieces.json"] = piece_list_text(from.pieces);
  if (files.separate_vocabularies) files.contents["target_pieces.json"] = piece_list_text(to.pieces);
  if (!to.rules.empty()) files.contents["target.spm"] = to.rules;
  if (!from.rules.empty()) {
    files.contents["source.spm"] = from.rules;
    if (!folder.empty() && std::filesystem::exists(folder / "preprocess.sh")) {
      files.contents[kReplacements] = opus_replacements();
    } else if (!folder.empty() && std::filesystem::exists(folder / kReplacements)) {
      files.contents[kReplacements] = FileBytes::open(folder / kReplacements).bytes;
    }
  }
  make_tokenizers(model, folder);

  model::TokenRules& rules = model.rules;
  rules.start = ops::kZeroEmbedding;
  rules.end = model.target_tokenizer->find(kEnd).value_or(0);
  require(model.source_tokenizer->find(kEnd) == rules.end,
          "{} and {} give {} different ids, which is not supported", source.string(), target.string(), kEnd);
  const bool allows_unknown = options.flag("allow-unk");
  const bool allows_bytes =
      options.flag("allow-special") || target.string().find(".spm") == std::string::npos;
  for (size_t id = 0; id < to.pieces.size(); ++id) {
    const std::string& piece = to.pieces[id];
    if (is_banned_by_default(piece) && !(piece == kUnknown ? allows_unknown : allows_bytes)) {
      rules.banned.push_back(static_cast<int>(id));
    }
  }
}

}  // namespace tolka::formats::marian
