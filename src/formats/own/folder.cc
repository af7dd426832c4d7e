#include "formats/own/folder.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/containers/safetensors_writer.h"
#include "formats/json_file.h"
#include "formats/own/config_file.h"
#include "formats/own/quantize.h"
#include "formats/own/shortlist_file.h"
#include "formats/tokenizer_files.h"

namespace tolka::formats {
namespace {

namespace fs = std::filesystem;

constexpr const char* kConfigFile = "config.json";
constexpr const char* kWeightsFile = "model.safetensors";

bool holds(const Path& file, std::string_view bytes) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && MappedFile(file).bytes() == bytes;
}

// Whether the folder's weights, and those of `model`, can take each other's place.
bool describes_like(const Path& folder, const StoredModel& model) {
  if (!own::is_folder(folder)) return false;
  const nlohmann::json old = read_json(folder / kConfigFile);
  for (const auto& [name, bytes] : model.tokenizer_files.contents) {
    if (!holds(folder / name, bytes)) return false;
  }
  return old.value("architecture", nlohmann::json()) == parse_json(architecture_text(model.config));
}

model::ParameterSource checked_weights(const Path& file, const model::Config& config) {
  const StoredTensors tensors = read_weights(file);
  model::ParameterSource source = [file, tensors](const std::string& name, const std::vector<Index>& shape) {
    const auto found = tensors.find(name);
    require(found != tensors.end(),
            "{} has no floating-point tensor {}, which config.json calls for; they are not of the same model",
            file.string(), name);
    require_shape(file, name, found->second, shape);
    return found->second;
  };
  StoredTensors unused = tensors;
  for (const model::Parameter& parameter : model::list_parameters(config)) {
    source(parameter.name, parameter.shape);
    unused.erase(parameter.name);
  }
  if (!unused.empty()) {
    fail("{} has the tensor {}, for which config.json has no place; they are not of the same model",
         file.string(), printable(unused.begin()->first));
  }
  return source;
}

// The other tables are used as float32 at every precision.
bool is_for_products(const model::Parameter& parameter) {
  return parameter.shape.size() == 2 && !ends_with(parameter.name, ".positions.weight") &&
         !ends_with(parameter.name, ".relative_bias.weight") && !starts_with(parameter.name, "classifier.") &&
         !starts_with(parameter.name, "estimator.");
}

using Rounding = StoredTensor (*)(const std::string& name, const StoredTensor& matrix);

// Tokens' tables suffer most from rounding, and so keep 8 bits.
template <BlockType kType>
StoredTensor in_blocks(const std::string& name, const StoredTensor& matrix) {
  const bool is_table = ends_with(name, ".embedding.weight") || name == "output.weight";
  return own::as_blocks(name, matrix, is_table ? BlockType::kQ80 : kType);
}

void write_folder(const Path& folder, const StoredModel& model, Rounding round) {
  TensorMakers makers;
  for (const model::Parameter& parameter : model::list_parameters(model.config)) {
    makers[parameter.name] = [&model, parameter, round] {
      const StoredTensor tensor = model.parameters(parameter.name, parameter.shape);
      if (is_for_products(parameter)) return round != nullptr ? round(parameter.name, tensor) : tensor;
      return tensor.is_quantized() ? StoredTensor::of(tensor.read_all(), tensor.shape) : tensor;
    };
  }
  write_description(folder, model);
  write_safetensors_in_turn(folder / kWeightsFile, makers);
}

}  // namespace

std::string config_text(const StoredModel& model) {
  return own::config_of(model).dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::string architecture_text(const model::Config& config) {
  StoredModel model;
  model.config = config;
  return own::config_of(model)["architecture"].dump();
}

void write_description(const Path& folder, const StoredModel& model) {
  const std::string text = config_text(model);
  // What could not be read back is not written.
  StoredModel read_back;
  own::read_config(Settings(folder / kConfigFile, parse_json(text)), read_back);

  std::error_code error;
  fs::create_directories(folder, error);
  require(!error, "cannot create {}: {}", folder.string(), error.message());
  const bool is_vacant =
      !fs::exists(folder / kWeightsFile) && (!fs::exists(folder / kConfigFile) || own::is_folder(folder));
  require(is_vacant || describes_like(folder, model),
          "{} holds another model; choose another folder, or remove that one", folder.string());
  for (const auto& [name, bytes] : model.tokenizer_files.contents) {
    if (!holds(folder / name, bytes)) write_whole_file(folder / name, bytes);
  }
  if (model.shortlist) write_whole_file(folder / own::kShortlistFile, own::shortlist_text(*model.shortlist));
  if (!holds(folder / kConfigFile, text)) write_whole_file(folder / kConfigFile, text);
}

void write_model(const Path& folder, const StoredModel& model) {
  write_folder(folder, model, nullptr);
}

void write_int8_model(const Path& folder, const StoredModel& model) {
  write_folder(folder, model, own::as_int8);
}

void write_int4_model(const Path& folder, const StoredModel& model) {
  write_folder(folder, model, in_blocks<BlockType::kQ40>);
}

void write_fp8_model(const Path& folder, const StoredModel& model) {
  write_folder(folder, model, in_blocks<BlockType::kF8>);
}

StoredModel read_description(const Path& folder) {
  StoredModel model;
  own::read_config(Settings::read(folder / kConfigFile), model);
  read_tokenizers(folder, model);
  if (model.shortlist) {
    model.shortlist = std::make_shared<const model::Shortlist>(
        own::read_shortlist(Settings::read(folder / own::kShortlistFile), model.config));
  }
  return model;
}

bool own::is_folder(const Path& folder) {
  return is_config(Settings::read_optional(folder / kConfigFile));
}

StoredModel own::read_folder(const Path& folder, const Path& weights_file) {
  StoredModel model = read_description(folder);
  require(!weights_file.empty() || fs::exists(fs::symlink_status(folder / kWeightsFile)),
          "{} has no {}; if the model is in training, wait until it has been saved", folder.string(),
          kWeightsFile);
  model.parameters =
      checked_weights(weights_file.empty() ? folder / kWeightsFile : weights_file, model.config);
  return model;
}

}  // namespace tolka::formats
