#include "corpus/language_tokenizer.h"

#include "core/error.h"
#include "formats/settings.h"
#include "hub/repository.h"
#include "text/byte_pair_tokenizer.h"

namespace tolka::corpus {
namespace {

int find_end_of_text(const text::Tokenizer& tokenizer, const Path& folder) {
  for (const char* file : {"tokenizer_config.json", "special_tokens_map.json"}) {
    const auto settings = formats::Settings::read_optional(folder / file);
    if (!settings.has("eos_token")) continue;
    const std::optional<int32_t> id = tokenizer.find(settings.values()["eos_token"].is_object()
                                                         ? settings.section("eos_token").text("content")
                                                         : settings.text("eos_token"));
    if (!id) settings.refuse("eos_token", "the vocabulary has no such token");
    return *id;
  }
  if (const std::optional<int32_t> id = tokenizer.find("<|endoftext|>")) return *id;
  const auto config = formats::Settings::read_optional(folder / "config.json");
  require(config.has("eos_token_id"),
          "the tokenizer in {} has no end-of-text token; name one as eos_token in tokenizer_config.json",
          folder.string());
  return config.integer("eos_token_id", 0, static_cast<int>(tokenizer.pieces().size()) - 1);
}

LanguageTokenizer read_folder(const Path& folder) {
  LanguageTokenizer result;
  result.folder = folder;
  result.tokenizer = text::BytePairTokenizer::read(folder);
  result.end_of_text = find_end_of_text(*result.tokenizer, folder);
  return result;
}

}  // namespace

LanguageTokenizer load_language_tokenizer(const std::string& name, const hub::Progress& progress) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(name, error);
  if (std::filesystem::is_directory(status)) return read_folder(name);
  if (std::filesystem::exists(status)) return read_folder(std::filesystem::absolute(name).parent_path());
  const std::optional<hub::ModelName> remote = hub::parse_model_name(name);
  if (!remote) {
    fail("cannot open the tokenizer '{}': {}; give a model's folder, or a Hugging Face name (owner/name)",
         printable(name), error.message());
  }
  LanguageTokenizer result;
  hub::Repository::use(*remote, progress, [&](hub::Repository& repository) {
    result = read_folder(repository.fetch({{"config.json"},
                                           {"tokenizer.json"},
                                           {"tokenizer_config.json"},
                                           {"vocab.json"},
                                           {"merges.txt"},
                                           {"special_tokens_map.json"},
                                           {"added_tokens.json"}}));
  });
  return result;
}

}  // namespace tolka::corpus
