#include "formats/ct2/text_files.h"

#include <algorithm>

#include "core/ascii.h"
#include "formats/hf/tokenizers.h"
#include "formats/json_file.h"
#include "formats/language_tokens.h"
#include "formats/tokenizer_files.h"

namespace tolka::formats::ct2 {
namespace {

using Pieces = std::vector<std::string>;

Pieces parse_json_list(std::string_view text) {
  const nlohmann::json list = parse_json(text);
  const auto is_string = [](const nlohmann::json& item) { return item.is_string(); };
  require(list.is_array() && std::all_of(list.begin(), list.end(), is_string), "it is not a list of strings");
  return list.get<Pieces>();
}

Pieces parse_lines(std::string_view text, int size) {
  Pieces pieces;
  while (!text.empty() && pieces.size() <= static_cast<size_t>(size)) pieces.emplace_back(take_line(text));
  // A carriage return can be a token, or the end of one.
  if (std::all_of(pieces.begin(), pieces.end(),
                  [](const std::string& line) { return ends_with(line, "\r"); })) {
    for (std::string& piece : pieces) piece.pop_back();
  }
  return pieces;
}

Pieces read_vocabulary(const Bundle& folder, const std::string& side, int size, const std::string& unknown) {
  for (const std::string& stem :
       {std::string("shared_vocabulary"), side + "_vocabulary", std::string("vocabulary")}) {
    const bool is_json = folder.has(stem + ".json");
    if (!is_json && !folder.has(stem + ".txt")) continue;
    const FileBytes file = folder.open(stem + (is_json ? ".json" : ".txt"));
    Pieces pieces =
        file.read([&] { return is_json ? parse_json_list(file.bytes) : parse_lines(file.bytes, size); });
    require(pieces.size() <= static_cast<size_t>(size),
            "{} has more than the model's {} tokens; they are not of the same model", file.name, size);
    if (pieces.size() < static_cast<size_t>(size) && std::count(pieces.begin(), pieces.end(), unknown) == 0) {
      pieces.push_back(unknown);
    }
    return pieces;
  }
  fail("{} has no {}vocabulary.json or .txt; copy it from the model's source", folder.path().string(),
       side.empty() ? "" : "shared_ or " + side + "_");
}

// Returns whether there is any.
bool add_sentencepiece(const Bundle& folder, TokenizerFiles& files) {
  constexpr std::pair<const char*, const char*> kNames[] = {
      {"source.spm", "target.spm"},
      {"sentencepiece.model", "sentencepiece.model"},
      {"spiece.model", "spiece.model"},
      {"sentencepiece.bpe.model", "sentencepiece.bpe.model"}};
  for (const auto& [source, target] : kNames) {
    if (!folder.has(source)) continue;
    files.contents["source.spm"] = folder.open(source).bytes;
    files.contents["target.spm"] = folder.open(target).bytes;
    return true;
  }
  return false;
}

void use_tokenizer_json(const Bundle& folder, const Pieces& pieces, StoredModel& model) {
  model.tokenizer_files.kind = TokenizerKind::kTokenizerJson;
  model.tokenizer_files.contents["tokenizer.json"] = folder.open("tokenizer.json").bytes;
  make_tokenizers(model, folder.path());
  const Pieces& own = model.target_tokenizer->pieces();
  // Releases of a tokenizer may spell a few special tokens differently.
  size_t allowed = pieces.size() / 1000;
  for (size_t id = 0; id < std::min(own.size(), pieces.size()); ++id) {
    if (own[id] == pieces[id] || own[id].empty() || allowed-- > 0) continue;
    fail(
        "in {}, token {} is \"{}\" in tokenizer.json, but \"{}\" in the vocabulary; they are not of the same "
        "model",
        folder.path().string(), id, printable(own[id]), printable(pieces[id]));
  }
}

// The default source language of a model of NLLB's, M2M-100's or mBART's kind; null for any other.
const char* usual_language(const Pieces& pieces) {
  for (const auto& [piece, code] :
       {std::pair("eng_Latn", "eng_Latn"), {"__en__", "en"}, {"en_XX", "en_XX"}}) {
    if (std::count(pieces.begin(), pieces.end(), piece) > 0) return code;
  }
  return nullptr;
}

void use_piece_lists(const Pieces& source, const Pieces& target, const SpecialTokens& special,
                     const Path& folder, StoredModel& model) {
  TokenizerFiles& files = model.tokenizer_files;
  files.kind = TokenizerKind::kPieceList;
  files.separate_vocabularies = source != target;
  // Whoever passes tokens may pass and get special ones too.
  if (!files.contents.empty()) {
    files.special_pieces = {special.begin, special.end, special.unknown, "<pad>", "<blank>"};
    if (usual_language(target) != nullptr) {
      std::copy_if(target.begin(), target.end(), std::back_inserter(files.special_pieces),
                   [](const std::string& piece) { return !language_of_token(piece).empty(); });
    }
  }
  files.contents["source_pieces.json"] = piece_list_text(source);
  if (files.separate_vocabularies) files.contents["target_pieces.json"] = piece_list_text(target);
  if (std::count(source.begin(), source.end(), special.unknown) == 0) files.unknown_piece = special.end;
  make_tokenizers(model, folder);
}

bool is_translator(const model::Config& config) {
  return config.has_encoder() && config.has_decoder() && config.mel_bins == 0;
}

// The source's and the target's.
std::pair<Pieces, Pieces> read_both(const Bundle& folder, const model::Config& config,
                                    const std::string& unknown) {
  const int size = (config.has_decoder() ? config.decoder : config.encoder).vocabulary;
  const Pieces target = read_vocabulary(folder, is_translator(config) ? "target" : "", size, unknown);
  return {
      is_translator(config) ? read_vocabulary(folder, "source", config.encoder.vocabulary, unknown) : target,
      target};
}

}  // namespace

void read_vocabularies(const Bundle& folder, const SpecialTokens& special, StoredModel& model) {
  const auto [source, target] = read_both(folder, model.config, special.unknown);
  model.tokenizer_files.unknown_piece = special.unknown;
  use_piece_lists(source, target, special, folder.path(), model);
  model.rules.renormalize = true;
  model.rules.end = model.target_tokenizer->find(special.end)
                        .value_or(model.target_tokenizer->find(special.unknown).value_or(0));
}

void read_text_files(const Bundle& folder, const Bundle* package, const SpecialTokens& special,
                     StoredModel& model) {
  const model::Config& config = model.config;
  const bool translates = is_translator(config);
  const auto [source, target] = read_both(folder, config, special.unknown);
  const auto id_of = [&](const Pieces& pieces, const std::string& piece) {
    const auto found = std::find(pieces.begin(), pieces.end(), piece);
    require(found != pieces.end(), "the vocabulary in {} has no {}, which the model's config names",
            folder.path().string(), printable(piece));
    return static_cast<int>(found - pieces.begin());
  };

  model.tokenizer_files.unknown_piece = special.unknown;
  const bool is_json = package == nullptr && folder.has("tokenizer.json") && !folder.has("source.spm");
  const bool takes_text =
      is_json || add_sentencepiece(package != nullptr ? *package : folder, model.tokenizer_files);
  is_json ? use_tokenizer_json(folder, target, model)
          : use_piece_lists(source, target, special, folder.path(), model);

  model::TokenRules& rules = model.rules;
  rules.renormalize = true;
  if (config.has_decoder()) rules.end = id_of(target, special.end);
  if (config.mel_bins > 0) {
    require(is_json, "{} has no tokenizer.json; copy it from the model that this one was converted from",
            folder.path().string());
    rules.start = id_of(target, "<|startoftranscript|>");
    return;
  }
  model.source_has_end = false;
  const char* language = translates && takes_text && package == nullptr ? usual_language(source) : nullptr;
  if (is_json && language == nullptr) hf::read_frame(folder.path(), model);
  if (!translates) {
    if (config.has_decoder()) rules.start = id_of(target, special.begin);
    return;
  }
  if (language != nullptr) {
    // Without a start token, the target's language is that.
    model.languages = {false,
                       {},
                       language,
                       "",
                       special.start ? LanguageTokens::kBeforeSource : LanguageTokens::kAfterSource};
    model.source_has_end = true;
    rules.start = id_of(target, special.start.value_or(special.end));
    return;
  }
  require(special.start || special.starts_from_zero,
          "the model in {} has no decoder_start_token, which is supported only for mBART with its tokenizer",
          folder.path().string());
  rules.start = special.starts_from_zero ? ops::kZeroEmbedding : id_of(target, special.start.value_or(""));
  model.languages.chosen_by_prefix = config.positions == model::Positions::kRelativeBias;  // T5.
  if (special.source_has_begin) model.source_prefix = {id_of(source, special.begin)};
  // A model from transformers leaves the end token to that library's tokenizer, whose place ours takes.
  const bool is_from_transformers =
      package == nullptr && takes_text && (special.starts_from_zero || folder.has("spiece.model"));
  model.source_has_end = model.source_has_end || special.source_has_end || is_from_transformers;
  require(!model.source_has_end || id_of(source, special.end) == rules.end,
          "the two vocabularies in {} give {} different ids, which is not supported", folder.path().string(),
          printable(special.end));
}

}  // namespace tolka::formats::ct2
