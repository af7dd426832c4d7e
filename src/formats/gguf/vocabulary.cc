#include "formats/gguf/vocabulary.h"

#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "formats/tokenizer_files.h"
#include "text/split.h"

namespace tolka::formats::gguf {
namespace {

using nlohmann::json;

const std::string kPrefix = "tokenizer.ggml.";  // NOLINT(cert-err58-cpp)
constexpr const char* kSpaceMark = "▁";

enum TokenType { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };

// How a byte-level BPE cuts its words. A file holds only the name.
struct PreTokenizer {
  const char* names;  // With spaces between.
  std::vector<std::string> patterns;
  bool ends_as_gpt2 = false;
  bool composes = false;     // NFC.
  bool takes_words = false;  // A word that is in the vocabulary needs no merges.
  bool adds_start = false;   // Unless the file says.
};

std::vector<PreTokenizer> pre_tokenizers() {
  const std::string contraction = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
  const std::string lead = R"([^\r\n\p{L}\p{N}]?)";
  const std::string spaces = R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
  const auto words = [&](const char* digits) {
    return contraction + "|" + lead + R"(\p{L}+|)" + digits + R"(| ?[^\s\p{L}\p{N}]+[\r\n]*)" + spaces;
  };
  const auto cased_words = [&](const std::string& ending, const char* digits) {
    const std::string upper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])";
    const std::string lower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])";
    return lead + upper + "*" + lower + "+" + ending + "|" + lead + upper + "+" + lower + "*" + ending + "|" +
           digits + R"(| ?[^\s\p{L}\p{N}]+[\r\n/]*)" + spaces;
  };
  const char* three_digits = R"(\p{N}{1,3})";
  const char* digit = R"(\p{N})";
  return {
      {"gpt-2 phi-2 mpt olmo", {}, true},
      {"smollm starcoder refact command-r", {digit}, true},
      {"llama3 llama-v3 llama-bpe", {words(three_digits)}, false, false, true, true},
      {"dbrx smaug-bpe", {words(three_digits)}},
      {"qwen2 deepseek-r1-qwen", {words(digit)}, false, true},
      {"hunyuan", {words(digit)}},
      {"gpt-4o", {cased_words(contraction + "?", three_digits)}},
      {"tekken", {cased_words("", digit)}, false, false, true, true},
      {"hunyuan-dense deepseek-v3",
       {three_digits, "[一-龥぀-ゟ゠-ヿ]+",
        R"([!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*)" + spaces}}};
}

PreTokenizer pre_tokenizer_of(const Settings& metadata) {
  const std::string name = metadata.text(kPrefix + "pre", "");
  std::string known;
  for (const PreTokenizer& candidate : pre_tokenizers()) {
    for (const std::string& one : text::split(candidate.names, ' ')) {
      if (one == name) return candidate;
      known += (known.empty() ? "" : ", ") + one;
    }
  }
  metadata.refuse(kPrefix + "pre", "only these are supported: " + known);
}

std::vector<double> numbers_of(const Settings& metadata, const std::string& key, size_t count, double usual) {
  if (!metadata.has(key)) return std::vector(count, usual);
  const json& list = metadata.values()[key];
  const auto is_number = [](const json& item) { return item.is_number() && !std::isnan(item.get<double>()); };
  if (!list.is_array() || list.size() != count || !std::all_of(list.begin(), list.end(), is_number))
    metadata.refuse(key, "must have a number for each token");
  return list.get<std::vector<double>>();
}

// SentencePiece merges the pair that makes the piece with the best score, so each way to cut a piece in two
// is a merge.
json merges_by_score(const std::vector<std::string>& pieces, const std::vector<double>& types,
                     const std::vector<double>& scores) {
  constexpr size_t kLongestPiece = 256;
  std::unordered_map<std::string_view, size_t> ids;
  std::vector<size_t> order;
  for (size_t id = 0; id < pieces.size(); ++id) {
    if (types[id] == kNormal && pieces[id].size() <= kLongestPiece && ids.emplace(pieces[id], id).second)
      order.push_back(id);
  }
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return scores[a] > scores[b]; });
  json merges = json::array();
  for (const size_t id : order) {
    const std::string_view piece = pieces[id];
    for (size_t cut = piece.size(); cut-- > 1;) {
      if (ids.count(piece.substr(0, cut)) > 0 && ids.count(piece.substr(cut)) > 0)
        merges.push_back(json::array({piece.substr(0, cut), piece.substr(cut)}));
    }
  }
  return merges;
}

json replacement(const char* from, const char* to) {
  return {{"type", "Replace"}, {"pattern", {{"String", from}}}, {"content", to}};
}

void describe_sentencepiece(const Settings& metadata, json& tokenizer) {
  json normalizers = json::array({replacement(" ", kSpaceMark)});
  json decoders = {replacement(kSpaceMark, " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}};
  if (metadata.flag(kPrefix + "add_space_prefix", true)) {
    normalizers.push_back({{"type", "Prepend"}, {"prepend", kSpaceMark}});
    decoders.push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
  }
  tokenizer["normalizer"] = {{"type", "Sequence"}, {"normalizers", normalizers}};
  tokenizer["decoder"] = {{"type", "Sequence"}, {"decoders", decoders}};
  tokenizer["model"]["byte_fallback"] = true;
}

void describe_byte_pairs(const PreTokenizer& pre, json& tokenizer) {
  json splitters = json::array();
  for (const std::string& pattern : pre.patterns)
    splitters.push_back(
        {{"type", "Split"}, {"pattern", {{"Regex", pattern}}}, {"behavior", "Isolated"}, {"invert", false}});
  const json bytes{{"type", "ByteLevel"},
                   {"add_prefix_space", false},
                   {"trim_offsets", false},
                   {"use_regex", pre.ends_as_gpt2}};
  splitters.push_back(bytes);
  tokenizer["normalizer"] = pre.composes ? json{{"type", "NFC"}} : json();
  tokenizer["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", splitters}};
  tokenizer["decoder"] = bytes;
  tokenizer["model"]["ignore_merges"] = pre.takes_words;
}

// Puts the start token before each text.
json frame_of(const std::string& piece, int id) {
  const auto part = [](const char* kind, const std::string& name) {
    return json{{kind, {{"id", name}, {"type_id", 0}}}};
  };
  const json start = part("SpecialToken", piece);
  return {{"type", "TemplateProcessing"},
          {"single", json::array({start, part("Sequence", "A")})},
          {"pair", json::array({start, part("Sequence", "A"), start, part("Sequence", "B")})},
          {"special_tokens",
           {{piece, {{"id", piece}, {"ids", json::array({id})}, {"tokens", json::array({piece})}}}}}};
}

std::string text_of(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace

TokenizerFiles tokenizer_files_of(const Settings& metadata) {
  const std::vector<std::string> pieces = metadata.texts(kPrefix + "tokens");
  if (pieces.empty() || pieces.size() > kMaxVocabulary)
    metadata.refuse(kPrefix + "tokens", "must list the tokens");
  const std::vector<double> types = numbers_of(metadata, kPrefix + "token_type", pieces.size(), kNormal);
  json tokenizer{{"version", "1.0"},
                 {"added_tokens", json::array()},
                 {"model", {{"type", "BPE"}, {"vocab", json::object()}}}};
  for (size_t id = 0; id < pieces.size(); ++id) {
    if (types[id] == kUnused || !tokenizer["model"]["vocab"].emplace(pieces[id], id).second) continue;
    if (types[id] == kNormal || types[id] == kByte || pieces[id].empty()) continue;
    tokenizer["added_tokens"].push_back({{"id", id},
                                         {"content", pieces[id]},
                                         {"special", types[id] != kUserDefined},
                                         {"normalized", false},
                                         {"single_word", false},
                                         {"lstrip", false},
                                         {"rstrip", false}});
  }
  const std::string kind = metadata.text(kPrefix + "model");
  bool adds_start = true;
  if (kind == "llama") {
    describe_sentencepiece(metadata, tokenizer);
    tokenizer["model"]["merges"] =
        merges_by_score(pieces, types, numbers_of(metadata, kPrefix + "scores", pieces.size(), 0));
  } else if (kind == "gpt2") {
    const PreTokenizer pre = pre_tokenizer_of(metadata);
    describe_byte_pairs(pre, tokenizer);
    tokenizer["model"]["merges"] = metadata.texts(kPrefix + "merges");
    adds_start = pre.adds_start;
  } else {
    metadata.refuse(kPrefix + "model", "only llama (SentencePiece) and gpt2 (byte-level BPE) are supported");
  }

  json options = json::object();
  for (const auto& [ours, theirs] : {std::pair("bos_token", "bos_token_id"),
                                     {"eos_token", "eos_token_id"},
                                     {"unk_token", "unknown_token_id"},
                                     {"pad_token", "padding_token_id"}}) {
    if (!metadata.has(kPrefix + theirs)) continue;
    const int id = metadata.integer(kPrefix + theirs, 0, static_cast<int>(pieces.size()) - 1);
    options[ours] = pieces[id];
    if (ours == std::string("unk_token") && kind == "llama") tokenizer["model"][ours] = pieces[id];
    if (ours == std::string("bos_token") && metadata.flag(kPrefix + "add_bos_token", adds_start))
      tokenizer["post_processor"] = frame_of(pieces[id], id);
  }
  TokenizerFiles files{TokenizerKind::kTokenizerJson,
                       false,
                       false,
                       {{"tokenizer.json", text_of(tokenizer)}, {"tokenizer_config.json", text_of(options)}}};
  if (metadata.has("tokenizer.chat_template"))
    files.contents["chat_template.jinja"] = metadata.text("tokenizer.chat_template");
  return files;
}

void read_vocabulary(const Settings& metadata, StoredModel& model) {
  model.tokenizer_files = tokenizer_files_of(metadata);
  make_tokenizers(model, metadata.file());
  const text::Tokenizer& tokenizer = *model.source_tokenizer;
  model.source_prefix = tokenizer.frame().before;
  const int last = model.config.decoder.vocabulary - 1;
  model::TokenRules& rules = model.rules;
  rules.end = metadata.integer(kPrefix + "eos_token_id", 0, last);
  rules.start = metadata.integer(kPrefix + "bos_token_id", 0, last, rules.end);
  // A file names only one of a model's end tokens, so the others are known by their spelling.
  std::vector<int> ends{metadata.integer(kPrefix + "eot_token_id", 0, last, rules.end),
                        metadata.integer(kPrefix + "eom_token_id", 0, last, rules.end)};
  for (const char* piece :
       {"<|eot_id|>", "<end_of_turn>", "<|end|>", "<|endoftext|>", "<|end_of_text|>", "<eos>"})
    ends.push_back(tokenizer.find(piece).value_or(rules.end));
  for (const int end : ends) {
    if (end != rules.end && std::count(rules.other_ends.begin(), rules.other_ends.end(), end) == 0 &&
        rules.other_ends.size() + 1 < ops::kMaxEnds)
      rules.other_ends.push_back(end);
  }
}

}  // namespace tolka::formats::gguf
