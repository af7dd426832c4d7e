#include "formats/hf/rope.h"

#include "formats/rope_scaling.h"

namespace tolka::formats::hf {
namespace {

constexpr float kMaxFactor = 1e6F;
constexpr const char* kOriginal = "original_max_position_embeddings";

const char* section_key(const Settings& config) {
  return config.section("rope_scaling").values().empty() ? "rope_parameters" : "rope_scaling";
}

const char* type_key(const Settings& section) {
  return section.has("rope_type") ? "rope_type" : "type";
}

float needed_factor(const Settings& section, const char* key, float least) {
  if (!section.has(key)) section.refuse(key, "rope_scaling needs it for " + rope_type(section));
  return section.number(key, least, kMaxFactor, 0);
}

void read_llama3(const Settings& section, int original, model::RopeConfig& rope) {
  rope.scaling_factor = needed_factor(section, "factor", 1);
  rope.original_max_positions = original;
  rope.low_freq_factor = needed_factor(section, "low_freq_factor", 0);
  rope.high_freq_factor = needed_factor(section, "high_freq_factor", 0);
  if (rope.high_freq_factor <= rope.low_freq_factor)
    section.refuse("high_freq_factor", "must be above low_freq_factor");
}

void read_yarn(const Settings& section, Yarn yarn, int size, model::RopeConfig& rope) {
  yarn.beta_fast = section.number("beta_fast", 1e-3F, kMaxFactor, yarn.beta_fast);
  yarn.beta_slow = section.number("beta_slow", 1e-3F, kMaxFactor, yarn.beta_slow);
  yarn.truncates = section.flag("truncate", true);
  apply_yarn(yarn, size, rope);
  const float weight = section.number("mscale", 0, 100, 0);
  const float divisor = section.number("mscale_all_dim", 0, 100, 0);
  if (weight > 0 && divisor > 0)
    rope.attention_factor =
        yarn_attention_factor(yarn.factor, weight) / yarn_attention_factor(yarn.factor, divisor);
}

void read_long_rope(const Settings& section, float factor, int original, int size, model::RopeConfig& rope) {
  for (const auto& [key, divisors] :
       {std::pair("short_factor", &rope.divisors), {"long_factor", &rope.long_divisors}}) {
    *divisors = section.numbers(key);
    if (!are_divisors(*divisors, size / 2))
      section.refuse(key, fmt::format("must be {} positive numbers", size / 2));
  }
  if (rope.divisors == rope.long_divisors) {
    rope.long_divisors.clear();
  } else {
    rope.short_positions = original;
  }
  if (factor > 1)
    rope.attention_factor =
        static_cast<float>(std::sqrt(1 + std::log(factor) / std::log(std::max(original, 2))));
}

nlohmann::json numbers_of(const std::vector<float>& values) {
  nlohmann::json list;
  for (const float value : values) list.push_back(shortest_number(value));
  return list;
}

}  // namespace

Settings rope_section(const Settings& config) {
  return config.section(section_key(config));
}

std::string rope_type(const Settings& section) {
  return section.text(type_key(section), "default");
}

model::RopeConfig read_rope(const Settings& config, int head_size, bool may_be_partial, int usual_positions) {
  const Settings section = rope_section(config);
  for (const nlohmann::json& value : section.values()) {
    if (value.is_object())
      config.refuse(section_key(config), "in this family all layers must have the same RoPE");
  }
  const auto holder = [&](const char* key) -> const Settings& { return section.has(key) ? section : config; };
  require_values(config, {{"rope_interleaved", false}});
  const char* partial = "partial_rotary_factor";
  if (!may_be_partial) require_values(holder(partial), {{partial, 1}});
  holder(partial).number(partial, 0, 1, 1);
  // In double, as Python has it.
  const int size = holder(partial).has(partial)
                       ? static_cast<int>(head_size * holder(partial).values()[partial].get<double>())
                       : head_size;
  if (size < 2 || size % 2 != 0) holder(partial).refuse(partial, "must leave an even part of each head");

  model::RopeConfig rope;
  rope.base = holder("rope_theta").number("rope_theta", 1, kMaxRopeBase, rope.base);
  if (size < head_size) rope.rotary_size = size;
  std::string type = rope_type(section);
  // Dynamic scaling starts only beyond max_position_embeddings.
  if (type == "default" || type == "dynamic") return rope;
  if (section.has("long_factor") && (type == "su" || type == "yarn"))
    type = "longrope";  // As the first Phi-3 spells it.
  const int positions = config.integer("max_position_embeddings", 8, INT32_MAX, usual_positions);
  const int original = (config.has(kOriginal) ? config : section)
                           .integer(kOriginal, 1, kMaxRopePositions, std::min(positions, kMaxRopePositions));
  const float factor = section.number(
      "factor", 1, kMaxFactor, std::max(static_cast<float>(positions) / static_cast<float>(original), 1.0F));
  if (type == "linear") {
    rope.scaling_factor = needed_factor(section, "factor", 1);
  } else if (type == "llama3") {
    read_llama3(section, original, rope);
  } else if (type == "yarn" || type == "longrope") {
    type == "yarn" ? read_yarn(section, {factor, original}, size, rope)
                   : read_long_rope(section, factor, original, size, rope);
    rope.attention_factor = section.number("attention_factor", 0, 100, rope.attention_factor);
  } else {
    section.refuse(type_key(section),
                   fmt::format("{} supports only default, linear, dynamic, llama3, yarn and longrope",
                               section_key(config)));
  }
  return rope;
}

// transformers 4 and 5 both read these spellings.
nlohmann::json describe_rope(const model::RopeConfig& rope, int positions) {
  nlohmann::json keys{{"rope_theta", shortest_number(rope.base)}};
  if (!rope.divisors.empty()) {
    const int original = rope.short_positions > 0 ? rope.short_positions : positions;
    keys["rope_scaling"] = {
        {"rope_type", "longrope"},
        {"factor", static_cast<double>(positions) / std::min(original, positions)},
        {kOriginal, original},
        {"attention_factor", shortest_number(rope.attention_factor)},
        {"short_factor", numbers_of(rope.divisors)},
        {"long_factor", numbers_of(rope.short_positions > 0 ? rope.long_divisors : rope.divisors)}};
  } else if (rope.original_max_positions > 0) {
    keys["rope_scaling"] = {{"rope_type", "llama3"},
                            {"factor", static_cast<double>(rope.scaling_factor)},
                            {kOriginal, rope.original_max_positions},
                            {"low_freq_factor", static_cast<double>(rope.low_freq_factor)},
                            {"high_freq_factor", static_cast<double>(rope.high_freq_factor)}};
  } else if (rope.scaling_factor != 1) {
    keys["rope_scaling"] = {{"rope_type", "linear"}, {"factor", static_cast<double>(rope.scaling_factor)}};
  }
  return keys;
}

}  // namespace tolka::formats::hf
