#include "formats/hf/tokenizers.h"

#include <algorithm>
#include <sstream>

#include "core/ascii.h"
#include "formats/bad_file.h"
#include "formats/hf/added_tokens.h"
#include "formats/tokenizer_files.h"
#include "text/stages/description.h"
#include "text/unicode.h"

namespace tolka::formats::hf {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kWhole = "tokenizer.json";
constexpr const char* kOptions = "tokenizer_config.json";
constexpr const char* kFairseqPieces = "sentencepiece.bpe.model";
// Without it, transformers ignores clean_up_tokenization_spaces for BPE.
constexpr const char* kCleansUpBytePairs =
    "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output";
constexpr Index kMaxFileBytes = 64 << 20;

std::string read_checked(const Path& file) {
  std::string bytes = read_file(file, kMaxFileBytes);
  refuse_placeholder(file, bytes);
  return bytes;
}

// A special token is named by a string, or by an object with its content.
std::string special_token(const Settings& options, const std::string& key, const std::string& fallback) {
  if (options.has(key) && options.values()[key].is_object()) return options.section(key).text("content");
  return options.text(key, fallback);
}

// One piece a line.
json read_word_list(const Path& file) {
  const std::string bytes = read_checked(file);
  const size_t valid = text::valid_utf8_length(bytes);
  require(valid == bytes.size(), "{} is not UTF-8 at byte {}; get the file again", file.string(), valid + 1);
  json vocabulary = json::object();
  std::istringstream lines(bytes);
  int id = 0;
  for (std::string line; std::getline(lines, line); ++id) {
    require(id < kMaxVocabulary, "{} has more than {} lines; get the file again", file.string(),
            kMaxVocabulary);
    if (ends_with(line, "\r")) line.pop_back();
    vocabulary[line] = id;
  }
  return vocabulary;
}

// The tokenizer.json that vocab.txt stands for.
json word_pieces_of(const Path& folder, const Settings& options) {
  const std::string type = options.text("tokenizer_class", "BertTokenizer");
  if (!starts_with(type, "BertTokenizer") && !starts_with(type, "DistilBertTokenizer"))
    options.refuse("tokenizer_class", "without a tokenizer.json only BERT's is supported");
  require_values(options, {{"do_basic_tokenize", true}, {"never_split", json::array()}});
  const json vocabulary = read_word_list(folder / "vocab.txt");
  json added = json::array();
  const auto add = [&](const std::string& piece, const json& id, bool special) {
    added.push_back({{"id", id},
                     {"content", piece},
                     {"special", special},
                     {"normalized", !special},
                     {"single_word", false},
                     {"lstrip", false},
                     {"rstrip", false}});
  };
  const auto add_special = [&](const std::string& key, const std::string& fallback, bool needed) {
    const std::string piece = special_token(options, key, fallback);
    require(!needed || vocabulary.contains(piece), "{} has no {}; get the file again",
            (folder / "vocab.txt").string(), printable(piece));
    if (vocabulary.contains(piece)) add(piece, vocabulary[piece], true);
    return json::array({piece, vocabulary.value(piece, 0)});
  };
  const json unknown = add_special("unk_token", "[UNK]", true);
  const json first = add_special("cls_token", "[CLS]", true);
  const json last = add_special("sep_token", "[SEP]", true);
  add_special("pad_token", "[PAD]", false);
  add_special("mask_token", "[MASK]", false);
  const Settings more = Settings::read_optional(folder / "added_tokens.json");
  for (const auto& item : more.values().items()) {
    if (!vocabulary.contains(item.key())) add(item.key(), more.integer(item.key(), 0, kMaxVocabulary), false);
  }
  const bool lowers = options.flag("do_lower_case", true);
  return {{"version", "1.0"},
          {"added_tokens", added},
          {"normalizer",
           {{"type", "BertNormalizer"},
            {"clean_text", true},
            {"handle_chinese_chars", options.flag("tokenize_chinese_chars", true)},
            {"strip_accents", options.flag("strip_accents", lowers)},
            {"lowercase", lowers}}},
          {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
          {"post_processor", {{"type", "BertProcessing"}, {"cls", first}, {"sep", last}}},
          {"decoder", {{"type", "WordPiece"}, {"prefix", "##"}, {"cleanup", true}}},
          {"model",
           {{"type", "WordPiece"},
            {"unk_token", unknown[0]},
            {"continuing_subword_prefix", "##"},
            {"max_input_chars_per_word", 100},
            {"vocab", vocabulary}}}};
}

// The tokenizer of a SentencePiece model, with its own ids.
std::shared_ptr<const text::Tokenizer> plain_tokenizer(const Path& file, const std::string& rules) {
  StoredModel plain;
  plain.config.decoder = {1, 1, 1, 0, 0, kMaxVocabulary};
  plain.tokenizer_files = {TokenizerKind::kSentencePiece, false, false, {{"spiece.model", rules}}};
  try {
    make_tokenizers(plain);
  } catch (const Error& error) {
    fail("cannot read {}: {}", file.string(), error.what());
  }
  return plain.source_tokenizer;
}

// fairseq puts four tokens of its own in place of SentencePiece's first three.
void use_fairseq_pieces(const Path& folder, const std::string& languages, TokenizerFiles& files) {
  const std::string rules = read_checked(folder / kFairseqPieces);
  const auto plain = plain_tokenizer(folder / kFairseqPieces, rules);
  const text::Tokenizer& own = *plain;
  require(own.find("<unk>") == 0 && own.find("<s>") == 1 && own.find("</s>") == 2,
          "{} does not start with <unk>, <s> and </s>; get the model's tokenizer.json",
          (folder / kFairseqPieces).string());
  std::vector<std::string> pieces{"<s>", "<pad>", "</s>", "<unk>"};
  files.special_pieces = pieces;
  pieces.insert(pieces.end(), own.pieces().begin() + 3, own.pieces().end());
  std::istringstream words(languages + " <mask>");
  for (std::string word; words >> word;) files.special_pieces.push_back(pieces.emplace_back(word));
  files.kind = TokenizerKind::kPieceList;
  files.contents = {
      {"source.spm", rules}, {"target.spm", rules}, {"source_pieces.json", piece_list_text(pieces)}};
}

// The other kinds that come here are all fairseq's.
text::Frame frame_of(const Path& folder, const StoredModel& model) {
  const text::Tokenizer& tokenizer = *model.source_tokenizer;
  if (model.tokenizer_files.kind == TokenizerKind::kTokenizerJson) return tokenizer.frame();
  const std::optional<int32_t> first = tokenizer.find("<s>");
  const std::optional<int32_t> last = tokenizer.find("</s>");
  require(first && last, "the vocabulary in {} lacks <s> or </s>; get the model's tokenizer.json",
          folder.string());
  return {{*first}, {*last}};
}

std::map<std::string, std::string> fairseq_files_of(const StoredModel& model) {
  const TokenizerFiles& files = model.tokenizer_files;
  const auto source = files.contents.find("source.spm");
  const auto target = files.contents.find("target.spm");
  require(source != files.contents.end() && target != files.contents.end() &&
              source->second == target->second && model.source_tokenizer->find("<pad>") == 1,
          "the tokenizer would be of another kind");
  return {{kFairseqPieces, source->second}};
}

}  // namespace

void read_any_tokenizer(const Path& folder, const std::string& languages, StoredModel& model) {
  const auto has = [&](const char* name) { return fs::exists(fs::symlink_status(folder / name)); };
  const Settings options = Settings::read_optional(folder / kOptions);
  TokenizerFiles& files = model.tokenizer_files;
  files = {TokenizerKind::kTokenizerJson, false, options.flag("clean_up_tokenization_spaces", false), {}};
  if (!has(kWhole) && has("vocab.json") && has(kFairseqPieces)) {
    files.kind = TokenizerKind::kMarian;
    read_tokenizers(folder, model);
    return read_added_tokens(folder, model);
  }
  if (has(kWhole) || has("vocab.json")) {
    files.contents = text::read_files(folder, file_names(files.kind));
    // A model without a decoder writes no text, so its tokenizer need not be parsed twice to know.
    if (files.clean_up_spaces && model.config.has_decoder() && !options.flag(kCleansUpBytePairs, false))
      files.clean_up_spaces = !text::describe_tokenizer({files.contents, folder}).has_merges;
    return make_tokenizers(model, folder);
  }
  if (has("vocab.txt")) {
    files.contents = {{kWhole, word_pieces_of(folder, options).dump()}, {kOptions, options.values().dump()}};
  } else {
    require(has(kFairseqPieces),
            "{} has no tokenizer.json; copy the tokenizer's files from the model that this one was made from",
            folder.string());
    use_fairseq_pieces(folder, languages, files);
  }
  make_tokenizers(model, folder);
  if (files.kind == TokenizerKind::kPieceList) read_added_tokens(folder, model);
}

void read_pegasus_pieces(const Path& folder, StoredModel& model) {
  constexpr int kOffset = 103;
  const Path file = folder / "spiece.model";
  require_values(Settings::read_optional(folder / kOptions), {{"offset", kOffset}});
  const std::string rules = read_checked(file);
  const auto own = plain_tokenizer(file, rules);
  require(own->find("<pad>") == 0 && own->find("</s>") == 1,
          "{} does not start with <pad> and </s>; get the model's tokenizer.json", file.string());
  std::vector<std::string> pieces{"<pad>", "</s>", "<mask_1>", "<mask_2>"};
  for (int i = 2; i < kOffset; ++i) pieces.push_back(fmt::format("<unk_{}>", i));
  TokenizerFiles& files =
      model.tokenizer_files = {TokenizerKind::kPieceList, false, false, {}, "<unk>", pieces};
  files.special_pieces.emplace_back("<unk>");
  pieces.insert(pieces.end(), own->pieces().begin() + 2, own->pieces().end());
  files.contents = {
      {"source.spm", rules}, {"target.spm", rules}, {"source_pieces.json", piece_list_text(pieces)}};
  make_tokenizers(model, folder);
}

WantedFiles any_tokenizer_files() {
  return {{kWhole, "vocab.txt", kFairseqPieces, "merges.txt"},
          {kWhole, "vocab.json"},
          {kWhole, "added_tokens.json"},
          {"chat_template.jinja"},
          {kWhole, "special_tokens_map.json"}};
}

void read_frame(const Path& folder, StoredModel& model) {
  const text::Frame frame = frame_of(folder, model);
  const model::Config& config = model.config;
  const auto is_unknown = [&](int id) {
    return id >= (config.has_encoder() ? config.encoder : config.decoder).vocabulary;
  };
  require(static_cast<Index>(frame.before.size() + frame.after.size()) < config.max_positions &&
              std::none_of(frame.before.begin(), frame.before.end(), is_unknown) &&
              std::none_of(frame.after.begin(), frame.after.end(), is_unknown),
          "the tokenizer in {} puts tokens around a text for which config.json has no room; they are not of "
          "the same model",
          folder.string());
  model.source_prefix = frame.before;
  // A prompt that ends with the end token could not be continued.
  if (!config.has_encoder()) return;
  if (!config.has_decoder() && !frame.after.empty()) model.rules.end = frame.after.front();
  model.source_has_end = !frame.after.empty();
  require(frame.after.empty() || frame.after == std::vector<int>{model.rules.end},
          "{}: the post_processor puts other tokens than the end token after a text, which is not supported",
          (folder / kWhole).string());
}

std::map<std::string, std::string> tokenizer_files_of(const StoredModel& model) {
  const TokenizerFiles& files = model.tokenizer_files;
  std::map<std::string, std::string> contents =
      files.kind == TokenizerKind::kPieceList ? fairseq_files_of(model) : files.contents;
  json options = text::read_settings({contents, {}}, kOptions);
  options.update(text::read_settings({files.contents, {}}, kAddedPiecesFile));
  contents.erase(kAddedPiecesFile);
  options["clean_up_tokenization_spaces"] = files.clean_up_spaces;
  if (files.clean_up_spaces && model.config.has_decoder()) options[kCleansUpBytePairs] = true;
  contents[kOptions] = options.dump();
  return contents;
}

}  // namespace tolka::formats::hf
