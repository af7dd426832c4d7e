#include "text/byte_pair_files.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/error.h"

namespace tolka::text {
namespace {

// The library copies, compares and prints nested values by recursion, so nothing here does that to one.
using Json = nlohmann::json;

constexpr int64_t kMaxId = 1 << 22;  // The largest vocabularies in use have about a million pieces.

template <typename Action>
void with_text(const FileSet& files, const std::string& name, const Action& action) {
  const std::string_view text = files.bytes(name);
  const Path file = files.path(name);
  try {
    action(text);
  } catch (const Error& error) {
    fail("cannot read {}: {}", file.string(), error.what());
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    fail("cannot read {}: {}; correct the file or download it again", file.string(),
         printable(reason.substr(reason.find(' ') + 1)));
  }
}

template <typename Action>
void with_json(const FileSet& files, const std::string& name, const Action& action) {
  with_text(files, name, [&](std::string_view text) {
    const Json json = Json::parse(text);
    require(json.is_object(), "it holds a JSON {}, not an object; download it again", json.type_name());
    action(json);
  });
}

// Null if there is none.
const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string describe(const Json& value) {
  const Json& type = member(value, "type");
  if (type.is_string()) return printable(type.dump());
  return value.is_primitive() ? printable(value.dump()) : fmt::format("an {}", value.type_name());
}

void require_supported(bool supported, std::string_view name, const Json& value) {
  if (supported) return;
  fail("\"{}\" is {}, which is not supported; Tolka reads only byte-level BPE as GPT-2 has it", name,
       describe(value));
}

void require_unset(const Json& object, const char* key) {
  const Json& value = member(object, key);
  const bool is_off = value.is_boolean() ? !value.get<bool>() : value.is_null();
  require_supported(is_off || value == "" || value == 0, key, value);  // NOLINT(*-container-size-empty)
}

bool adds_no_tokens(const Json& post_processor) {
  const Json& type = member(post_processor, "type");
  if (type != "TemplateProcessing") return post_processor.is_null() || type == "ByteLevel";
  const Json& single = member(post_processor, "single");
  return single.is_array() && single.size() == 1 && single[0].contains("Sequence");
}

void check_stages(const Json& tokenizer) {
  const Json& model = member(tokenizer, "model");
  const Json& type = member(model, "type");
  // The first files of this format had no "type".
  require_supported(type == "BPE" || (type.is_null() && model.contains("merges")), "model", model);
  for (const char* key :
       {"dropout", "continuing_subword_prefix", "end_of_word_suffix", "byte_fallback", "ignore_merges"}) {
    require_unset(model, key);
  }
  require_unset(tokenizer, "normalizer");
  for (const char* key : {"pre_tokenizer", "decoder"}) {
    const Json& stage = member(tokenizer, key);
    require_supported(member(stage, "type") == "ByteLevel", key, stage);
  }
  const Json& use_regex = member(member(tokenizer, "pre_tokenizer"), "use_regex");
  require_supported(use_regex.is_null() || use_regex == Json(true), "use_regex", use_regex);
  const Json& post_processor = member(tokenizer, "post_processor");
  require_supported(adds_no_tokens(post_processor), "post_processor", post_processor);
}

class Reader {
 public:
  BytePairVocabulary read(const FileSet& files) && {
    if (files.has("tokenizer.json")) {
      result_.file = files.path("tokenizer.json");
      with_json(files, "tokenizer.json", [&](const Json& json) { read_tokenizer(json); });
    } else {
      result_.file = files.path("vocab.json");
      require(files.has("vocab.json") && files.has("merges.txt"),
              "{} has no tokenizer; it needs tokenizer.json, or vocab.json and merges.txt",
              files.folder.string());
      with_json(files, "vocab.json", [&](const Json& json) { add_pieces(json); });
      with_text(files, "merges.txt", [&](std::string_view text) { add_merge_lines(text); });
      read_special_tokens(files);
    }
    if (files.has("tokenizer_config.json")) {
      with_json(files, "tokenizer_config.json", [&](const Json& config) {
        require_unset(config, "add_bos_token");
        require_unset(config, "add_eos_token");
        read_prefix_space(config);
      });
    }
    return std::move(result_);
  }

 private:
  void read_tokenizer(const Json& tokenizer) {
    check_stages(tokenizer);
    read_prefix_space(tokenizer.at("pre_tokenizer"));
    const Json& model = tokenizer.at("model");
    add_pieces(model.at("vocab"));
    for (const Json& merge : model.at("merges").get_ref<const Json::array_t&>()) {
      if (merge.is_array() && merge.size() == 2) {
        add_merge(merge[0].get<std::string>(), merge[1].get<std::string>());
      } else {
        add_merge(merge.get<std::string>());
      }
    }
    for (const Json& token : member(tokenizer, "added_tokens")) {
      add_token(token.at("content").get<std::string>(), token.at("id"), token.at("special").get<bool>());
    }
  }

  void read_prefix_space(const Json& object) {
    const Json& value = member(object, "add_prefix_space");
    if (!value.is_null()) result_.add_prefix_space = value.get<bool>();
  }

  // From the files that went with vocab.json before there was tokenizer.json.
  void read_special_tokens(const FileSet& files) {
    std::set<std::string> special{"<|endoftext|>"};
    const auto note = [&](const Json& token) {
      const Json& content = token.is_object() ? member(token, "content") : token;
      if (content.is_string()) special.insert(content.get<std::string>());
    };
    if (files.has("special_tokens_map.json")) {
      with_json(files, "special_tokens_map.json", [&](const Json& roles) {
        for (const Json& role : roles) note(role);
        for (const Json& token : member(roles, "additional_special_tokens")) note(token);
      });
    }
    for (const std::string& piece : special) {
      const auto found = result_.ids.find(piece);
      if (found != result_.ids.end()) result_.special.push_back(found->second);
    }
    if (files.has("added_tokens.json")) {
      with_json(files, "added_tokens.json", [&](const Json& tokens) {
        for (const auto& [piece, id] : tokens.get_ref<const Json::object_t&>()) {
          add_token(piece, id, special.count(piece) > 0);
        }
      });
    }
  }

  void add_pieces(const Json& vocabulary) {
    result_.ids.reserve(vocabulary.size());
    for (const auto& [piece, id] : vocabulary.get_ref<const Json::object_t&>()) add_piece(piece, id);
  }

  int32_t add_piece(const std::string& piece, const Json& number) {
    if (piece.empty() || !number.is_number_unsigned() || number.get<uint64_t>() >= kMaxId) {
      fail("the piece \"{}\" has the id {}, but a piece needs text and an id from 0 to {}; download it again",
           printable(piece), describe(number), kMaxId - 1);
    }
    const auto id = number.get<int32_t>();
    std::vector<std::string>& pieces = result_.pieces;
    pieces.resize(std::max<size_t>(pieces.size(), id + 1));
    if (!pieces[id].empty() && pieces[id] != piece) {
      fail("\"{}\" and \"{}\" both have the id {}; download it again", printable(pieces[id]),
           printable(piece), id);
    }
    if (const int32_t known = result_.ids.emplace(piece, id).first->second; known != id) {
      fail("\"{}\" has two ids, {} and {}; download it again", printable(piece), known, id);
    }
    pieces[id] = piece;
    return id;
  }

  void add_token(const std::string& piece, const Json& id, bool is_special) {
    require(is_special, "the added token \"{}\" is not special, and only special ones are supported",
            printable(piece));
    result_.special.push_back(add_piece(piece, id));
  }

  void add_merge_lines(std::string_view text) {
    for (Index number = 1; !text.empty(); ++number) {
      std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      if (!line.empty() && line.back() == '\r') line.remove_suffix(1);
      if (line.empty() || (number == 1 && line.find("#version") != std::string_view::npos)) continue;
      try {
        add_merge(std::string(line));
      } catch (const Error& error) {
        fail("line {}: {}", number, error.what());
      }
    }
  }

  void add_merge(const std::string& pair) {
    const size_t gap = pair.find(' ');
    if (gap == std::string::npos) {
      fail("the merge \"{}\" is not two pieces with a space between; download it again", printable(pair));
    }
    add_merge(pair.substr(0, gap), pair.substr(gap + 1));
  }

  void add_merge(const std::string& left, const std::string& right) {
    const auto id_of = [&](const std::string& piece) {
      const auto found = result_.ids.find(piece);
      if (found != result_.ids.end()) return found->second;
      fail("the merge \"{} {}\" needs \"{}\", which the vocabulary lacks; take both from the same model",
           printable(left), printable(right), printable(piece));
    };
    result_.merges.push_back({id_of(left), id_of(right), id_of(left + right)});
  }

  BytePairVocabulary result_;
};

}  // namespace

BytePairVocabulary read_byte_pair_files(const FileSet& files) {
  return Reader().read(files);
}

std::vector<std::string> byte_pair_file_names() {
  return {"tokenizer.json",          "vocab.json",       "merges.txt", "tokenizer_config.json",
          "special_tokens_map.json", "added_tokens.json"};
}

}  // namespace tolka::text
