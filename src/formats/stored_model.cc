#include "formats/stored_model.h"

#include "core/ascii.h"
#include "formats/bad_file.h"
#include "formats/ct2/folder.h"
#include "formats/gguf/folder.h"
#include "formats/hf/adapter.h"
#include "formats/hf/folder.h"
#include "formats/hf/shards.h"
#include "formats/hub_model.h"
#include "formats/learned_metrics.h"
#include "formats/llmc/folder.h"
#include "formats/marian/folder.h"
#include "formats/own/folder.h"
#include "formats/settings.h"

namespace tolka::formats {
namespace {

// The files of another engine.
struct PeerFormat {
  bool (*is_file)(const Path&);
  bool (*is_folder)(const Path&);
  StoredModel (*read_file)(const Path&);
  StoredModel (*read_folder)(const Path&);
};

constexpr PeerFormat kPeerFormats[] = {
    {gguf::is_file, gguf::is_folder, gguf::read_file, gguf::read_folder},
    {ct2::is_file, ct2::is_folder, ct2::read_file, ct2::read_folder},
    {llmc::is_file, llmc::is_folder, llmc::read_file, llmc::read_folder},
    {marian::is_file, marian::is_folder, marian::read_file, marian::read_folder}};

StoredModel read_folder(const Path& folder) {
  if (own::is_folder(folder)) return own::read_folder(folder, {});
  // Repositories of GGUF files often keep the original's config.json.
  if (gguf::is_folder(folder) && !hf::has_weights(folder)) return gguf::read_folder(folder);
  if (!Settings::read_optional(folder / "config.json").has("model_type")) {
    for (const PeerFormat& format : kPeerFormats) {
      if (format.is_folder(folder)) return format.read_folder(folder);
    }
    require(std::filesystem::exists(folder / "config.json"),
            "{} has no config.json, model.bin, .gguf or .npz; give the folder or file of a Tolka, Hugging "
            "Face, GGUF, Marian, "
            "CTranslate2 or llm.c model",
            folder.string());
  }
  return hf::read_folder(folder, {});
}

StoredModel read_file(const Path& file) {
  for (const PeerFormat& format : kPeerFormats) {
    if (format.is_file(file)) return format.read_file(file);
  }
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  if (file.filename() == "config.json") return read_folder(folder);
  if (!std::filesystem::exists(folder / "config.json") || ct2::is_folder(folder)) {
    refuse_placeholder(file, MappedFile(file).bytes());
    fail(
        "{} is not a GGUF, Marian, CTranslate2 or llm.c model, and has no config.json of Tolka or Hugging "
        "Face "
        "beside it",
        file.string());
  }
  return own::is_folder(folder) ? own::read_folder(folder, file) : hf::read_folder(folder, file);
}

StoredModel read_whole(const Path& path, const hub::Progress& progress) {
  if (comet::is_model(path)) return comet::read(path, progress);
  if (!std::filesystem::is_directory(path)) return read_file(path);
  return metricx::is_folder(path) ? metricx::read_folder(path, progress) : read_folder(path);
}

StoredModel read_any(const std::string& name, const hub::Progress& progress, const ModelChecks& checks,
                     bool is_base);

StoredModel read_path(const Path& path, const hub::Progress& progress, const ModelChecks& checks,
                      bool is_base) {
  const bool is_folder = std::filesystem::is_directory(path);
  const Path folder = is_folder ? path : path.parent_path();
  if (!hf::is_adapter(folder) || !(is_folder || starts_with(path.filename().string(), "adapter_"))) {
    StoredModel model = read_whole(path, progress);
    checks(model);
    return model;
  }
  require(!is_base, "{} is an adapter too; merge it with tolka convert, and name the result",
          folder.string());
  return hf::read_adapter(folder,
                          [&](const std::string& base) { return read_any(base, progress, checks, true); });
}

StoredModel read_any(const std::string& name, const hub::Progress& progress, const ModelChecks& checks,
                     bool is_base) {
  std::error_code error;
  if (std::filesystem::exists(std::filesystem::status(name, error)))
    return read_path(name, progress, checks, is_base);
  const std::optional<hub::ModelName> remote = hub::parse_model_name(name);
  if (!remote) {
    fail("cannot open the model '{}': {}; give a folder, or a Hugging Face name (owner/name)",
         printable(name), error.message());
  }
  StoredModel model;
  hub::Repository::use(*remote, progress, [&](hub::Repository& repository) {
    model = read_path(fetch_model(repository, remote->tag, checks), progress, checks, is_base);
  });
  return model;
}

}  // namespace

StoredModel unmerged(StoredModel model) {
  if (!model.adapter) return model;
  model.config.lora = model.adapter->lora;
  model.parameters = model.adapter->parameters;
  model.adapter = nullptr;
  return model;
}

ModelKind kind_of(const model::Config& config) {
  if (config.estimator.kind != model::EstimatorKind::kNone) return ModelKind::kMetric;
  if (!config.has_encoder()) return ModelKind::kLanguageModel;
  if (!config.has_decoder()) return ModelKind::kEncoder;
  return config.mel_bins > 0 ? ModelKind::kTranscriber : ModelKind::kTranslator;
}

void ModelChecks::operator()(const StoredModel& model) const {
  if (of_kind) of_kind(kind_of(model.config));
  if (of_description) of_description(model);
}

StoredModel read_model(const std::string& name, const hub::Progress& progress, const ModelChecks& checks) {
  return read_any(name, progress, checks, /*is_base=*/false);
}

}  // namespace tolka::formats
