#include "formats/hf/added_tokens.h"

#include <set>

#include "core/ascii.h"
#include "formats/tokenizer_files.h"
#include "text/stages/description.h"

namespace tolka::formats::hf {
namespace {

using nlohmann::json;

constexpr const char* kListKey = "added_tokens_decoder";

// The same list, for a tokenizer_config.json that has none.
json gather_list(const Path& folder, const Settings& options) {
  std::set<std::string> special;
  for (const Settings& roles : {options, Settings::read_optional(folder / "special_tokens_map.json")}) {
    for (const auto& role : roles.values().items()) {
      if (ends_with(role.key(), "_token")) special.insert(text::content_of(role.value()));
      if (!ends_with(role.key(), "_special_tokens")) continue;
      for (const json& token : role.value()) special.insert(text::content_of(token));
    }
  }
  json list = json::object();
  const Settings ids = Settings::read_optional(folder / "added_tokens.json");
  for (const auto& item : ids.values().items()) {
    const std::string& piece = item.key();
    list[std::to_string(ids.integer(piece, 0, kMaxVocabulary))] = {
        {"content", piece}, {"special", special.count(piece) > 0 || starts_with(piece, "<extra_id_")}};
  }
  const text::FileContents whole = text::read_files(folder, {"tokenizer.json"});
  const Settings stages(folder / "tokenizer.json", text::read_settings({whole, folder}, "tokenizer.json"));
  for (const Settings& token : stages.sections("added_tokens")) {
    json& entry = list[std::to_string(token.integer("id", 0, kMaxVocabulary))] = token.values();
    entry.erase("id");
  }
  return list;
}

}  // namespace

void read_added_tokens(const Path& folder, StoredModel& model) {
  const Settings options = Settings::read_optional(folder / "tokenizer_config.json");
  json list = options.has(kListKey) ? options.section(kListKey).values() : gather_list(folder, options);
  const text::Tokenizer& tokenizer = *model.source_tokenizer;
  bool has_plain = false;
  for (json& token : list) {
    if (!token.is_object()) options.refuse(kListKey, "must have an object for each id");
    const std::optional<int32_t> id = tokenizer.find(text::content_of(token));
    if (id && tokenizer.is_special(*id)) token["special"] = true;
    has_plain = has_plain || text::member(token, "special") != true;
  }
  if (!has_plain) return;
  json kept{{kListKey, list}};
  if (options.has("extra_ids")) kept["extra_ids"] = options.values()["extra_ids"];
  model.tokenizer_files.contents[kAddedPiecesFile] = kept.dump() + "\n";
  make_tokenizers(model, folder);
}

}  // namespace tolka::formats::hf
