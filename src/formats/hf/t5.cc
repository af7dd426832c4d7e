// T5ForConditionalGeneration: the original T5, and version 1.1 and Flan-T5 with their gated networks; and mT5
// and UMT5.

#include <cmath>

#include "core/error.h"
#include "formats/hf/added_tokens.h"
#include "formats/hf/generation.h"
#include "formats/tokenizer_files.h"

namespace tolka::formats::hf {
namespace {

std::vector<NameRule> names(bool gated) {
  std::vector<NameRule> rules{
      {"output", {"lm_head"}},
      {"decoder.embedding", {"shared", "decoder.embed_tokens", "encoder.embed_tokens"}}};
  for (const std::string side : {"encoder", "decoder"}) {
    const auto add = [&](const std::string& ours, int sublayer, const std::string& theirs) {
      rules.push_back({fmt::format("{}.#.{}", side, ours),
                       {fmt::format("{}.block.#.layer.{}.{}", side, sublayer, theirs)}});
    };
    const auto add_attention = [&](const std::string& ours, int sublayer, const std::string& theirs) {
      for (const char* part : {"query", "key", "value", "out"})
        add(ours + "." + part, sublayer, theirs + "." + part[0]);
      add(ours + ".norm", sublayer, "layer_norm");
    };
    add_attention("self", 0, "SelfAttention");
    if (side == "decoder") add_attention("cross", 1, "EncDecAttention");
    const int last = side == "decoder" ? 2 : 1;
    add("feed_forward.gate", last, "DenseReluDense.wi_0");
    add("feed_forward.in", last, gated ? "DenseReluDense.wi_1" : "DenseReluDense.wi");
    add("feed_forward.out", last, "DenseReluDense.wo");
    add("self.relative_bias", 0, "SelfAttention.relative_attention_bias");
    add("feed_forward.norm", last, "layer_norm");
    rules.push_back({side + ".norm", {side + ".final_layer_norm"}});
    rules.push_back(
        {side + ".relative_bias", {side + ".block.0.layer.0.SelfAttention.relative_attention_bias"}});
  }
  return rules;
}

Family read_with_network(const Settings& settings, const char* usual_network) {
  model::Config config;
  config.width = settings.integer("d_model", 1, kMaxWidth);
  config.encoder.layers = settings.integer("num_layers", 1, kMaxLayers);
  config.encoder.heads = config.encoder.kv_heads =
      settings.integer("num_heads", 1, kMaxWidth / ops::kMaxHeadSize);
  config.encoder.head_size = settings.integer("d_kv", ops::kMinHeadSize, ops::kMaxHeadSize);
  config.encoder.hidden_width = settings.integer("d_ff", 1, kMaxWidth);
  config.encoder.vocabulary = settings.integer("vocab_size", 2, kMaxVocabulary);
  config.decoder = config.encoder;
  config.decoder.layers = settings.integer("num_decoder_layers", 1, kMaxLayers, config.encoder.layers);
  config.max_positions = settings.integer("n_positions", 8, kMaxPositions, 512);

  config.norm = ops::NormKind::kRms;
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.norm_epsilon = settings.number("layer_norm_epsilon", 0, 1, 1e-6F);
  config.biases = false;
  config.scale_attention = false;
  const std::string network = settings.text("feed_forward_proj", usual_network);
  config.gated = network.rfind("gated-", 0) == 0;
  const std::string function = network == "gated-gelu" ? "gelu_new" : network.substr(config.gated ? 6 : 0);
  config.activation = activation_named(settings.text("dense_act_fn", function), settings,
                                       settings.has("dense_act_fn") ? "dense_act_fn" : "feed_forward_proj");

  config.positions = model::Positions::kRelativeBias;
  config.relative_buckets = settings.integer("relative_attention_num_buckets", 4, 1024, 32);
  config.relative_reach = settings.integer("relative_attention_max_distance", config.relative_buckets / 2 + 1,
                                           kMaxPositions, std::max(128, config.relative_buckets));
  config.tie_output = settings.flag("tie_word_embeddings", true);
  if (settings.flag("scale_decoder_outputs", config.tie_output)) {
    config.output_scale = 1 / std::sqrt(static_cast<float>(config.width));
  }
  return {config, names(config.gated), ""};
}

Family read_config(const Settings& settings) {
  return read_with_network(settings, "relu");
}

Family read_mt5(const Settings& settings) {
  Family family = read_with_network(settings, "gated-gelu");
  family.config.output_scale = 1;
  return family;
}

Family read_umt5(const Settings& settings) {
  Family family = read_with_network(settings, "gated-gelu");
  family.config.bias_per_layer = true;
  return family;
}

// Entries such as "translation_en_to_de": {"prefix": "translate English to German: ", "num_beams": 4}.
std::vector<Task> read_tasks(const Settings& config, const Settings& generation, const StoredModel& model) {
  const std::string head = "translation_";
  const Settings all = config.section("task_specific_params");
  std::vector<Task> tasks;
  for (const auto& item : all.values().items()) {
    const std::string& name = item.key();
    const size_t middle = name.find("_to_", head.size());
    if (name.rfind(head, 0) != 0 || middle == std::string::npos) continue;
    const Settings task = all.section(name);
    // A task's max_length is left out: it lies below what the model's longest sources need.
    const model::SearchOptions search =
        with_beam_settings(generation, with_beam_settings(task, model.search));
    tasks.push_back({name.substr(head.size(), middle - head.size()), name.substr(middle + 4),
                     task.text("prefix", ""), search});
  }
  return tasks;
}

void read_text_files(const Path& folder, const Settings& config, const Settings& generation,
                     StoredModel& model) {
  const Settings options = Settings::read_optional(folder / "tokenizer_config.json");
  const bool has_whole =
      !std::filesystem::exists(folder / "spiece.model") && std::filesystem::exists(folder / "tokenizer.json");
  model.tokenizer_files = {has_whole ? TokenizerKind::kTokenizerJson : TokenizerKind::kSentencePiece,
                           false,
                           options.flag("clean_up_tokenization_spaces", false),
                           {}};
  read_tokenizers(folder, model);
  if (!has_whole) read_added_tokens(folder, model);
  model.languages.chosen_by_prefix = true;
  model.languages.tasks = read_tasks(config, generation, model);
}

WantedFiles text_files() {
  return {{"spiece.model"}, {"tokenizer.json"}, {"added_tokens.json"}, {"special_tokens_map.json"}};
}

Description describe(const StoredModel& model) {
  const model::Config& config = model.config;
  const std::string function = name_of(config.activation);
  const std::string gated = "gated-" + (function == "gelu_new" ? "gelu" : function);
  Description description{
      {{"architectures", {"T5ForConditionalGeneration"}},
       {"d_model", config.width},
       {"num_layers", config.encoder.layers},
       {"num_decoder_layers", config.decoder.layers},
       {"num_heads", config.encoder.heads},
       {"d_kv", config.encoder.head_size},
       {"d_ff", config.encoder.hidden_width},
       {"vocab_size", config.encoder.vocabulary},
       {"n_positions", config.max_positions},
       {"layer_norm_epsilon", shortest_number(config.norm_epsilon)},
       {"feed_forward_proj", config.gated ? gated : function},
       {"dense_act_fn", function},
       {"relative_attention_num_buckets", config.relative_buckets},
       {"relative_attention_max_distance", config.relative_reach},
       // To transformers, this key also says whether the outputs are scaled.
       {"tie_word_embeddings", config.output_scale != 1},
       {"pad_token_id", model.target_tokenizer->find("<pad>").value_or(model.rules.start)}},
      {{"tokenizer_class", "T5Tokenizer"}}};
  for (const Task& task : model.languages.tasks) {
    nlohmann::json entry = beam_settings_of(task.search);
    entry["prefix"] = task.prefix;
    description.config["task_specific_params"]["translation_" + task.from + "_to_" + task.to] = entry;
  }
  return description;
}

Description describe_umt5(const StoredModel& model) {
  Description description = describe(model);
  description.config["architectures"] = {"UMT5ForConditionalGeneration"};
  return description;
}

}  // namespace

const FamilyFormat kT5{"t5", read_config, read_text_files, text_files, describe};
const FamilyFormat kMt5{"mt5", read_mt5, read_text_files, text_files, nullptr};
const FamilyFormat kUmt5{"umt5", read_umt5, read_text_files, text_files, describe_umt5};

}  // namespace tolka::formats::hf
