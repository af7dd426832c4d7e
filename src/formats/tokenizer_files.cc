#include "formats/tokenizer_files.h"

#include <sstream>

#include "core/ascii.h"
#include "formats/bad_file.h"
#include "formats/json_file.h"
#include "formats/settings.h"
#include "text/byte_pair_tokenizer.h"
#include "text/replacing_tokenizer.h"
#include "text/sentencepiece_tokenizer.h"
#include "text/unicode.h"
#include "text/word_tokenizer.h"

namespace tolka::formats {
namespace {

using Json = nlohmann::json;
using Pieces = std::vector<std::string>;
using SharedTokenizer = std::shared_ptr<const text::Tokenizer>;
using text::FileSet;

constexpr const char* kM2mPieces = "sentencepiece.bpe.model";
constexpr const char* kReplacements = "source_replacements.json";
// In the order of their ids, which no file of these models gives.
constexpr const char* kM2mLanguages =
    "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi "
    "hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns "
    "oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh "
    "zu";
constexpr const char* kWmt21Languages = "en ha is ja cs ru zh de";

Json parse(const FileSet& files, const std::string& name) {
  const std::string_view text = files.bytes(name);
  refuse_placeholder(files.path(name), text);
  try {
    return parse_json(text);
  } catch (const Error& error) {
    fail("cannot read {}: {}; correct the file or download it again", files.path(name).string(),
         error.what());
  }
}

// From an object that maps pieces to ids below `size`.
text::PieceTable read_vocabulary(const FileSet& files, const std::string& name, int size) {
  const Settings vocabulary(files.path(name), parse(files, name));
  Pieces pieces;
  text::PieceTable::Aliases aliases;
  for (const auto& [piece, number] : vocabulary.values().items()) {
    if (!number.is_number_unsigned() || number.get<uint64_t>() >= static_cast<uint64_t>(size)) {
      vocabulary.refuse(piece, fmt::format("config.json allows only ids from 0 to {}", size - 1));
    }
    const auto id = number.get<size_t>();
    pieces.resize(std::max(pieces.size(), id + 1));
    if (!pieces[id].empty()) aliases.emplace(pieces[id], id);
    pieces[id] = piece;
  }
  require(!pieces.empty(), "{} lists no pieces; get the file again", files.path(name).string());
  return text::PieceTable(std::move(pieces), std::move(aliases));
}

Pieces read_piece_list(const FileSet& files, const std::string& name) {
  const Json list = parse(files, name);
  require(list.is_array(), "{} holds a JSON {}, not an array of pieces; get the file again",
          files.path(name).string(), list.type_name());
  const auto is_byte = [](const Json& value) {
    return value.is_number_unsigned() && value.get<uint64_t>() < 256;
  };
  Pieces pieces;
  pieces.reserve(list.size());
  for (const Json& entry : list) {
    std::string& piece = pieces.emplace_back();
    if (entry.is_string()) {
      piece = entry.get<std::string>();
    } else if (entry.is_array() && std::all_of(entry.begin(), entry.end(), is_byte)) {
      for (const Json& byte : entry) piece += static_cast<char>(byte.get<int>());
    } else if (!entry.is_null()) {
      fail("{}: piece {} is {}, not a string, an array of bytes or null; get the file again",
           files.path(name).string(), pieces.size() - 1, printable(entry.dump()));
    }
  }
  return pieces;
}

void check_size(size_t count, int size, const Path& file) {
  require(count <= static_cast<size_t>(size),
          "the tokenizer in {} has {} pieces, but the vocabulary's size in config.json is {}; they are not "
          "of the same model",
          file.string(), count, size);
}

text::PieceList make_list(text::PieceTable table, const std::string& unknown, Pieces special,
                          const Path& file) {
  const std::optional<int32_t> id = table.find(unknown);
  require(id.has_value(), "the vocabulary in {} has no {}; get the file again", file.string(),
          printable(unknown));
  return {std::move(table), *id, std::move(special)};
}

int source_size(const model::Config& config) {
  return config.encoder.layers > 0 ? config.encoder.vocabulary : config.decoder.vocabulary;
}

// Text never makes a special token, so those are left out.
std::vector<text::AddedToken> read_added_pieces(const FileSet& files, int size) {
  std::vector<text::AddedToken> tokens;
  if (!files.has(kAddedPiecesFile)) return tokens;
  const Settings list =
      Settings(files.path(kAddedPiecesFile), parse(files, kAddedPiecesFile)).section("added_tokens_decoder");
  for (const auto& item : list.values().items()) {
    const Settings entry = list.section(item.key());
    if (entry.flag("special", false)) continue;
    text::AddedToken& token = tokens.emplace_back();
    token.content = entry.text("content");
    const Index id = parse_count(item.key()).value_or(size);
    require(id < size && !token.content.empty(),
            "the tokenizer in {} adds the token \"{}\" with the id {}, but the vocabulary's size in "
            "config.json is {}; resize the model's embeddings",
            files.folder.string(), printable(token.content), printable(item.key()), size);
    token.id = static_cast<int32_t>(id);
    token.is_whole_word = entry.flag("single_word", false);
    token.takes_left_space = entry.flag("lstrip", false);
    token.takes_right_space = entry.flag("rstrip", false);
  }
  return tokens;
}

SharedTokenizer with_sentencepiece(const FileSet& files, const std::string& name,
                                   std::optional<text::PieceList> list, const StoredModel& model) {
  const TokenizerFiles& options = model.tokenizer_files;
  const int size = source_size(model.config);
  // Of two vocabularies, transformers adds to the source's.
  const bool takes_added = !options.separate_vocabularies || name != "target.spm";
  return std::make_shared<const text::SentencePieceTokenizer>(
      files.bytes(name), files.path(name), std::move(list), options.clean_up_spaces,
      takes_added ? read_added_pieces(files, size) : std::vector<text::AddedToken>());
}

int target_size(const model::Config& config) {
  return config.has_encoder() && !config.has_decoder() ? config.encoder.vocabulary
                                                       : config.decoder.vocabulary;
}

void share(SharedTokenizer tokenizer, const Path& file, StoredModel& model) {
  const model::Config& config = model.config;
  // An encoder of sound has no vocabulary.
  const int size =
      config.mel_bins > 0 ? target_size(config) : std::min(source_size(config), target_size(config));
  // Text never makes a special token, so one may lie beyond the embeddings, as <mask> does in some BARTs.
  auto count = static_cast<int32_t>(tokenizer->pieces().size());
  while (count > size && tokenizer->is_special(count - 1)) --count;
  check_size(count, size, file);
  model.source_tokenizer = model.target_tokenizer = std::move(tokenizer);
}

void make_marian(const FileSet& files, StoredModel& model) {
  const auto make = [&](const char* rules, const char* vocabulary, int size) {
    return with_sentencepiece(files, rules,
                              make_list(read_vocabulary(files, vocabulary, size), "<unk>",
                                        {"</s>", "<pad>", "<unk>"}, files.path(vocabulary)),
                              model);
  };
  const char* target_vocabulary =
      model.tokenizer_files.separate_vocabularies ? "target_vocab.json" : "vocab.json";
  model.source_tokenizer = make("source.spm", "vocab.json", source_size(model.config));
  model.target_tokenizer = make("target.spm", target_vocabulary, target_size(model.config));
}

const char* m2m_languages(const FileSet& files) {
  const std::string name = "tokenizer_config.json";
  if (!files.has(name)) return kM2mLanguages;
  const Settings settings(files.path(name), parse(files, name));
  const std::string set = settings.text("language_codes", "m2m100");
  if (set != "m2m100" && set != "wmt21")
    settings.refuse("language_codes", "only m2m100 and wmt21 are supported");
  return set == "wmt21" ? kWmt21Languages : kM2mLanguages;
}

void make_m2m(const FileSet& files, StoredModel& model) {
  const Path file = files.path("vocab.json");
  Pieces pieces = read_vocabulary(files, "vocab.json", target_size(model.config)).pieces();
  Pieces special{"<s>", "</s>", "<pad>", "<unk>"};
  std::istringstream codes(m2m_languages(files));
  for (std::string code; codes >> code;) special.push_back(pieces.emplace_back("__" + code + "__"));
  share(with_sentencepiece(files, kM2mPieces,
                           make_list(text::PieceTable(std::move(pieces)), "<unk>", special, file), model),
        file, model);
}

SharedTokenizer with_replacements(SharedTokenizer tokenizer, const FileSet& files) {
  if (!files.has(kReplacements)) return tokenizer;
  constexpr size_t kMaxBytes = 16;
  const Settings table(files.path(kReplacements), parse(files, kReplacements));
  text::ReplacingTokenizer::Replacements replacements;
  for (const auto& entry : table.values().items()) {
    const std::string& key = entry.key();
    const text::Character c = text::character_at(key, 0);
    if (key.empty() || c.size != key.size() || table.text(key).size() > kMaxBytes) {
      table.refuse(key,
                   fmt::format("only single characters may be replaced, by at most {} bytes", kMaxBytes));
    }
    replacements[c.code] = table.text(key);
  }
  return std::make_shared<const text::ReplacingTokenizer>(std::move(tokenizer), std::move(replacements));
}

void make_piece_lists(const FileSet& files, StoredModel& model) {
  const TokenizerFiles& options = model.tokenizer_files;
  const auto make = [&](const char* rules, const char* vocabulary, int size) -> SharedTokenizer {
    Pieces pieces = read_piece_list(files, vocabulary);
    check_size(pieces.size(), size, files.path(vocabulary));
    text::PieceList list = make_list(text::PieceTable(std::move(pieces)), options.unknown_piece,
                                     options.special_pieces, files.path(vocabulary));
    if (files.has(rules)) return with_sentencepiece(files, rules, std::move(list), model);
    return std::make_shared<const text::WordTokenizer>(std::move(list));
  };
  const auto rules = [&](const char* name) { return files.has(name) ? files.bytes(name) : ""; };
  model.source_tokenizer = make("source.spm", "source_pieces.json", source_size(model.config));
  if (!options.separate_vocabularies && rules("source.spm") == rules("target.spm")) {
    share(model.source_tokenizer, files.path("source_pieces.json"), model);
  } else {
    const char* target_vocabulary =
        options.separate_vocabularies ? "target_pieces.json" : "source_pieces.json";
    model.target_tokenizer = make("target.spm", target_vocabulary, target_size(model.config));
  }
  model.source_tokenizer = with_replacements(model.source_tokenizer, files);
}

}  // namespace

std::vector<std::string> file_names(TokenizerKind kind) {
  switch (kind) {
    case TokenizerKind::kMarian:
      return {"source.spm", "target.spm", "vocab.json", "target_vocab.json", kM2mPieces, kAddedPiecesFile};
    case TokenizerKind::kSentencePiece: return {"spiece.model", kAddedPiecesFile};
    case TokenizerKind::kPieceList:
      return {"source.spm",         "target.spm",  "source_pieces.json",
              "target_pieces.json", kReplacements, kAddedPiecesFile};
    case TokenizerKind::kBytePairs:
    case TokenizerKind::kTokenizerJson: break;
  }
  return text::tokenizer_json_file_names();
}

void make_tokenizers(StoredModel& model, const Path& folder) {
  const FileSet files{model.tokenizer_files.contents, folder};
  switch (model.tokenizer_files.kind) {
    case TokenizerKind::kMarian:
      return files.has(kM2mPieces) ? make_m2m(files, model) : make_marian(files, model);
    case TokenizerKind::kPieceList: return make_piece_lists(files, model);
    case TokenizerKind::kSentencePiece:
      return share(with_sentencepiece(files, "spiece.model", std::nullopt, model), files.path("spiece.model"),
                   model);
    case TokenizerKind::kBytePairs: return share(text::BytePairTokenizer::read(files), folder, model);
    case TokenizerKind::kTokenizerJson:
      return share(text::read_tokenizer_json(files, model.tokenizer_files.clean_up_spaces), folder, model);
  }
}

void read_tokenizers(const Path& folder, StoredModel& model) {
  text::FileContents& contents = model.tokenizer_files.contents;
  contents = text::read_files(folder, file_names(model.tokenizer_files.kind));
  if (contents.count(kM2mPieces) > 0) contents.merge(text::read_files(folder, {"tokenizer_config.json"}));
  make_tokenizers(model, folder);
}

std::string piece_list_text(const std::vector<std::string>& pieces) {
  Json list = Json::array();
  for (const std::string& piece : pieces) {
    if (piece.empty()) {
      list.emplace_back(nullptr);
    } else if (text::is_valid_utf8(piece)) {
      list.emplace_back(piece);
    } else {
      list.emplace_back(std::vector<unsigned char>(piece.begin(), piece.end()));
    }
  }
  return list.dump() + "\n";
}

}  // namespace tolka::formats
