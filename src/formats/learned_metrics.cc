#include "formats/learned_metrics.h"

#include <yaml-cpp/yaml.h>

#include <cmath>
#include <numeric>

#include "core/ascii.h"
#include "formats/containers/file_bytes.h"
#include "formats/containers/torch_file.h"
#include "formats/containers/weights_file.h"
#include "formats/hf/folder.h"
#include "formats/hf/named_weights.h"
#include "formats/hf/shards.h"
#include "hub/repository.h"

namespace tolka::formats {
namespace {

namespace fs = std::filesystem;
using model::EstimatorKind;

// Calls `read` with a folder that has the config and the tokenizer of a pretrained model.
void use_pretrained(const std::string& name, const hub::WantedFiles& files, const Path& folder,
                    const hub::Progress& progress, const std::function<void(const Path&)>& read) {
  if (std::error_code ignored; fs::is_directory(name, ignored)) return read(name);
  // The oldest models on the hub had no owner.
  const auto remote = hub::parse_model_name(starts_with(name, "xlm-roberta-") ? "FacebookAI/" + name : name);
  try {
    require(remote.has_value(), "that is neither a folder nor a name on the hub");
    hub::Repository::use(*remote, progress,
                         [&](hub::Repository& repository) { read(repository.fetch(files)); });
  } catch (const Error& error) {
    fail(
        "{} needs the tokenizer of {}: {}; you can also copy that model's tokenizer files{} into this folder",
        folder.string(), printable(name), error.what(),
        files.front().front() == "config.json" ? " and config.json" : "");
  }
}

bool has_tokenizer(const Path& folder) {
  return fs::exists(folder / "tokenizer.json") || fs::exists(folder / "spiece.model") ||
         fs::exists(folder / "sentencepiece.bpe.model");
}

Path checkpoint_in(const Path& folder) {
  if (fs::exists(fs::symlink_status(folder / comet::kCheckpointFile))) return folder / comet::kCheckpointFile;
  std::vector<Path> found;
  if (fs::is_directory(folder / "checkpoints")) found = files_in(folder / "checkpoints");
  require(found.size() == 1, "{} has no {}; name the checkpoint's file itself", folder.string(),
          comet::kCheckpointFile);
  return found.front();
}

// unbabel-comet goes by the checkpoint's own settings, but for this one: some models were trained with a
// softmax, though their settings say sparsemax.
bool is_patched(const Path& file) {
  if (!fs::exists(file)) return false;
  try {
    const YAML::Node settings = YAML::Load(read_file(file, 256 << 10));
    return settings.IsMap() && settings["layer_transformation"].as<std::string>("") == "sparsemax_patch";
  } catch (const YAML::Exception& error) {
    fail("{} is not valid YAML at line {}: {}", file.string(), error.mark.line + 1, printable(error.msg));
  }
}

// The nearest point whose coordinates are not negative and sum to 1 (Martins and Astudillo, 2016).
std::vector<double> sparsemax(std::vector<double> values) {
  std::vector<double> sorted = values;
  std::sort(sorted.rbegin(), sorted.rend());
  double threshold = sorted.front() - 1;
  double sum = 0;
  for (size_t i = 0; i < sorted.size(); ++i)
    threshold = std::max(threshold, ((sum += sorted[i]) - 1) / static_cast<double>(i + 1));
  for (double& value : values) value = std::max(value - threshold, 0.0);
  return values;
}

std::vector<double> softmax(std::vector<double> values) {
  const double peak = *std::max_element(values.begin(), values.end());
  for (double& value : values) value = std::exp(value - peak);
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= sum;
  return values;
}

class Checkpoint {
 public:
  Checkpoint(const Path& file, const Path& folder)
      : file_(file),
        contents_(read_lightning_checkpoint(file)),
        settings_(file, contents_.settings),
        is_patched_(is_patched(folder / comet::kSettingsFile)) {
    require(settings_.has("class_identifier"), "{} is a Lightning checkpoint, but not one of COMET",
            file.string());
    const std::string kind = settings_.text("class_identifier");
    if (kind == "regression_metric") kind_ = EstimatorKind::kRegression;
    if (kind == "referenceless_regression_metric") kind_ = EstimatorKind::kReferenceless;
    if (kind == "unified_metric") kind_ = EstimatorKind::kUnified;
    if (kind_ == EstimatorKind::kNone) {
      settings_.refuse(
          "class_identifier",
          "only regression_metric, referenceless_regression_metric and unified_metric are supported");
    }
    hf::require_values(settings_, {{"encoder_model", "XLM-RoBERTa"}});
  }

  std::string pretrained() const { return settings_.text("pretrained_model"); }

  model::EstimatorConfig estimator(int layers) const {
    model::EstimatorConfig config{kind_};
    const bool is_unified = kind_ == EstimatorKind::kUnified;
    const char* layer_key = is_unified ? "sent_layer" : "layer";
    if (!settings_.has(layer_key) || settings_.values()[layer_key] == "mix") {
      config.layer_weights = mix(layers + 1);
      config.standardizes = settings_.integer("layer_norm", 0, 1, 1) == 1;
    } else {
      config.layer_weights.resize(layers + 1);
      config.layer_weights[settings_.integer(layer_key, 0, layers)] = 1;
    }
    const std::string pooling = is_unified ? "cls" : settings_.text("pool", "avg");
    if (pooling != "avg" && pooling != "cls") settings_.refuse("pool", "only avg and cls are supported");
    config.pooling = pooling == "avg" ? Pooling::kMean : Pooling::kFirst;

    config.hidden_widths = settings_.tokens("hidden_sizes", kMaxWidth + 1);
    if (!model::are_hidden_widths(config.hidden_widths))
      settings_.refuse("hidden_sizes", "must be a few widths");
    if (lower_case(settings_.text("activations", "tanh")) != "tanh")
      settings_.refuse("activations", "only Tanh is supported");
    config.ends_with_sigmoid = settings_.has("final_activation");
    if (lower_case(settings_.text("final_activation", "sigmoid")) != "sigmoid")
      settings_.refuse("final_activation", "only Sigmoid is supported");
    if (is_unified && settings_.has("input_segments")) {
      const std::vector<std::string> segments = settings_.texts("input_segments");
      config.reads_source = std::count(segments.begin(), segments.end(), "src") > 0;
      config.reads_reference = std::count(segments.begin(), segments.end(), "ref") > 0;
    }
    return config;
  }

  model::ParameterSource parameters(hf::Family family) const {
    family.prefix = "encoder.model.";
    return [own = *this, encoder = hf::NamedWeights(file_, contents_.tensors, std::move(family))](
               const std::string& name, const std::vector<Index>& shape) {
      if (!starts_with(name, "estimator.")) return encoder(name, shape);
      // A tanh and a dropout lie between two layers.
      const int layer = std::stoi(name.substr(name.find('.') + 1));
      return own.tensor(fmt::format("estimator.ff.{}{}", 3 * layer, name.substr(name.rfind('.'))), shape);
    };
  }

 private:
  StoredTensor tensor(const std::string& name, const std::vector<Index>& shape) const {
    const auto found = contents_.tensors.find(name);
    require(found != contents_.tensors.end(), "{} has no tensor {}, which its settings call for",
            file_.string(), name);
    require_shape(file_, name, found->second, shape);
    return found->second;
  }

  float scalar(const std::string& name) const {
    const float value = tensor("layerwise_attention." + name, {1}).read_all().front();
    require(std::isfinite(value), "{} is damaged: the layers' {} is {}", file_.string(), name, value);
    return value;
  }

  std::vector<float> mix(int count) const {
    std::vector<double> logits(count);
    for (int i = 0; i < count; ++i) logits[i] = scalar(fmt::format("scalar_parameters.{}", i));
    const char* usual = kind_ == EstimatorKind::kUnified ? "sparsemax" : "softmax";
    const bool is_sparse = !is_patched_ && settings_.text("layer_transformation", usual) == "sparsemax";
    std::vector<float> weights;
    for (const double share : is_sparse ? sparsemax(logits) : softmax(logits))
      weights.push_back(static_cast<float>(share * scalar("gamma")));
    return weights;
  }

  Path file_;
  LightningCheckpoint contents_;
  Settings settings_;
  bool is_patched_;
  EstimatorKind kind_ = EstimatorKind::kNone;
};

}  // namespace

bool comet::is_model(const Path& path) {
  if (!fs::is_directory(path)) return path.extension() == ".ckpt";
  return fs::exists(path / kSettingsFile) && !hf::has_weights(path);
}

StoredModel comet::read(const Path& path, const hub::Progress& progress) {
  const bool is_folder = fs::is_directory(path);
  const Path folder = is_folder ? path : fs::absolute(path).parent_path().parent_path();
  const Checkpoint checkpoint(is_folder ? checkpoint_in(path) : path, folder);
  StoredModel model;
  hf::Family family;
  const auto read_encoder = [&](const Path& pretrained) {
    const Settings config = hf::read_config(pretrained);
    family = hf::kXlmRoberta.read_config(config);
    family.config.labels = 0;
    model.config = family.config;
    hf::kXlmRoberta.read_text_files(pretrained, config, config, model);
  };
  hub::WantedFiles files{{"config.json"}, {"tokenizer.json", "sentencepiece.bpe.model"}};
  has_tokenizer(folder) ? read_encoder(folder)
                        : use_pretrained(checkpoint.pretrained(), files, folder, progress, read_encoder);
  model.embedding = {};
  model.config.estimator = checkpoint.estimator(model.config.encoder.layers);
  model.parameters = checkpoint.parameters(family);
  return model;
}

bool metricx::is_folder(const Path& folder) {
  const Settings config = Settings::read_optional(folder / "config.json");
  if (!config.has("model_type") || config.values()["model_type"] != "mt5") return false;
  const std::vector<std::string> names = config.texts("architectures");
  return std::count(names.begin(), names.end(), "MT5ForRegression") > 0 ||
         (!has_tokenizer(folder) && lower_case(folder.string()).find("metricx") != std::string::npos);
}

StoredModel metricx::read_folder(const Path& folder, const hub::Progress& progress) {
  require(lower_case(folder.string()).find("metricx-23") == std::string::npos,
          "{} is MetricX-23, which labels its input in another way; only MetricX-24 is supported",
          folder.string());
  const Settings config = hf::read_config(folder);
  hf::Family family = hf::family_of(config).read_config(config);
  if (!could_be(family.config)) config.refuse("vocab_size", "MetricX has mT5's whole vocabulary");
  StoredModel model;
  model.config = family.config;
  hf::NamedWeights weights(hf::find_weights(folder), family, hf::read_quantization(config));
  model.config.tie_output = !weights.has("output.weight");
  model.parameters = std::move(weights);
  model.rules.end = 1;
  model.search.max_length = 1;
  mark(model.config);
  const auto read_tokenizer = [&](const Path& pretrained) {
    hf::kMt5.read_text_files(pretrained, config, config, model);
  };
  has_tokenizer(folder)
      ? read_tokenizer(folder)
      : use_pretrained("google/mt5-xl", {{"spiece.model"}}, folder, progress, read_tokenizer);
  return model;
}

bool metricx::could_be(const model::Config& config) {
  return config.positions == model::Positions::kRelativeBias && !config.bias_per_layer &&
         config.has_encoder() && config.decoder.vocabulary > kScoreToken;
}

void metricx::mark(model::Config& config) {
  config.estimator.kind = EstimatorKind::kMetricx;
  config.max_positions = kMaxTokens;
}

}  // namespace tolka::formats
