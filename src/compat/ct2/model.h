#pragma once

#include "api/loaded_model.h"
#include "core/read_log.h"
#include "formats/ct2/token_model.h"

namespace tolka::compat::ct2 {

using Ids = std::vector<int>;
using Tokens = std::vector<std::string>;

struct ModelOptions {
  std::string path;
  std::map<std::string, std::string> files;  // If there are any, `path` is only a label.
  std::string device = "cpu";
  std::vector<int> device_indices = {0};  // A replica goes on each GPU, however often it is named.
  std::string compute_type = "default";
  int threads = 0;
};

// "cpu" or "cuda", for those and for "auto".
std::string resolve_device(const std::string& device);
std::vector<std::string> supported_compute_types(const std::string& device);

// The tokens of one side of a model.
class Vocabulary {
 public:
  Vocabulary(const text::Tokenizer& pieces, const formats::ct2::SpecialTokens& special);

  std::optional<int> find(const std::string& token) const { return pieces_.find(token); }
  // That of the unknown token, for one that is not listed.
  int id_of(const std::string& token) const { return find(token).value_or(unknown); }
  Ids ids_of(const Tokens& tokens) const;
  std::string token_of(int id) const;
  Tokens tokens_of(const Ids& ids) const;
  // Keeps a last end token, or one with a language's token after it. 0 is no limit.
  void truncate(Ids& ids, int limit) const;

  int unknown;
  int begin;
  int end;

 private:
  const text::Tokenizer& pieces_;
};

// A model on its device.
class Model {
 public:
  Model(ModelOptions options, api::ModelKind kind);

  const model::Config& config() const { return loaded_->stored.config; }
  const model::TokenRules& rules() const { return loaded_->stored.rules; }
  const std::vector<model::Head>& timing_heads() const { return loaded_->stored.timing_heads; }
  const formats::ct2::TokenModel& files() const { return files_; }
  const FileSet& files_read() const { return files_read_; }
  decode::Scheduler& scheduler() const { return loaded_->replicas.least_busy(); }
  Index batch_size() const { return loaded_->replicas.batch_size(); }
  // Null if the folder has no vmap.txt.
  const model::Shortlist* vocabulary_map() const { return vocabulary_map_ ? &*vocabulary_map_ : nullptr; }
  const Vocabulary& source() const { return *source_; }
  const Vocabulary& target() const { return *target_; }
  std::string device() const;
  std::string compute_type() const;

 private:
  formats::ct2::TokenModel files_;  // Its StoredModel has moved on.
  FileSet files_read_;
  std::optional<model::Shortlist> vocabulary_map_;
  std::unique_ptr<api::LoadedModel> loaded_;
  std::optional<Vocabulary> source_;
  std::optional<Vocabulary> target_;
  bool has_int8_weights_ = false;
};

}  // namespace tolka::compat::ct2
