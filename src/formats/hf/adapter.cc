#include "formats/hf/adapter.h"

#include <cmath>

#include "core/ascii.h"
#include "formats/containers/weights_file.h"
#include "formats/gathered_weights.h"
#include "formats/hf/adapter_names.h"
#include "formats/hf/shards.h"
#include "formats/hf/writer.h"
#include "formats/low_rank.h"

namespace tolka::formats::hf {
namespace {

namespace fs = std::filesystem;
using Shape = std::vector<Index>;

constexpr const char* kPickledFile = "adapter_model.bin";
constexpr const char* kChatFiles[] = {"chat_template.jinja", "tokenizer_config.json",
                                      "special_tokens_map.json"};
constexpr const char* kRemedy = "merge the adapter with peft's merge_and_unload()";

// What a file has for one of our matrices. Either part may be missing.
struct Change {
  std::optional<StoredTensor> replacement;
  std::optional<StoredTensor> down;
  StoredTensor up;
  float scale = 1;

  // Both have zeros up to the rank.
  StoredTensor padded_down(const Shape& shape) const {
    std::vector<float> values = down ? down->read_all() : std::vector<float>();
    values.resize(shape[0] * shape[1]);
    return StoredTensor::of(std::move(values), shape);
  }
  StoredTensor scaled_up(const Shape& shape) const {
    std::vector<float> values(shape[0] * shape[1]);
    for (Index row = 0; down && row < shape[0]; ++row) up.read_row(row, &values[row * shape[1]]);
    for (float& value : values) value *= scale;
    return StoredTensor::of(std::move(values), shape);
  }
  StoredTensor merged_into(const StoredTensor& matrix) const {
    return down ? plus_product(matrix, scaled_up(up.shape), *down) : matrix;
  }
};

void check_settings(const Settings& config) {
  if (config.text("peft_type") != "LORA") config.refuse("peft_type", "only LORA is supported");
  for (const char* key :
       {"use_dora", "use_qalora", "lora_bias", "layer_replication", "alora_invocation_tokens",
        "trainable_token_indices", "target_parameters", "arrow_config"}) {
    if (config.has(key) && config.values()[key] != false && !config.values()[key].empty())
      config.refuse(key, fmt::format("only plain LoRA is supported; {}", kRemedy));
  }
  // The others change the base's weights as they load.
  constexpr const char* kKey = "init_lora_weights";
  const std::string start =
      config.has(kKey) && config.values()[kKey].is_string() ? config.text(kKey) : "gaussian";
  if (start != "gaussian" && start != "eva" && start != "orthogonal")
    config.refuse(kKey, fmt::format("that needs other weights than the base's; {}", kRemedy));
}

// Takes the tensors of a file, each when a matrix of ours has its name.
class Reader {
 public:
  Reader(const Settings& config, Path file, Family family)
      : config_(config),
        file_(std::move(file)),
        family_(std::move(family)),
        tensors_(read_weights(file_)),
        unused_(tensors_) {}

  Change change_of(const std::string& name, const Shape& shape, bool is_table) {
    const Placement placement = place_of(family_, name);
    const Layout& layout = placement.layout;
    Change change;
    for (const std::string& stored : placement.names) {
      const std::string module = stem_of(stored);
      // Tied, the output layer's names are among those of the embedding.
      if (is_table && (module == "lm_head") != (name == "output.weight")) continue;
      for (const char* part : {".weight", ".base_layer.weight"}) {
        if (const auto found = is_table ? take(module + part, shape) : std::nullopt)
          change.replacement = found;
      }
      const Index outputs = layout.unused_rows + shape[0] * layout.parts + layout.later_rows;
      if (const Index rank = rank_of(module + ".lora_A.weight"); rank > 0) {
        change.down = take(module + ".lora_A.weight", {rank, shape[1]});
        change.up = rows_of(needed(module + ".lora_B.weight", {outputs, rank}),
                            layout.unused_rows + layout.part * shape[0], shape[0]);
      } else if (const Index table_rank = is_table ? rank_of(module + ".lora_embedding_A") : 0;
                 table_rank > 0) {
        change.up = transposed(needed(module + ".lora_embedding_A", {table_rank, shape[0]}));
        change.down = transposed(needed(module + ".lora_embedding_B", {shape[1], table_rank}));
      } else {
        continue;
      }
      change.scale = scale_of(module, change.down->shape[0]);
    }
    return change;
  }

  // A multimodal model's eyes play no part in its text.
  void refuse_unused() const {
    for (const auto& [name, tensor] : unused_) {
      require(name.find(".vision_tower.") != std::string::npos ||
                  name.find(".multi_modal_projector.") != std::string::npos,
              "{} has the tensor {}, which is no LoRA on a matrix of this base; check the base, or {}",
              file_.string(), printable(name), kRemedy);
    }
  }

 private:
  // A model with no head has its modules under shorter names.
  StoredTensors::const_iterator find(const std::string& name) const {
    const auto found = tensors_.find(kPeftPrefix + name);
    return found != tensors_.end() || !starts_with(name, family_.prefix)
               ? found
               : tensors_.find(kPeftPrefix + name.substr(family_.prefix.size()));
  }

  Index rank_of(const std::string& name) const {
    const auto found = find(name);
    if (found == tensors_.end() || found->second.shape.empty()) return 0;
    require(found->second.shape[0] <= kMaxLoraRank, "{}: {} has a rank of {}, but the limit is {}",
            file_.string(), name, found->second.shape[0], kMaxLoraRank);
    return found->second.shape[0];
  }

  std::optional<StoredTensor> take(const std::string& name, const Shape& shape) {
    const auto found = find(name);
    if (found == tensors_.end()) return std::nullopt;
    require(found->second.shape == shape && !found->second.is_quantized(),
            "{}: {} does not fit the base, which calls for {} x {} floats; check the base, or if tokens were "
            "added, {}",
            file_.string(), name, shape[0], shape[1], kRemedy);
    unused_.erase(found->first);
    return found->second;
  }

  StoredTensor needed(const std::string& name, const Shape& shape) {
    const std::optional<StoredTensor> found = take(name, shape);
    if (!found) fail("{} has only one of LoRA's factors, and lacks {}", file_.string(), name);
    return *found;
  }

  float scale_of(const std::string& module, Index rank) const {
    constexpr float kMaxAlpha = 1e6F;
    float alpha = config_.number("lora_alpha", 0, kMaxAlpha, 8);
    const Settings patterns = config_.section("alpha_pattern");
    for (const auto& item : patterns.values().items()) {
      const std::string& key = item.key();
      if (key.find_first_of("*+?[(|\\$", 0) != std::string::npos)
        patterns.refuse(key, "only the names of modules are supported, and no regular expressions");
      if (key == "^" + module || ends_with("." + module, "." + key))
        alpha = patterns.number(key, 0, kMaxAlpha, alpha);
    }
    const auto divisor = static_cast<float>(rank);
    return alpha / (config_.flag("use_rslora", false) ? std::sqrt(divisor) : divisor);
  }

  const Settings& config_;
  Path file_;
  Family family_;
  StoredTensors tensors_;
  StoredTensors unused_;
};

StoredModel base_of(const Settings& config, const std::function<StoredModel(const std::string&)>& read_base,
                    std::string& name) {
  constexpr const char* kKey = "base_model_name_or_path";
  name = config.text(kKey, "");
  if (name.empty()) config.refuse(kKey, "must name the model that the adapter was trained on");
  std::error_code ignored;
  if (config.has("revision") && !fs::exists(name, ignored)) name += "@" + config.text("revision");
  try {
    return read_base(name);
  } catch (const OptionError&) {
    throw;
  } catch (const Error& error) {
    fail("cannot read the adapter's base, which {} names as {}: {}", config.file().string(), kKey,
         error.what());
  }
}

// Whoever names another base, such as a quantised one, means it.
void check_base(const Path& file, const Adapter& adapter) {
  Metadata metadata = file.filename() == kAdapterWeightsFile ? read_metadata(file) : Metadata();
  require(metadata[kBaseKey] != adapter.base || metadata[kFingerprintKey] == adapter.base_fingerprint,
          "the weights of {} have changed since the adapter in {} was trained on them; restore them, or name "
          "the base's "
          "new place in {}",
          adapter.base, file.parent_path().string(), kAdapterConfigFile);
}

// What an adapter's folder may say about how its model chats.
void read_text_side(const Path& folder, StoredModel& model) {
  for (const char* name : kChatFiles) {
    if (fs::exists(folder / name)) model.tokenizer_files.contents[name] = read_file(folder / name, 64 << 20);
  }
  std::vector<int>& ends = model.rules.other_ends;
  const Settings generation = Settings::read_optional(folder / "generation_config.json");
  for (const int end : generation.tokens("eos_token_id", model.config.decoder.vocabulary)) {
    if (end == model.rules.end || std::count(ends.begin(), ends.end(), end) > 0) continue;
    if (ends.size() + 1 >= ops::kMaxEnds)
      generation.refuse("eos_token_id", "that is too many with the base's");
    ends.push_back(end);
  }
}

}  // namespace

bool is_adapter(const Path& folder) {
  return fs::exists(folder / kAdapterConfigFile) && !has_weights(folder);
}

WantedFiles adapter_files() {
  WantedFiles files{{kAdapterWeightsFile, kPickledFile}, {"generation_config.json"}};
  for (const char* name : kChatFiles) files.push_back({name});
  return files;
}

StoredModel read_adapter(const Path& folder,
                         const std::function<StoredModel(const std::string&)>& read_base) {
  const Settings config = Settings::read(folder / kAdapterConfigFile);
  check_settings(config);
  const Path file = folder / (fs::exists(folder / kAdapterWeightsFile) ? kAdapterWeightsFile : kPickledFile);
  require(fs::exists(file), "{} has no {}; if the adapter is in training, wait until it has been saved",
          folder.string(), kAdapterWeightsFile);
  std::string name;
  StoredModel model = base_of(config, read_base, name);
  require(model.config.has_decoder(), "the adapter in {} is on a model with no decoder; {}", folder.string(),
          kRemedy);
  Adapter adapter = adapter_for(model, name, 1);
  check_base(file, adapter);

  Reader reader(config, file, family_of(model));
  std::map<std::string, Change> layers;  // By stem.
  model::Config adapted = model.config;
  adapted.lora = adapter.lora;
  for (const model::LoraParameters& factors : model::list_loras(adapted)) {
    for (const model::Parameter& up : factors.ups) {
      const std::string stem = stem_of(up.name);
      const Change& change = layers[stem] =
          reader.change_of(stem + ".weight", {up.shape[0], factors.inputs()}, false);
      if (change.down)
        adapter.lora.rank = std::max(adapter.lora.rank, static_cast<int>(change.down->shape[0]));
    }
  }
  std::map<std::string, Change> tables;
  for (const char* table : {"decoder.embedding.weight", "output.weight"}) {
    if (model.config.has_encoder()) break;
    const Change change =
        reader.change_of(table, {model.config.decoder.vocabulary, model.config.width}, true);
    if (change.down || change.replacement) tables[table] = change;
  }
  reader.refuse_unused();

  // A change to one of two tied tables leaves the other alone.
  adapter.changes_tables = !tables.empty();
  const bool unties = adapter.changes_tables && std::exchange(model.config.tie_output, false);
  adapter.parameters = [base = model.parameters, layers, tables, unties](const std::string& own,
                                                                         const Shape& shape) {
    if (model::is_lora_factor(own)) {
      const Change& change = layers.at(stem_of(own));
      return ends_with(own, "a") ? change.padded_down(shape) : change.scaled_up(shape);
    }
    const StoredTensor tensor =
        base(unties && own == "output.weight" ? "decoder.embedding.weight" : own, shape);
    const auto table = tables.find(own);
    return table != tables.end() ? table->second.merged_into(table->second.replacement.value_or(tensor))
                                 : tensor;
  };
  model.parameters = [apart = adapter.parameters, layers](const std::string& own, const Shape& shape) {
    const auto layer = ends_with(own, ".weight") ? layers.find(stem_of(own)) : layers.end();
    return layer != layers.end() ? layer->second.merged_into(apart(own, shape)) : apart(own, shape);
  };
  model.adapter = std::make_shared<const Adapter>(std::move(adapter));
  read_text_side(folder, model);
  return model;
}

}  // namespace tolka::formats::hf
