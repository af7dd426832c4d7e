#include "formats/hub_model.h"

#include <fmt/ranges.h>

#include "core/error.h"
#include "formats/ct2/folder.h"
#include "formats/gguf/folder.h"
#include "formats/hf/adapter.h"
#include "formats/hf/folder.h"
#include "formats/hf/pooling.h"
#include "formats/hf/shards.h"
#include "formats/learned_metrics.h"
#include "formats/own/config_file.h"
#include "formats/own/folder.h"
#include "formats/own/shortlist_file.h"
#include "formats/tokenizer_files.h"

namespace tolka::formats {
namespace {

using hub::Repository;
using hub::WantedFiles;

Path fetch_own(Repository& repository, const Settings& config, const ModelChecks& checks) {
  StoredModel model;
  own::read_config(config, model);
  WantedFiles wanted{{"tokenizer_config.json"}};
  for (const std::string& file : file_names(model.tokenizer_files.kind)) wanted.push_back({file});
  if (model.shortlist) wanted.push_back({own::kShortlistFile});
  const Path folder = repository.fetch(wanted);
  return repository.fetch({{"model.safetensors"}}, [&] { checks(read_description(folder)); });
}

// Only the start of model.bin says what it holds.
Path fetch_ctranslate2(Repository& repository, const Settings& config, const ModelChecks& checks) {
  WantedFiles wanted = hf::module_files();
  wanted.insert(wanted.end(),
                {{ct2::kPoolingFile},
                 {"tokenizer.json"},
                 {"source.spm", "sentencepiece.model", "spiece.model", "sentencepiece.bpe.model"},
                 {"target.spm"}});
  for (const std::string list : {"shared_vocabulary", "source_vocabulary", "target_vocabulary", "vocabulary"})
    wanted.push_back({list + ".json", list + ".txt"});
  repository.fetch(wanted);
  return repository.fetch({{"model.bin"}}, [&] {
    constexpr size_t kHeaderBytes = 256;
    const ModelKind kind = ct2::kind_of(config, repository.start_of("model.bin", kHeaderBytes));
    if (checks.of_kind) checks.of_kind(kind);
  });
}

Path fetch_weights(Repository& repository, const std::function<void()>& check) {
  const Path folder = repository.fetch({hf::weights_file_names()}, check);
  WantedFiles shards;
  for (const std::string& shard : hf::shard_names(hf::find_weights(folder))) shards.push_back({shard});
  return repository.fetch(shards, check);
}

Path fetch_transformers(Repository& repository, const Settings& config, const ModelChecks& checks) {
  const model::Config sizes = hf::read_sizes(config);
  if (checks.of_kind) checks.of_kind(kind_of(sizes));
  WantedFiles wanted = hf::family_of(config).text_files();
  wanted.push_back({"tokenizer_config.json"});
  if (sizes.has_decoder()) {
    wanted.push_back({"generation_config.json"});
  } else if (const std::string file = hf::pooling_file(repository.fetch(hf::module_files())); !file.empty()) {
    wanted.push_back({file});
  }
  const Path folder = repository.fetch(wanted);
  return fetch_weights(repository, [&] { checks(hf::read_description(folder)); });
}

// The file of a tag such as "Q4_K_M". Where several end with it, the shortest name has no further part such
// as "UD-".
std::string file_with(const std::string& tag, const std::vector<std::string>& files) {
  std::string best;
  for (const std::string& file : gguf::model_files(files)) {
    if (gguf::has_tag(file, tag) && (best.empty() || file.size() < best.size())) best = file;
  }
  return best;
}

Path fetch_gguf(Repository& repository, const std::string& tag, const ModelChecks& checks) {
  if (checks.of_kind) checks.of_kind(ModelKind::kLanguageModel);
  std::string file = file_with(tag, repository.cached_files());
  if (file.empty()) {
    const std::vector<std::string> files = repository.list_files();
    file = file_with(tag, files);
    const std::vector<std::string> models = gguf::model_files(files);
    require(!file.empty(), "the repository has no GGUF file whose name ends with {}; it has {}", tag,
            models.empty() ? "none at all" : fmt::format("{}", fmt::join(models, ", ")));
  }
  WantedFiles parts;
  for (const std::string& part : gguf::part_names(file)) parts.push_back({part});
  return repository.fetch(parts) / file;
}

}  // namespace

Path fetch_model(Repository& repository, const std::string& tag, const ModelChecks& checks) {
  if (!tag.empty()) return fetch_gguf(repository, tag, checks);
  const Path folder = repository.fetch({{"config.json", hf::kAdapterConfigFile, comet::kSettingsFile}});
  if (!std::filesystem::exists(folder / "config.json") && hf::is_adapter(folder))
    return repository.fetch(hf::adapter_files());
  if (comet::is_model(folder) || metricx::is_folder(folder)) {
    if (checks.of_kind) checks.of_kind(ModelKind::kMetric);
    if (comet::is_model(folder)) return repository.fetch({{comet::kCheckpointFile}});
    repository.fetch(hf::kMt5.text_files());
    return fetch_weights(repository, {});
  }
  require(std::filesystem::exists(folder / "config.json"),
          "the repository has no config.json; if it holds GGUF files, name one, as in owner/name:Q4_K_M");
  const Settings config = hf::read_config(folder);
  if (own::is_config(config)) return fetch_own(repository, config, checks);
  return config.has("model_type") ? fetch_transformers(repository, config, checks)
                                  : fetch_ctranslate2(repository, config, checks);
}

}  // namespace tolka::formats
