#include "text/tokenizer_json.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "text/stages/description.h"
#include "text/stages/gpt2_words.h"
#include "text/stages/staged_tokenizer.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

using Json = nlohmann::json;
using Role = Vocabulary::Role;

constexpr int kMaxIds = 1 << 22;  // The largest vocabularies in use have about a million pieces.
constexpr size_t kMaxPieceBytes = 4096;
constexpr size_t kMaxStages = 32;  // Of one kind.

[[noreturn]] void refuse(const char* key, const Json& value) {
  const Json& type = member(value, "type");
  fail("\"{}\" is {}, which is not supported", key, printable((type.is_string() ? type : value).dump()));
}

template <typename T>
T value_of(const Json& object, const char* key, const std::optional<T>& fallback = std::nullopt) {
  const Json& value = member(object, key);
  if (value.is_null() && fallback) return *fallback;
  if (value.type() != Json(T()).type()) refuse(key, value);
  return value.get<T>();
}

bool flag(const Json& object, const char* key, bool fallback) {
  return value_of<bool>(object, key, fallback);
}

std::string text_of(const Json& object, const char* key,
                    const std::optional<std::string>& fallback = std::nullopt) {
  return value_of<std::string>(object, key, fallback);
}

template <typename T>
T choice(const Json& object, const char* key, const std::vector<std::pair<const char*, T>>& choices) {
  for (const auto& [name, meaning] : choices) {
    if (member(object, key) == name) return meaning;
  }
  refuse(key, member(object, key));
}

void require_unset(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_null() && value != "" && value != 0) refuse(key, value);  // NOLINT(*-container-size-empty)
}

int32_t id_of(double number, size_t count, std::string_view owner) {
  if (!(number >= 0 && number < static_cast<double>(count) && number == std::floor(number))) {
    fail("\"{}\" has the id {}, but ids go from 0 to {}; download it again", printable(owner), number,
         count - 1);
  }
  return static_cast<int32_t>(number);
}

// The stages of one kind, with their sequences taken apart.
void flatten(const Json& stage, const char* list, std::vector<const Json*>& stages) {
  if (member(stage, "type") == "Sequence") {
    for (const Json& part : stage.at(list)) flatten(part, list, stages);
  } else if (!stage.is_null()) {
    require(stages.size() < kMaxStages, "there are more than {} \"{}\"", kMaxStages, list);
    stages.push_back(&stage);
  }
}

std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    const size_t value = kDigits.find(digit);
    require(value != std::string_view::npos,
            "\"precompiled_charsmap\" is not Base64; download the file again");
    bits = bits << 6 | value;
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

Pattern pattern_of(const Json& stage) {
  const Json& pattern = member(stage, "pattern");
  return pattern.contains("Regex") ? regex_pattern(text_of(pattern, "Regex"))
                                   : literal_pattern(text_of(pattern, "String"));
}

Matches matches_of(const Json& stage) {
  return choice<Matches>(stage, "behavior",
                         {{"Removed", Matches::kRemoved},
                          {"Isolated", Matches::kIsolated},
                          {"MergedWithPrevious", Matches::kJoinedToPrevious},
                          {"MergedWithNext", Matches::kJoinedToNext},
                          {"Contiguous", Matches::kJoinedToEachOther}});
}

std::string space_mark_of(const Json& metaspace) {
  std::string mark = text_of(metaspace, "replacement");
  if (mark.empty() || character_at(mark, 0).size != mark.size()) refuse("replacement", mark);
  return mark;
}

MarkFirst mark_first_of(const Json& metaspace) {
  if (!flag(metaspace, "add_prefix_space", true)) return MarkFirst::kNever;
  if (!metaspace.contains("prepend_scheme")) return MarkFirst::kOfEachWord;
  return choice<MarkFirst>(
      metaspace, "prepend_scheme",
      {{"never", MarkFirst::kNever}, {"first", MarkFirst::kOfText}, {"always", MarkFirst::kOfEachWord}});
}

class Reader {
 public:
  explicit Reader(const FileSet& files)
      : files_(files),
        description_(describe_tokenizer(files)),
        config_(read_settings(files, "tokenizer_config.json")) {}

  std::shared_ptr<const Tokenizer> read(bool clean_up_spaces) && {
    const Path file = files_.path(files_.has("tokenizer.json") ? "tokenizer.json" : "vocab.json");
    while_reading(file, [&] {
      read_vocabulary();
      for (const Json* stage : stages_of("normalizer", "normalizers")) add_normalizer(*stage);
      for (const Json* stage : stages_of("pre_tokenizer", "pretokenizers")) add_splitter(*stage);
      for (const Json* stage : stages_of("post_processor", "processors")) add_to_frame(*stage);
      for (const Json* stage : stages_of("decoder", "decoders")) add_token_decoder(*stage);
      if (member(description_.settings, "decoder").is_null())
        stages_.token_decoders.push_back(space_decoder());
    });
    while_reading(files_.path("tokenizer_config.json"), [&] {
      complete_frame("add_bos_token", "bos_token", stages_.frame.before);
      complete_frame("add_eos_token", "eos_token", stages_.frame.after);
    });
    std::vector<Merge> merges =
        while_reading(files_.path(description_.merges_file), [&] { return read_merges(); });
    return while_reading(file, [&] {
      stages_.subwords = read_model(std::move(merges));
      stages_.clean_up_spaces = clean_up_spaces;
      return std::make_shared<const StagedTokenizer>(std::move(stages_));
    });
  }

 private:
  std::vector<const Json*> stages_of(const char* key, const char* list) const {
    std::vector<const Json*> stages;
    flatten(member(description_.settings, key), list, stages);
    return stages;
  }

  void read_vocabulary() {
    require(!description_.pieces.empty(), "it lists no pieces; download it again");
    std::vector<std::string> pieces;
    std::vector<Role>& roles = stages_.vocabulary.roles;
    const auto place = [&](std::string piece, double number, Role role) {
      const int32_t id = id_of(number, kMaxIds, piece);
      require(piece.size() <= kMaxPieceBytes, "piece {} has {} bytes, but the limit is {}", id, piece.size(),
              kMaxPieceBytes);
      pieces.resize(std::max<size_t>(pieces.size(), id + 1));
      roles.resize(pieces.size(), Role::kUnused);
      if (roles[id] != Role::kUnused && pieces[id] != piece) {
        fail("\"{}\" and \"{}\" both have the id {}; download it again", printable(pieces[id]),
             printable(piece), id);
      }
      if (roles[id] == Role::kUnused || role == Role::kSpecial) roles[id] = role;
      pieces[id] = std::move(piece);
      return id;
    };
    pieces.reserve(description_.pieces.size() + member(description_.settings, "added_tokens").size());
    for (size_t i = 0; i < description_.pieces.size(); ++i) {
      const double number = description_.has_scores ? static_cast<double>(i) : description_.numbers[i];
      place(std::move(description_.pieces[i]), number, Role::kPiece);
    }
    for (const Json& entry : member(description_.settings, "added_tokens")) {
      AddedToken& token = stages_.added.emplace_back();
      token.content = text_of(entry, "content");
      token.is_special = flag(entry, "special", false);
      token.is_normalized = flag(entry, "normalized", !token.is_special);
      token.is_whole_word = flag(entry, "single_word", false);
      token.takes_left_space = flag(entry, "lstrip", false);
      token.takes_right_space = flag(entry, "rstrip", false);
      token.id = place(token.content, entry.at("id").get<double>(),
                       token.is_special ? Role::kSpecial : Role::kAdded);
    }
    stages_.vocabulary.table = PieceTable(std::move(pieces));
    for (const AddedToken& token : stages_.added) {
      const int32_t known = stages_.vocabulary.table.find(token.content).value_or(token.id);
      if (known == token.id) continue;
      fail("\"{}\" has two ids, {} and {}; download it again", printable(token.content), known, token.id);
    }
  }

  std::vector<Merge> read_merges() const {
    std::vector<Merge> merges;
    merges.reserve(description_.merges.size() / 2);
    for (size_t i = 0; i < description_.merges.size(); i += 2) {
      const std::string& left = description_.merges[i];
      const std::string& right = description_.merges[i + 1];
      const auto find = [&](const std::string& piece) {
        if (const std::optional<int32_t> id = stages_.vocabulary.table.find(piece)) return *id;
        fail("the merge \"{} {}\" needs \"{}\", which the vocabulary lacks; take both from the same model",
             printable(left), printable(right), printable(piece));
      };
      merges.push_back({find(left), find(right), find(left + right)});
    }
    return merges;
  }

  int32_t find_token(const char* key, const std::string& piece) const {
    const std::optional<int32_t> id = stages_.vocabulary.table.find(piece);
    require(id.has_value(), "\"{}\" is \"{}\", which the vocabulary lacks", key, printable(piece));
    return *id;
  }

  int32_t known_id(const char* key, const Json& number) const {
    if (!number.is_number()) refuse(key, number);
    return id_of(number.get<double>(), stages_.vocabulary.roles.size(), key);
  }

  std::unique_ptr<SubwordModel> read_model(std::vector<Merge> merges) {
    const Json& model = member(description_.settings, "model");
    const Vocabulary& vocabulary = stages_.vocabulary;
    // The first files of this format had no "type".
    const char* implied =
        description_.has_scores ? "Unigram" : (description_.has_merges ? "BPE" : "WordPiece");
    const std::string type = text_of(model, "type", implied);
    if (type != implied) refuse("model", model);
    require(type == "BPE" || !is_byte_level_, "\"ByteLevel\" is supported only with BPE, and not with {}",
            type);
    Fallback fallback{flag(model, "byte_fallback", false), std::nullopt,
                      flag(model, "fuse_unk", type == "Unigram")};
    if (type == "Unigram") {
      if (!member(model, "unk_id").is_null()) fallback.unknown = known_id("unk_id", model["unk_id"]);
      return unigram_model(vocabulary, std::move(description_.numbers), fallback);
    }
    if (type == "WordPiece") {
      return wordpiece_model(vocabulary, text_of(model, "continuing_subword_prefix"),
                             find_token("unk_token", text_of(model, "unk_token")),
                             value_of<uint64_t>(model, "max_input_chars_per_word"));
    }
    for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"})
      require_unset(model, key);
    // Byte-level models may name a token that they neither have nor need.
    const std::string unknown = text_of(model, "unk_token", "");
    fallback.unknown =
        is_byte_level_ || unknown.empty() ? vocabulary.table.find(unknown) : find_token("unk_token", unknown);
    return byte_pair_model(vocabulary, std::move(merges),
                           {is_byte_level_, flag(model, "ignore_merges", false), fallback});
  }

  void add_normalizer(const Json& stage) {
    const auto add = [&](Normalizer normalizer) { stages_.normalizers.push_back(std::move(normalizer)); };
    const std::string type = text_of(stage, "type", "");
    if (type == "NFC") return add(unicode_normalizer(UnicodeForm::kNfc));
    if (type == "NFD") return add(unicode_normalizer(UnicodeForm::kNfd));
    if (type == "NFKC") return add(unicode_normalizer(UnicodeForm::kNfkc));
    if (type == "NFKD") return add(unicode_normalizer(UnicodeForm::kNfkd));
    if (type == "Lowercase") return add(lower_case());
    if (type == "StripAccents") return add(without_marks());
    if (type == "Strip")
      return add(stripped(flag(stage, "strip_left", true), flag(stage, "strip_right", true)));
    if (type == "Prepend") return add(prepended(text_of(stage, "prepend")));
    if (type == "Replace") return add(replaced(pattern_of(stage), text_of(stage, "content")));
    if (type == "Precompiled") {
      const std::string rules = from_base64(text_of(stage, "precompiled_charsmap", ""));
      if (!rules.empty()) add(character_map(rules));
      return;
    }
    if (type != "BertNormalizer") refuse("normalizer", stage);
    // transformers' BertTokenizer goes by its own file, and by its defaults for what that leaves out.
    const std::string name = text_of(config_, "tokenizer_class", "BertTokenizer");
    const bool is_overruled =
        files_.has("tokenizer_config.json") &&
        (name.rfind("BertTokenizer", 0) == 0 || name.rfind("DistilBertTokenizer", 0) == 0);
    const Json& options = is_overruled ? config_ : stage;
    const bool lowers = flag(options, is_overruled ? "do_lower_case" : "lowercase", true);
    if (flag(stage, "clean_text", true)) add(without_controls());
    if (flag(options, is_overruled ? "tokenize_chinese_chars" : "handle_chinese_chars", true))
      add(spaces_around_ideographs());
    if (flag(options, "strip_accents", lowers)) {
      add(unicode_normalizer(UnicodeForm::kNfd));
      add(without_nonspacing_marks());
    }
    if (lowers) add(lower_case());
  }

  void add_splitter(const Json& stage) {
    const auto add = [&](Splitter splitter) { stages_.splitters.push_back(std::move(splitter)); };
    const std::string type = text_of(stage, "type", "");
    require(!is_byte_level_, "the pre-tokenizer \"{}\" is not supported after \"ByteLevel\"",
            printable(type));
    if (type == "Split")
      return add(split_at(pattern_of(stage), matches_of(stage), flag(stage, "invert", false)));
    if (type == "Punctuation") return add(split_at_punctuation(matches_of(stage)));
    if (type == "WhitespaceSplit") return add(split_at_spaces());
    if (type == "Digits") {
      const bool is_each_apart = flag(stage, "individual_digits", false);
      add(split_at(character_pattern(is_numeral),
                   is_each_apart ? Matches::kIsolated : Matches::kJoinedToEachOther));
    } else if (type == "BertPreTokenizer") {
      add(split_at_spaces());
      add(split_at_punctuation(Matches::kIsolated));
    } else if (type == "Metaspace") {
      add(mark_spaces(space_mark_of(stage), mark_first_of(stage)));
      if (flag(stage, "split", true))
        add(split_at(literal_pattern(space_mark_of(stage)), Matches::kJoinedToNext));
    } else if (type == "ByteLevel") {
      is_byte_level_ = true;
      // transformers lets its own file overrule a pre-tokenizer that is nothing else.
      const bool is_overruled = &stage == &member(description_.settings, "pre_tokenizer") &&
                                member(config_, "add_prefix_space").is_boolean();
      if (flag(is_overruled ? config_ : stage, "add_prefix_space", true))
        add(mark_spaces(" ", MarkFirst::kOfEachWord));
      if (flag(stage, "use_regex", true)) add(split_as_gpt2());
    } else {
      refuse("pre_tokenizer", stage);
    }
  }

  void add_to_frame(const Json& stage) {
    const std::string type = text_of(stage, "type", "");
    Frame outer;
    if (type == "BertProcessing" || type == "RobertaProcessing") {
      outer = {{known_id("cls", stage.at("cls").at(1))}, {known_id("sep", stage.at("sep").at(1))}};
    } else if (type == "TemplateProcessing") {
      int texts = 0;
      for (const Json& part : stage.at("single")) {
        if (part.contains("Sequence")) {
          ++texts;
          continue;
        }
        const Json& ids = stage.at("special_tokens").at(text_of(part.at("SpecialToken"), "id")).at("ids");
        if (ids.size() > kMaxStages) refuse("ids", ids);
        for (const Json& id : ids) (texts == 0 ? outer.before : outer.after).push_back(known_id("ids", id));
      }
      if (texts != 1) refuse("single", stage["single"]);
    } else if (type != "ByteLevel") {
      refuse("post_processor", stage);
    }
    Frame& frame = stages_.frame;
    frame.before.insert(frame.before.begin(), outer.before.begin(), outer.before.end());
    frame.after.insert(frame.after.end(), outer.after.begin(), outer.after.end());
  }

  void complete_frame(const char* wish, const char* role, Tokens& side) const {
    if (flag(config_, wish, false) && side.empty())
      side = {find_token(role, content_of(member(config_, role)))};
  }

  void add_token_decoder(const Json& stage) {
    const auto add = [&](TokenDecoder token_decoder) {
      stages_.token_decoders.push_back(std::move(token_decoder));
    };
    const std::string type = text_of(stage, "type", "");
    if (type == "Strip" && is_fused_) {
      if (text_of(stage, "content") != " ") refuse("content", stage["content"]);
      require_unset(stage, "stop");
      stages_.spaces_to_strip += value_of<uint64_t>(stage, "start");
      return;
    }
    if (type == "Fuse") {
      is_fused_ = true;
      return;
    }
    // A text is streamed piece by piece, which a stage that sees several at once would not allow.
    require(!is_fused_, "the decoder \"{}\" is not supported after the pieces are joined", printable(type));
    is_fused_ = type == "ByteLevel";
    if (type == "ByteLevel") return add(byte_level_decoder());
    if (type == "ByteFallback") return add(byte_fallback_decoder());
    if (type == "WordPiece")
      return add(wordpiece_decoder(text_of(stage, "prefix"), flag(stage, "cleanup", true)));
    if (type == "Metaspace")
      return add(metaspace_decoder(space_mark_of(stage), mark_first_of(stage) != MarkFirst::kNever));
    if (type != "Replace") refuse("decoder", stage);
    const std::string from = text_of(member(stage, "pattern"), "String", "");
    if (from.empty()) refuse("pattern", member(stage, "pattern"));
    if (text_of(stage, "content").size() > from.size()) refuse("content", stage["content"]);
    add(replace_decoder(from, text_of(stage, "content")));
  }

  const FileSet& files_;
  Description description_;
  Json config_;
  Stages stages_;
  bool is_byte_level_ = false;
  bool is_fused_ = false;
};

}  // namespace

std::vector<std::string> tokenizer_json_file_names() {
  return {"tokenizer.json",          "vocab.json",        "merges.txt",         "tokenizer_config.json",
          "special_tokens_map.json", "added_tokens.json", "chat_template.jinja"};
}

std::shared_ptr<const Tokenizer> read_tokenizer_json(const FileSet& files, bool clean_up_spaces) {
  return Reader(files).read(clean_up_spaces);
}

}  // namespace tolka::text
