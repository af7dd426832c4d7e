#include "train/checkpoint.h"

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "formats/json_file.h"
#include "formats/safetensors_writer.h"
#include "formats/weights_file.h"

namespace tolka::train {
namespace {

using Buffer = FlatParameters::Buffer;
using nlohmann::json;

constexpr int kFormatVersion = 1;
constexpr const char* kStateKey = "tolka_checkpoint";
constexpr std::pair<Buffer, const char*> kPrefixes[] = {{Buffer::kWeights, "weights/"},
                                                        {Buffer::kFirstMoments, "first_moments/"},
                                                        {Buffer::kSecondMoments, "second_moments/"},
                                                        {Buffer::kAverage, "average/"}};

// Calls visit(key, member) for all of the state but its best score.
template <typename State, typename Visit>
void for_each_member(State& state, const Visit& visit) {
  visit("step", state.step);
  visit("epoch", state.position.epoch);
  visit("example", state.position.example);
  visit("pass_tokens", state.pass_tokens);
  visit("updates", state.optimizer.updates);
  visit("loss_scale", state.optimizer.loss_scale);
  visit("steps_at_scale", state.optimizer.steps_at_scale);
  visit("failures", state.optimizer.failures);
  visit("recent_losses", state.optimizer.recent_losses);
  visit("recent_norms", state.optimizer.recent_norms);
  visit("identity", state.identity);
  visit("yardstick", state.yardstick);
  visit("best_step", state.best_step);
  visit("stalls", state.stalls);
}

RunState parse_state(const json& values) {
  RunState state;
  for_each_member(state, [&](const char* key, auto& member) {
    using Member = std::decay_t<decltype(member)>;
    if constexpr (std::is_same_v<Member, Index>) {
      require(values.at(key).is_number_unsigned() && values.at(key) < Index{1} << 60, "{} is no count", key);
    }
    member = values.at(key).get<Member>();
  });
  if (values.contains("best_score")) state.best_score = values["best_score"].get<double>();
  require(state.pass_tokens > 0 && state.optimizer.loss_scale >= 1, "a setting is out of range");
  return state;
}

}  // namespace

void write_checkpoint(const Path& file, const RunState& state, const FlatParameters& parameters,
                      const model::Config& config) {
  json values{{"format_version", kFormatVersion}};
  for_each_member(state, [&](const char* key, const auto& member) { values[key] = member; });
  if (state.best_score) values["best_score"] = *state.best_score;
  const std::vector<model::Parameter> names = model::list_parameters(config);
  std::vector<model::ParameterSource> sources;
  StoredTensors tensors;
  for (const auto& [buffer, prefix] : kPrefixes) {
    if (!parameters.has(buffer)) continue;
    sources.push_back(parameters.read(buffer));
    for (const auto& [name, shape] : names) tensors[prefix + name] = sources.back()(name, shape);
  }
  formats::write_safetensors(file, tensors,
                             {{kStateKey, values.dump(-1, ' ', false, json::error_handler_t::replace)}});
}

RunState read_run_state(const Path& file) {
  const formats::Metadata metadata = formats::read_metadata(file);
  require(metadata.count(kStateKey) == 1, "{} is not a checkpoint of Tolka's", file.string());
  try {
    const json values = formats::parse_json(metadata.at(kStateKey));
    require(values.at("format_version") == kFormatVersion,
            "its format version is not {}; a newer Tolka may have written it", kFormatVersion);
    return parse_state(values);
  } catch (const std::exception& error) {
    fail("cannot resume from {}: {}", file.string(), printable(error.what()));
  }
}

void read_buffers(const Path& file, FlatParameters& parameters) {
  const StoredTensors tensors = formats::read_weights(file);
  const bool has_average = tensors.count("average/decoder.embedding.weight") == 1;
  for (const auto& entry : kPrefixes) {
    if (!parameters.has(entry.first)) continue;
    const std::string prefix = entry.first == Buffer::kAverage && !has_average ? "weights/" : entry.second;
    parameters.write(entry.first, [&](const std::string& name, const std::vector<Index>& shape) {
      const auto found = tensors.find(prefix + name);
      require(found != tensors.end(), "cannot resume from {}: it has no tensor {}{}", file.string(), prefix,
              name);
      formats::require_shape(file, found->first, found->second, shape);
      return found->second;
    });
  }
}

}  // namespace tolka::train
