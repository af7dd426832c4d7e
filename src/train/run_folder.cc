#include "train/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "core/error.h"
#include "formats/containers/safetensors_writer.h"
#include "formats/hf/adapter.h"
#include "formats/own/folder.h"
#include "formats/peer_model.h"
#include "model/parameters.h"

namespace tolka::train {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLockFile = "train.lock";
constexpr const char* kModelFile = "model.safetensors";
constexpr const char* kStartFile = "starting_model.safetensors";
constexpr const char* kWrittenFiles[] = {"checkpoint.safetensors",
                                         kModelFile,
                                         "config.json",
                                         "metrics.jsonl",
                                         "source.spm",
                                         "target.spm",
                                         "spiece.model",
                                         "added_pieces.json",
                                         "vocab.json",
                                         "target_vocab.json",
                                         "tokenizer.json",
                                         "merges.txt",
                                         "tokenizer_config.json",
                                         "special_tokens_map.json",
                                         "chat_template.jinja",
                                         "generation_config.json",
                                         formats::hf::kAdapterConfigFile,
                                         formats::hf::kAdapterWeightsFile,
                                         kStartFile};

void write_parameters(const Path& file, const formats::StoredModel& model) {
  if (model.adapter) return formats::hf::write_adapter_weights(file, model);
  StoredTensors tensors;
  for (const auto& [name, shape] : model::list_parameters(model.config))
    tensors[name] = model.parameters(name, shape);
  formats::write_safetensors(file, tensors);
}

}  // namespace

RunFolder::RunFolder(Path path, bool has_lora) : path_(std::move(path)), has_lora_(has_lora) {
  std::error_code error;
  fs::create_directories(path_, error);
  require(!error, "cannot create {}: {}", path_.string(), error.message());
  if (!has_checkpoint()) formats::refuse_to_hide_peer_model(path_);
  // A run that was killed before its first checkpoint leaves its lock file, and never a model.
  const bool is_ours =
      has_checkpoint() || (fs::exists(path_ / kLockFile) && !fs::exists(path_ / kModelFile) &&
                           !fs::exists(path_ / formats::hf::kAdapterWeightsFile));
  for (const char* name : kWrittenFiles) {
    require(
        is_ours || !fs::exists(path_ / name),
        "{} has a {}, which training would overwrite, and no checkpoint to go on from; choose another folder",
        path_.string(), name);
  }
  lock_ = Descriptor(open((path_ / kLockFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (lock_.get() < 0) fail("cannot write to {}: {}", path_.string(), system_message(errno));
  // Some network file systems have no locks. Training there goes unguarded.
  require(flock(lock_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK,
          "another process is training in {}; end it, or choose another folder", path_.string());
  remove_unfinished_files(path_, {std::begin(kWrittenFiles), std::end(kWrittenFiles)});
  if (!has_checkpoint() || has_model()) fs::remove(path_ / kStartFile, error);
}

Path RunFolder::weights_file() const {
  return path_ / (has_lora_ ? formats::hf::kAdapterWeightsFile : kModelFile);
}

void RunFolder::describe(const formats::StoredModel& model) const {
  // A run of the other kind may have ended here before its first checkpoint.
  if (!has_checkpoint()) fs::remove(path_ / (has_lora_ ? "config.json" : formats::hf::kAdapterConfigFile));
  if (has_lora_) return formats::hf::write_adapter_description(path_, model);
  if (!has_checkpoint() || !formats::own::is_folder(path_)) return formats::write_description(path_, model);
  formats::StoredModel described = formats::read_description(path_);
  require(formats::architecture_text(described.config) == formats::architecture_text(model.config),
          "cannot resume the run in {}, as its config.json has another architecture than this command gives; "
          "restore either, or choose another folder",
          path_.string());
  if (!model.trained_in_bfloat16 || described.trained_in_bfloat16) return;
  described.trained_in_bfloat16 = true;
  formats::write_description(path_, described);
}

void RunFolder::write_weights(const formats::StoredModel& model) const {
  write_parameters(weights_file(), model);
  fs::remove(path_ / kStartFile);
}

model::ParameterSource RunFolder::read_weights() const {
  return formats::unmerged(formats::read_model(path_.string())).parameters;
}

void RunFolder::set_aside(const formats::StoredModel& start) const {
  write_parameters(path_ / kStartFile, start);
}

void RunFolder::adopt_start() const {
  if (fs::exists(path_ / kStartFile)) fs::rename(path_ / kStartFile, weights_file());
}

}  // namespace tolka::train
