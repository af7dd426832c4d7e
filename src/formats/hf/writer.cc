#include "formats/hf/writer.h"

#include <algorithm>

#include "core/error.h"
#include "formats/containers/safetensors_writer.h"
#include "formats/hf/folder.h"
#include "formats/hf/generation.h"
#include "formats/hf/tokenizers.h"
#include "formats/own/folder.h"

namespace tolka::formats::hf {
namespace {

using model::Positions;
using nlohmann::json;

// These differ only in their tokenizers, and in where their positions start.
const FamilyFormat& nearest_encoder(const text::Tokenizer& tokenizer) {
  if (tokenizer.find("<pad>") != 1) return kBert;
  return tokenizer.find("Ġ") && !tokenizer.find("▁") ? kRoberta : kXlmRoberta;
}

const FamilyFormat& nearest_family(const StoredModel& model) {
  const model::Config& config = model.config;
  if (!config.has_decoder())
    return config.relative_buckets > 0 ? kMpnet : nearest_encoder(*model.source_tokenizer);
  if (!config.has_encoder()) {
    if (config.positions != Positions::kRope) return kGpt2;
    if (config.rope.rotary_size > 0) return kPhi3;
    if (config.output_norms) return config.head_norms ? kGemma3Text : kGemma2;
    if (config.embedding_scale != 1) return kGemma;
    if (config.head_norms) return config.head_norms_last ? kHunyuan : kQwen3;
    if (config.input_biases) return kQwen2;
    return config.window > 0 ? kMistral : kLlama;
  }
  if (config.mel_bins > 0) return kWhisper;
  if (config.positions == Positions::kRelativeBias) return config.bias_per_layer ? kUmt5 : kT5;
  const bool norms_before = config.norm_place == model::NormPlace::kBeforeSublayer;
  if (config.positions == Positions::kLearned) return norms_before ? kMbart : kBart;
  if (!norms_before) return kMarian;
  if (config.sinusoids.first_position > 0) return kM2m100;
  return model.tokenizer_files.kind == TokenizerKind::kTokenizerJson ? kPegasus : kMarian;
}

// A family expresses a model if what it writes is read back as the same. Tied weights can be written twice,
// and a missing bias as zeros.
void require_same(const model::Config& ours, model::Config theirs) {
  theirs.tie_output = ours.tie_output;
  theirs.share_embeddings = theirs.share_embeddings || ours.share_embeddings;
  theirs.output_bias = theirs.output_bias && ours.output_bias;
  theirs.labels = ours.labels;
  theirs.classifier_relu = ours.classifier_relu;
  theirs.token_types = ours.token_types;
  theirs.alignment_layer = ours.alignment_layer;
  theirs.alignment_heads = ours.alignment_heads;
  const json wanted = json::parse(architecture_text(ours)).flatten();
  const json possible = json::parse(architecture_text(theirs)).flatten();
  json both = wanted;
  both.update(possible);
  std::string differences;
  for (const auto& item : both.items()) {
    const auto value_in = [&](const json& keys) {
      return keys.contains(item.key()) ? keys[item.key()].dump() : "unset";
    };
    if (value_in(possible) == value_in(wanted)) continue;
    differences += fmt::format("{}{} would be {}, not {}", differences.empty() ? "" : ", and ",
                               item.key().substr(1), value_in(possible), value_in(wanted));
  }
  require(differences.empty(), "{}", differences);
}

void require_same_text(const StoredModel& ours, const StoredModel& theirs) {
  require(ours.source_tokenizer->pieces() == theirs.source_tokenizer->pieces() &&
              ours.target_tokenizer->pieces() == theirs.target_tokenizer->pieces(),
          "the vocabulary would differ");
  require(ours.source_prefix == theirs.source_prefix && ours.source_has_end == theirs.source_has_end &&
              ours.languages.tokens == theirs.languages.tokens,
          "other tokens would go around a text");
}

// transformers has no type for our quantised weights.
StoredTensor fetch(const StoredModel& model, const model::Parameter& parameter) {
  const model::Config& config = model.config;
  if (parameter.name == "output.bias" && !config.output_bias)
    return StoredTensor::of(std::vector<float>(parameter.shape[0]), parameter.shape);
  const bool tied =
      (parameter.name == "output.weight" && config.tie_output) ||
      (parameter.name == "encoder.embedding.weight" && config.has_decoder() && config.share_embeddings);
  std::vector<Index> shape = parameter.shape;
  if (parameter.name == "encoder.positions.weight") shape[0] *= config.token_types;
  StoredTensor tensor = model.parameters(tied ? "decoder.embedding.weight" : parameter.name, shape);
  tensor.shape = parameter.shape;
  return tensor.is_quantized() ? StoredTensor::of(tensor.read_all(), tensor.shape) : tensor;
}

// The stored tensor that holds `parts`.
StoredTensor laid_out(const StoredModel& model, const std::vector<model::Parameter>& parts,
                      const Layout& layout) {
  StoredTensor tensor = fetch(model, parts.front());
  if (parts.size() > 1 || layout.unused_rows > 0) {
    std::vector<Index> shape = tensor.shape;
    shape[0] = parts.size() > 1 ? 0 : layout.unused_rows;
    std::vector<float> values(shape[0] * shape.back());
    for (const model::Parameter& part : parts) {
      const std::vector<float> more = fetch(model, part).read_all();
      values.insert(values.end(), more.begin(), more.end());
      shape[0] += part.shape[0];
    }
    tensor = StoredTensor::of(std::move(values), shape);
  }
  if (layout.less_one) tensor = plus(tensor, -1);
  if (layout.taps > 0) {
    const Index inputs = tensor.shape[1] / layout.taps;
    tensor.shape = {tensor.shape[0], inputs, layout.taps};
    tensor.strides.push_back(inputs * tensor.strides[1]);
  } else if (parts.front().name == "output.bias") {
    tensor.strides.insert(tensor.strides.begin(), tensor.shape[0]);
    tensor.shape.insert(tensor.shape.begin(), 1);
  }
  return layout.transposed ? transposed(tensor) : tensor;
}

// The model's parameters under a family's names and in its layouts.
TensorMakers renamed_weights(const StoredModel& model, const Family& family) {
  model::Config config = family.config;
  config.tie_output = config.tie_output && model.config.tie_output;
  std::map<std::string, std::vector<model::Parameter>> parts;
  TensorMakers makers;
  for (const model::Parameter& parameter : model::list_parameters(config)) {
    const Placement placement = place_of(family, parameter.name);
    const Layout& layout = placement.layout;
    if (layout.lacks_bias) {
      require(fetch(model, parameter).read_all() == std::vector<float>(parameter.shape[0]),
              "{} would be zeros", parameter.name);
      continue;
    }
    std::vector<model::Parameter>& joined = parts[placement.names.front()];
    joined.push_back(parameter);  // They come in the order in which they are stacked.
    for (const std::string& name : placement.names) {
      makers[name] = [&model, joined, layout] { return laid_out(model, joined, layout); };
      if (!family.stores_aliases) break;
    }
    if (!layout.addend.empty()) {
      makers[layout.addend] = [width = config.width] {
        return StoredTensor::of(std::vector<float>(width), {1, width});
      };
    }
  }
  return makers;
}

// Adds the ids of the start and end tokens, and generation_config.json.
void describe_generation(const StoredModel& model, Description& description) {
  const model::TokenRules& rules = model.rules;
  require(rules.start != ops::kZeroEmbedding, "a translation would start from a token, not from zeros");
  json& config = description.config;
  std::vector<int> ends{rules.end};
  ends.insert(ends.end(), rules.other_ends.begin(), rules.other_ends.end());
  config["eos_token_id"] = ends.size() == 1 ? json(rules.end) : json(ends);
  config[model.config.has_encoder() ? "decoder_start_token_id" : "bos_token_id"] = rules.start;
  json& generation = description.other_files["generation_config.json"];
  generation.update(generation_of(model));
  for (const char* key : {"bos_token_id", "decoder_start_token_id", "eos_token_id", "pad_token_id"}) {
    if (config.contains(key)) generation[key] = config[key];
  }
}

// All files but the weights, by name.
std::map<std::string, std::string> files_of(const StoredModel& model, Description description) {
  std::map<std::string, std::string> files = tokenizer_files_of(model);
  if (model.config.has_decoder()) describe_generation(model, description);
  json& options = description.tokenizer;
  options["model_max_length"] = model.config.max_positions;
  // Settings that came with the tokenizer overrule these.
  const std::string options_file = "tokenizer_config.json";
  if (files.count(options_file) > 0)
    options.update(Settings(options_file, parse_json(files[options_file])).values());
  description.other_files[options_file] = options;
  description.other_files["config.json"] = description.config;
  for (const auto& [name, value] : description.other_files)
    files[name] = value.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
  return files;
}

Description description_in(const FamilyFormat& format, const StoredModel& model) {
  Description description = format.describe(model);
  description.config["model_type"] = format.model_type;
  return description;
}

}  // namespace

Family family_of(const StoredModel& model) {
  if (model.family) return *model.family;
  const FamilyFormat& format = nearest_family(model);
  return format.read_config(Settings("config.json", description_in(format, model).config));
}

void write_folder(const Path& folder, const StoredModel& model) {
  require(kind_of(model.config) != ModelKind::kMetric,
          "transformers has no family for a learned metric; keep it in Tolka's format");
  const FamilyFormat& format = nearest_family(model);
  const auto expressible = [&](const std::function<void()>& check) {
    try {
      check();
    } catch (const Error& error) {
      fail("transformers has no family for this model: in the nearest, {}, {}; keep it in Tolka's format",
           format.model_type, error.what());
    }
  };
  std::map<std::string, std::string> files;
  TensorMakers weights;
  expressible([&] {
    Description description = description_in(format, model);
    const Family family = format.read_config(Settings("config.json", description.config));
    require_same(model.config, family.config);
    weights = renamed_weights(model, family);
    // transformers then computes in this type, so it is named only if that rounds no weight.
    const model::Parameter first = model::list_parameters(model.config).front();
    if (model.trained_in_bfloat16 && fetch(model, first).dtype == DType::kBFloat16)
      description.config["dtype"] = "bfloat16";
    files = files_of(model, std::move(description));
  });
  for (const auto& [name, bytes] : files) {
    std::filesystem::create_directories((folder / name).parent_path());
    write_whole_file(folder / name, bytes);
  }
  expressible([&] { require_same_text(model, read_description(folder)); });
  write_safetensors_in_turn(folder / "model.safetensors", weights, {{"format", "pt"}});
}

}  // namespace tolka::formats::hf
