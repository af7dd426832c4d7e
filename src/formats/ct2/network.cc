#include "formats/ct2/network.h"

#include "formats/ct2/architecture.h"
#include "formats/ct2/weights.h"
#include "formats/json_file.h"

namespace tolka::formats::ct2 {
namespace {

SpecialTokens read_special_tokens(Variables& variables, const Settings& config) {
  const auto is_on = [&](const char* name, bool fallback) {
    return variables.scalar(name).value_or(fallback) != 0;
  };
  const auto token = [&](const char* name, const char* fallback) {
    return config.text(name,
                       variables.text(name, variables.spec() == "WhisperSpec" ? "<|endoftext|>" : fallback));
  };
  SpecialTokens special;
  special.unknown = token("unk_token", "<unk>");
  special.begin = token("bos_token", "<s>");
  special.end = token("eos_token", "</s>");
  special.starts_from_zero = is_on("decoder/start_from_zero_embedding", false);
  special.source_has_begin = config.flag("add_source_bos", is_on("with_source_bos", false));
  special.source_has_end = config.flag("add_source_eos", is_on("with_source_eos", false));
  special.start = is_on("with_target_bos", true) ? special.begin : special.end;
  if (is_on("user_decoder_start_tokens", false)) special.start.reset();
  if (const char* key = "decoder_start_token"; config.values().contains(key)) {
    special.start = config.has(key) ? std::optional(config.text(key)) : std::nullopt;
  }
  return special;
}

}  // namespace

Settings read_settings(const Bundle& folder, const std::string& name) {
  if (!folder.has(name)) return {folder.path() / name, nlohmann::json::object()};
  const FileBytes file = folder.open(name);
  return {file.name, file.read([&] { return parse_json(file.bytes); })};
}

void refuse_awq(const Settings& config) {
  if (config.integer("quantization_type", 0, INT32_MAX, 0) != 0)
    config.refuse("quantization_type", "AWQ is not supported");
}

SpecialTokens read_network(const Bundle& folder, const std::string& name, const Settings& config,
                           StoredModel& model, const std::function<void(Variables&)>& read_more) {
  refuse_awq(config);
  std::optional<float> epsilon;
  if (config.has("layer_norm_epsilon")) epsilon = config.number("layer_norm_epsilon", 0, 1, 0);
  const FileBytes file = folder.open(name);
  return file.read([&] {
    Variables variables(file);
    require(variables.version() < 6 || folder.has("config.json"),
            "it needs the config.json that was beside it");
    model.config = read_config(variables, epsilon);
    model.parameters = read_parameters(variables, model.config);
    SpecialTokens tokens = read_special_tokens(variables, config);
    if (read_more) read_more(variables);
    variables.refuse_rest();
    return tokens;
  });
}

}  // namespace tolka::formats::ct2
