#include "train/checkpoint.h"

#include <nlohmann/json.hpp>

#include "core/ascii.h"
#include "core/error.h"
#include "corpus/hashing.h"
#include "formats/containers/safetensors_writer.h"
#include "formats/containers/weights_file.h"
#include "formats/json_file.h"

namespace tolka::train {
namespace {

using Buffer = FlatParameters::Buffer;
using nlohmann::json;

constexpr int kFormatVersion = 2;
constexpr const char* kStateKey = "tolka_checkpoint";
constexpr std::pair<Buffer, const char*> kPrefixes[] = {{Buffer::kWeights, "weights/"},
                                                        {Buffer::kFirstMoments, "first_moments/"},
                                                        {Buffer::kSecondMoments, "second_moments/"},
                                                        {Buffer::kAverage, "average/"},
                                                        {Buffer::kRoundingErrors, "rounding_errors/"}};

// Calls visit(key, member) for what every checkpoint of version 1 has, beside a standing.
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
}

// And for what the first ones lack.
template <typename State, typename Visit>
void for_each_later_member(State& state, const Visit& visit) {
  visit("labels", state.labels);
  visit("line", state.position.line);
  visit("taken", state.position.taken);
}

template <typename Member>
void parse(const json& values, const char* key, Member& member) {
  if constexpr (std::is_same_v<Member, Index>) {
    require(values.at(key).is_number_unsigned() && values.at(key) < Index{1} << 60, "{} is no count", key);
  }
  member = values.at(key).get<Member>();
}

Standing parse_standing(const json& values) {
  Standing standing;
  parse(values, "yardstick", standing.yardstick);
  parse(values, "best_step", standing.best_step);
  parse(values, "stalls", standing.stalls);
  if (values.contains("best_score")) standing.best_score = values["best_score"].get<double>();
  return standing;
}

json json_of(const Standing& standing) {
  json values{
      {"yardstick", standing.yardstick}, {"best_step", standing.best_step}, {"stalls", standing.stalls}};
  if (standing.best_score) values["best_score"] = *standing.best_score;
  return values;
}

RunState parse_state(const json& values) {
  RunState state;
  for_each_member(state, [&](const char* key, auto& member) { parse(values, key, member); });
  for_each_later_member(state, [&](const char* key, auto& member) {
    if (values.contains(key)) parse(values, key, member);
  });
  state.standings = {parse_standing(values)};
  for (const json& other : values.value("other_standings", json::array()))
    state.standings.push_back(parse_standing(other));
  require(state.pass_tokens > 0 && state.optimizer.loss_scale >= 1, "a setting is out of range");
  return state;
}

}  // namespace

Identity identity_of(const model::Config& config) {
  corpus::Fingerprint shapes;
  for (const model::Parameter& parameter : model::list_parameters(config)) {
    shapes.add(parameter.name);
    for (const Index size : parameter.shape) shapes.add(size);
  }
  return {{"model's shape", shapes.text()},
          {"number of heads", fmt::format("{} {}", config.encoder.heads, config.decoder.heads)}};
}

std::string vocabulary_fingerprint(const formats::StoredModel& model) {
  corpus::Fingerprint vocabulary;
  for (const auto* tokenizer : {&model.source_tokenizer, &model.target_tokenizer}) {
    for (const std::string& piece : (*tokenizer)->pieces()) vocabulary.add(piece);
  }
  return vocabulary.text();
}

std::string weights_fingerprint(const formats::StoredModel& model) {
  corpus::Fingerprint weights;
  for (const auto& [name, shape] : model::list_parameters(model.config)) {
    const StoredTensor tensor = model.parameters(name, shape);
    std::vector<float> values(shape.back());
    for (Index row = 0; row < (shape.size() == 1 ? 1 : shape.front()); ++row) {
      tensor.read_row(row, values.data());
      weights.add({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
    }
  }
  return weights.text();
}

void refuse_changes(const Identity& old, const Identity& identity, const std::string& place,
                    const char* other) {
  std::string changes;
  for (const auto& [name, value] : identity) {
    const auto found = old.find(name);
    if (found == old.end() || found->second == value) continue;
    changes += fmt::format("{}{}{}", changes.empty() ? "" : ", ", name[0] == '-' ? "" : "the ", name);
  }
  require(changes.empty(),
          "cannot resume the run in {}, as this has changed since its checkpoint: {}; restore that, or {}",
          place, changes, other);
}

void write_checkpoint(const Path& file, const RunState& state, const FlatParameters& parameters,
                      const model::Config& config) {
  json values = json_of(state.standings.front());
  values["format_version"] = kFormatVersion;
  const auto put = [&](const char* key, const auto& member) { values[key] = member; };
  for_each_member(state, put);
  for_each_later_member(state, put);
  for (size_t i = 1; i < state.standings.size(); ++i)
    values["other_standings"].push_back(json_of(state.standings[i]));
  const std::vector<model::Parameter> names = model::trained_parameters(config);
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
    require(values.at("format_version") == 1 || values.at("format_version") == kFormatVersion,
            "its format version is not 1 or {}; a newer Tolka may have written it", kFormatVersion);
    return parse_state(values);
  } catch (const std::exception& error) {
    fail("cannot resume from {}: {}", file.string(), printable(error.what()));
  }
}

void read_buffers(const Path& file, FlatParameters& parameters) {
  const StoredTensors tensors = formats::read_weights(file);
  for (const auto& entry : kPrefixes) {
    const auto first = tensors.lower_bound(entry.second);
    const bool is_there = first != tensors.end() && starts_with(first->first, entry.second);
    if (!parameters.has(entry.first) || (entry.first == Buffer::kRoundingErrors && !is_there)) continue;
    const std::string prefix = entry.first == Buffer::kAverage && !is_there ? "weights/" : entry.second;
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
