#include "formats/ct2/folder.h"

#include "formats/ct2/network.h"
#include "formats/ct2/variables.h"
#include "formats/hf/generation.h"
#include "formats/hf/pooling.h"

namespace tolka::formats::ct2 {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMetadataFile = "metadata.json";
constexpr int kMaxDecodingLength = 256;

void read_whisper_settings(const Settings& config, StoredModel& model) {
  constexpr int kEnglishVocabulary = 51864;
  constexpr int kLatestStart = 50;  // One second.
  const int vocabulary = model.config.decoder.vocabulary;
  for (const int token : config.tokens("suppress_ids", vocabulary)) hf::ban(token, model.rules);
  model.search.controls.suppressed_first = config.tokens("suppress_ids_begin", vocabulary);
  model.search.controls.timestamps.latest_start = std::min(kLatestStart, vocabulary - 1);
  model.timing_heads = hf::read_timing_heads(config, model.config);
  if (vocabulary == kEnglishVocabulary) model.languages.source = "en";
}

StoredModel read(const Bundle& folder, const std::string& name, const Bundle* package) {
  const Settings config = read_settings(folder, "config.json");
  StoredModel model;
  const SpecialTokens special = read_network(folder, name, config, model);
  read_text_files(folder, package, special, model);
  if (model.config.mel_bins > 0) read_whisper_settings(config, model);
  if (!model.config.has_decoder() && folder.has(kPoolingFile)) hf::read_pooling(folder.path(), model);

  model::SearchOptions& search = model.search;
  const int positions = model.config.max_positions;
  const bool translates =
      model.config.has_encoder() && model.config.has_decoder() && model.config.mel_bins == 0;
  search.beam = translates ? 2 : 1;
  search.min_length = translates ? 1 : 0;
  search.max_length = translates ? std::min(kMaxDecodingLength, positions) : positions;
  search.finish.stop = ops::StopRule::kWhenFull;
  return model;
}

StoredModel read_argos(const Bundle& package) {
  const Settings metadata = read_settings(package, kMetadataFile);
  require(package.has("sentencepiece.model"),
          "{} has no sentencepiece.model; packages that cut text with Moses and bpe.model are not supported",
          package.path().string());
  StoredModel model = read(package.subfolder("model"), kModelFile, &package);
  require(model.config.has_encoder() && model.config.has_decoder(), "{} does not hold a translator",
          package.path().string());
  model.languages.source = metadata.text("from_code", "");
  model.languages.target = metadata.text("to_code", "");
  if (!metadata.text("target_prefix", "").empty()) metadata.refuse("target_prefix", "this is not supported");
  // Argos Translate's own.
  model.search.beam = 4;
  model.search.length_penalty = 0.2F;
  model.replaces_unknowns = true;
  return model;
}

bool is_unpacked_package(const Path& folder) {
  return fs::exists(folder / kMetadataFile) && fs::exists(folder / "model" / kModelFile);
}

bool is_package(const Path& file) {
  if (file.extension() == ".argosmodel") return true;
  if (!is_zip(FileBytes::start_of(file))) return false;
  try {
    return Bundle(FileBytes::open(file), kMetadataFile).has("model/model.bin");
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

ModelKind kind_of(const Settings& config, std::string_view start) {
  refuse_awq(config);
  const FileBytes file{(config.file().parent_path() / kModelFile).string(), start, nullptr, nullptr};
  const std::string spec = file.read([&] { return spec_of(start); });
  if (spec == "TransformerDecoderSpec") return ModelKind::kLanguageModel;
  if (spec == "TransformerEncoderSpec") return ModelKind::kEncoder;
  return spec == "WhisperSpec" ? ModelKind::kTranscriber : ModelKind::kTranslator;
}

bool is_file(const Path& file) {
  return is_model_file(FileBytes::start_of(file)) || is_package(file);
}

bool is_folder(const Path& folder) {
  if (is_unpacked_package(folder) || is_model_file(FileBytes::start_of(folder / kModelFile))) return true;
  // A model.bin that a failed download left is still known by its company.
  for (const char* name : {"shared_vocabulary", "source_vocabulary", "vocabulary"}) {
    for (const char* suffix : {".json", ".txt"}) {
      if (fs::exists(folder / kModelFile) && fs::exists((folder / name).concat(suffix))) return true;
    }
  }
  return false;
}

StoredModel read_file(const Path& file) {
  if (is_package(file)) return read_package(FileBytes::open(file));
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  return file.filename() == kModelFile ? read_folder(folder) : read(Bundle(folder), file.filename(), nullptr);
}

StoredModel read_folder(const Path& folder) {
  if (is_unpacked_package(folder)) return read_argos(Bundle(folder));
  std::error_code ignored;
  if (is_unpacked_package(folder / "..") && fs::equivalent(folder, folder / "../model", ignored)) {
    return read_argos(Bundle(folder / ".."));
  }
  return read(Bundle(folder), kModelFile, nullptr);
}

StoredModel read_package(const FileBytes& archive) {
  return read_argos(Bundle(archive, kMetadataFile));
}

}  // namespace tolka::formats::ct2
