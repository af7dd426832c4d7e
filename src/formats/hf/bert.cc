// BERT, RoBERTa, XLM-R, CamemBERT, MPNet and DistilBERT. Of their heads, only that for sequence
// classification is read.

#include <array>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/hf/pooling.h"
#include "formats/hf/tokenizers.h"

namespace tolka::formats::hf {
namespace {

struct SizeKeys {
  const char* width;
  const char* layers;
  const char* heads;
  const char* hidden_width;
  const char* activation;
};

constexpr SizeKeys kBertKeys{"hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size",
                             "hidden_act"};
constexpr SizeKeys kDistilBertKeys{"dim", "n_layers", "n_heads", "hidden_dim", "activation"};

constexpr const char* kLayerParts[] = {"self.query",       "self.key",         "self.value",
                                       "self.out",         "self.norm",        "feed_forward.in",
                                       "feed_forward.out", "feed_forward.norm"};
using LayerNames = std::array<const char*, std::size(kLayerParts)>;
constexpr LayerNames kBertNames{
    "attention.self.query",       "attention.self.key", "attention.self.value", "attention.output.dense",
    "attention.output.LayerNorm", "intermediate.dense", "output.dense",         "output.LayerNorm"};
constexpr LayerNames kDistilBertNames{"attention.q_lin",   "attention.k_lin",  "attention.v_lin",
                                      "attention.out_lin", "sa_layer_norm",    "ffn.lin1",
                                      "ffn.lin2",          "output_layer_norm"};
constexpr LayerNames kMpnetNames{"attention.attn.q", "attention.attn.k",    "attention.attn.v",
                                 "attention.attn.o", "attention.LayerNorm", "intermediate.dense",
                                 "output.dense",     "output.LayerNorm"};

int count_labels(const Settings& settings) {
  for (const std::string& name : settings.texts("architectures")) {
    if (!ends_with(name, "ForSequenceClassification")) continue;
    const auto named =
        static_cast<int>(std::min<size_t>(settings.section("id2label").values().size(), kMaxWidth));
    return named > 0 ? named : settings.integer("num_labels", 1, kMaxWidth, 2);
  }
  return 0;
}

Family with_classifier(Family family, const char* dense, const char* out) {
  family.names.push_back({"classifier.dense", {dense}});
  family.names.push_back({"classifier.out", {out}});
  return family;
}

model::Config read_bert_sizes(const Settings& settings, const SizeKeys& keys, int unused_positions) {
  require_values(
      settings,
      {{"position_embedding_type", "absolute"}, {"is_decoder", false}, {"add_cross_attention", false}});
  model::Config config;
  config.width = settings.integer(keys.width, 1, kMaxWidth);
  model::StackConfig& stack = config.encoder;
  stack.layers = settings.integer(keys.layers, 1, kMaxLayers);
  read_heads(settings, keys.heads, config.width, stack);
  stack.hidden_width = settings.integer(keys.hidden_width, 1, kMaxWidth);
  stack.vocabulary = settings.integer("vocab_size", 2, kMaxVocabulary);
  config.max_positions = settings.integer("max_position_embeddings", 8 + unused_positions,
                                          max_table_positions(config.width), 512) -
                         unused_positions;
  config.norm_epsilon = 1e-12F;
  config.activation = read_activation(settings, keys.activation, "gelu");
  config.positions = model::Positions::kLearned;
  config.embedding_norm = true;
  config.share_embeddings = false;
  config.labels = count_labels(settings);
  return config;
}

std::vector<NameRule> names(const std::string& layer, const LayerNames& parts, const Layout& positions) {
  std::vector<NameRule> rules{{"encoder.embedding", {"embeddings.word_embeddings"}},
                              {"encoder.positions", {"embeddings.position_embeddings"}, positions},
                              {"encoder.embedding_norm", {"embeddings.LayerNorm"}}};
  for (size_t i = 0; i < parts.size(); ++i)
    rules.push_back({std::string("encoder.#.") + kLayerParts[i], {layer + parts[i]}});
  return rules;
}

Family read_with_token_types(const Settings& settings, const char* prefix, int unused_positions) {
  model::Config config = read_bert_sizes(settings, kBertKeys, unused_positions);
  config.norm_epsilon = settings.number("layer_norm_eps", 0, 1, config.norm_epsilon);
  Layout positions = after_rows(unused_positions);
  positions.addend = "embeddings.token_type_embeddings.weight";
  return {config, names("encoder.layer.#.", kBertNames, positions), "", prefix};
}

Family read_bert(const Settings& settings) {
  Family family = read_with_token_types(settings, "bert.", 0);
  if (family.config.labels > 0)
    family.config.token_types = std::min(settings.integer("type_vocab_size", 1, INT32_MAX, 2), 2);
  return with_classifier(family, "pooler.dense", "classifier");
}

// Positions count from after the id of the padding token.
Family read_roberta(const Settings& settings) {
  constexpr int kMaxPad = 256;
  const int pad = settings.integer("pad_token_id", 0, kMaxPad, 1);
  return with_classifier(read_with_token_types(settings, "roberta.", pad + 1), "classifier.dense",
                         "classifier.out_proj");
}

Family read_mpnet(const Settings& settings) {
  require_values(settings, {{"relative_attention_num_buckets", 32}});
  model::Config config = read_bert_sizes(settings, kBertKeys, 2);
  config.norm_epsilon = settings.number("layer_norm_eps", 0, 1, config.norm_epsilon);
  config.relative_buckets = 32;
  config.relative_reach = 128;
  Family family{config, names("encoder.layer.#.", kMpnetNames, after_rows(2)), "", "mpnet."};
  family.names.push_back({"encoder.relative_bias", {"encoder.relative_attention_bias"}});
  return with_classifier(family, "classifier.dense", "classifier.out_proj");
}

Family read_distilbert(const Settings& settings) {
  model::Config config = read_bert_sizes(settings, kDistilBertKeys, 0);
  config.classifier_relu = config.labels > 0;
  return with_classifier({config, names("transformer.layer.#.", kDistilBertNames, {}), "", "distilbert."},
                         "pre_classifier", "classifier");
}

void read_text_files(const Path& folder, const Settings& config, const Settings& /*generation*/,
                     StoredModel& model) {
  const std::string type = config.text("model_type");
  // Its SentencePiece model has ids of another order than fairseq's usual one.
  require(type != "camembert" || std::filesystem::exists(folder / "tokenizer.json"),
          "{} has no tokenizer.json; load the tokenizer in transformers and save it", folder.string());
  read_any_tokenizer(folder, {}, model);
  read_frame(folder, model);
  read_pooling(folder, model);
  if (model.config.labels > 0 && type != "bert" && type != "distilbert") model.embedding.pair_separators = 2;
  if (model.embedding.poolings.empty()) assume_pooling(folder, config, model.embedding);
}

Description describe_as(const char* architecture, const char* tokenizer, int pad, int unused_positions,
                        const StoredModel& model) {
  const model::Config& config = model.config;
  return {{{"architectures", {architecture}},
           {kBertKeys.width, config.width},
           {kBertKeys.layers, config.encoder.layers},
           {kBertKeys.heads, config.encoder.heads},
           {kBertKeys.hidden_width, config.encoder.hidden_width},
           {kBertKeys.activation, name_of(config.activation)},
           {"vocab_size", config.encoder.vocabulary},
           {"max_position_embeddings", config.max_positions + unused_positions},
           {"layer_norm_eps", shortest_number(config.norm_epsilon)},
           {"type_vocab_size", 1},
           {"pad_token_id", pad}},
          {{"tokenizer_class", tokenizer}},
          pooling_files(model)};
}

Description describe_bert(const StoredModel& model) {
  const text::Tokenizer& tokenizer = *model.source_tokenizer;
  Description description =
      describe_as("BertModel", "BertTokenizer", tokenizer.find("[PAD]").value_or(0), 0, model);
  // BertTokenizer goes by these, whatever tokenizer.json says.
  description.tokenizer["do_lower_case"] = tokenizer.encode("A") == tokenizer.encode("a");
  description.tokenizer["strip_accents"] = tokenizer.encode("é") == tokenizer.encode("e");
  return description;
}

Description describe_roberta(const StoredModel& model) {
  const int pad = model.source_tokenizer->find("<pad>").value_or(1);
  return describe_as("RobertaModel", "RobertaTokenizer", pad, pad + 1, model);
}

Description describe_xlm_roberta(const StoredModel& model) {
  const int pad = model.source_tokenizer->find("<pad>").value_or(1);
  return describe_as("XLMRobertaModel", "XLMRobertaTokenizer", pad, pad + 1, model);
}

Description describe_mpnet(const StoredModel& model) {
  return describe_as("MPNetModel", "MPNetTokenizer", 1, 2, model);
}

}  // namespace

const FamilyFormat kCamembert{"camembert", read_roberta, read_text_files, any_tokenizer_files, nullptr};
const FamilyFormat kMpnet{"mpnet", read_mpnet, read_text_files, any_tokenizer_files, describe_mpnet};
const FamilyFormat kBert{"bert", read_bert, read_text_files, any_tokenizer_files, describe_bert};
const FamilyFormat kRoberta{"roberta", read_roberta, read_text_files, any_tokenizer_files, describe_roberta};
const FamilyFormat kXlmRoberta{"xlm-roberta", read_roberta, read_text_files, any_tokenizer_files,
                               describe_xlm_roberta};
const FamilyFormat kDistilBert{"distilbert", read_distilbert, read_text_files, any_tokenizer_files, nullptr};

}  // namespace tolka::formats::hf
