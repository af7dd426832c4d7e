#include "formats/hf/pooling.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "hub/names.h"

namespace tolka::formats::hf {
namespace {

using nlohmann::json;

constexpr const char* kModulesFile = "modules.json";
constexpr const char* kEncoderFile = "sentence_bert_config.json";
constexpr const char* kModelFile = "config_sentence_transformers.json";

struct Mode {
  Pooling pooling;
  const char* name;  // In pooling_mode.
  const char* flag;  // The older spelling.
};

// In the order in which the flags' vectors are joined.
constexpr Mode kModes[] = {
    {Pooling::kFirst, "cls", "pooling_mode_cls_token"},
    {Pooling::kMax, "max", "pooling_mode_max_tokens"},
    {Pooling::kMean, "mean", "pooling_mode_mean_tokens"},
    {Pooling::kSumOverRoot, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
    {Pooling::kWeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"},
    {Pooling::kLast, "lasttoken", "pooling_mode_lasttoken"}};

struct Modules {
  std::string pooling_file;
  bool normalize = false;
};

Modules read_modules(const Path& folder) {
  const Path file = folder / kModulesFile;
  if (!std::filesystem::exists(std::filesystem::symlink_status(file))) return {};
  const std::vector<Settings> list = Settings(file, {{"modules", read_json(file)}}).sections("modules");
  constexpr const char* kOrder[] = {"Transformer", "Pooling", "Normalize"};
  for (size_t i = 0; i < list.size(); ++i) {
    const std::string type = list[i].text("type");
    const std::string name = type.substr(type.rfind('.') + 1);
    require(i < std::size(kOrder) && name == kOrder[i] && type.rfind("sentence_transformers.", 0) == 0,
            "{}: module {} is {}, but only a Transformer, then Pooling and perhaps Normalize are supported",
            file.string(), i, printable(type));
  }
  require(!list.empty(), "{} lists no module; get the file again", file.string());
  require_values(list[0], {{"path", ""}});
  if (list.size() == 1) return {};
  const std::string path = list[1].text("path");
  if (!hub::is_plain_file_name(path)) list[1].refuse("path", "must be the name of a folder beside that file");
  return {path + "/config.json", list.size() == std::size(kOrder)};
}

std::vector<Pooling> read_modes(const Settings& settings) {
  const std::string key = "pooling_mode";
  std::vector<Pooling> poolings;
  if (!settings.has(key)) {
    for (const Mode& mode : kModes) {
      if (settings.flag(mode.flag, mode.pooling == Pooling::kMean)) poolings.push_back(mode.pooling);
    }
  } else {
    for (const json& name : settings.values()[key]) {  // A lone name is a range of one.
      const Mode* mode = std::find_if(std::begin(kModes), std::end(kModes),
                                      [&](const Mode& candidate) { return name == candidate.name; });
      if (mode == std::end(kModes) || std::count(poolings.begin(), poolings.end(), mode->pooling) > 0)
        settings.refuse(
            key,
            "only cls, max, mean, mean_sqrt_len_tokens, weightedmean and lasttoken are supported, once each");
      poolings.push_back(mode->pooling);
    }
  }
  require(!poolings.empty(), "{} turns on no pooling mode; get the file again", settings.file().string());
  return poolings;
}

}  // namespace

WantedFiles module_files() {
  return {{kModulesFile}, {kEncoderFile}, {kModelFile}};
}

std::string pooling_file(const Path& folder) {
  return read_modules(folder).pooling_file;
}

void assume_pooling(const Path& folder, const Settings& config, EmbeddingRules& rules) {
  bool is_plain = !std::filesystem::exists(folder / kModulesFile);
  for (const std::string& name : config.texts("architectures")) {
    const bool is_bare = name == "BertModel" || name == "RobertaModel" || name == "XLMRobertaModel" ||
                         name == "DistilBertModel" || name == "CamembertModel" || name == "MPNetModel";
    if (is_bare || ends_with(name, "ForMaskedLM") || ends_with(name, "ForPreTraining")) continue;
    is_plain = false;
    if (name.find("For") != std::string::npos) rules.head = name;
  }
  if (is_plain) rules.poolings = {Pooling::kMean};
}

void read_pooling(const Path& folder, StoredModel& model) {
  const Modules modules = read_modules(folder);
  if (modules.pooling_file.empty()) return;
  EmbeddingRules& rules = model.embedding;
  rules.poolings = read_modes(Settings::read(folder / modules.pooling_file));
  rules.normalize = modules.normalize;
  require_values(Settings::read_optional(folder / kModelFile),
                 {{"default_prompt_name", nullptr}, {"truncate_dim", nullptr}});

  const Settings encoder = Settings::read_optional(folder / kEncoderFile);
  require_values(encoder,
                 {{"transformer_task", "feature-extraction"}, {"module_output_name", "token_embeddings"}});
  const text::Tokenizer& tokenizer = *model.source_tokenizer;
  if (encoder.flag("do_lower_case", false) && tokenizer.encode("A") != tokenizer.encode("a"))
    encoder.refuse("do_lower_case", "that is supported only if the tokenizer does it too");
  // A tokenizer with no limit gives 1e30.
  const float tokenizer_limit =
      Settings::read_optional(folder / "tokenizer_config.json").number("model_max_length", 1, 1e38F, 1e38F);
  const int positions = model.config.max_positions;
  const int limit =
      encoder.integer("max_seq_length", 1, INT32_MAX,
                      static_cast<int>(std::min(tokenizer_limit, static_cast<float>(positions))));
  rules.max_tokens = limit < positions ? limit : 0;
}

std::map<std::string, json> pooling_files(const StoredModel& model) {
  const EmbeddingRules& rules = model.embedding;
  json modules = json::array();
  const auto add = [&](const std::string& type) {
    const size_t index = modules.size();
    modules.push_back({{"idx", index},
                       {"name", std::to_string(index)},
                       {"path", index == 0 ? "" : fmt::format("{}_{}", index, type)},
                       {"type", "sentence_transformers.models." + type}});
  };
  add("Transformer");
  if (rules.poolings.empty()) return {{kModulesFile, modules}};
  add("Pooling");
  if (rules.normalize) add("Normalize");

  json pooling{{"word_embedding_dimension", model.config.width}};
  for (const Mode& mode : kModes)
    pooling[mode.flag] = std::count(rules.poolings.begin(), rules.poolings.end(), mode.pooling) > 0;
  require(read_modes(Settings("config.json", pooling)) == rules.poolings,
          "the poolings would be joined in another order");
  const int limit = rules.max_tokens > 0 ? rules.max_tokens : model.config.max_positions;
  return {{kModulesFile, modules},
          {"1_Pooling/config.json", pooling},
          {kEncoderFile, {{"max_seq_length", limit}, {"do_lower_case", false}}}};
}

}  // namespace tolka::formats::hf
