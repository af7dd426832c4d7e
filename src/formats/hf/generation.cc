#include "formats/hf/generation.h"

#include <algorithm>

#include "core/error.h"
#include "formats/json_file.h"

namespace tolka::formats::hf {
namespace {

using nlohmann::json;

// Each key comes with the value at which it changes nothing.
void require_neutral(const Settings& settings, std::initializer_list<std::pair<const char*, json>> keys) {
  for (const auto& [key, neutral] : keys) {
    if (settings.has(key) && settings.values()[key] != neutral) {
      settings.refuse(key, "this setting is not supported; remove it to decode without it");
    }
  }
}

void refuse_unsupported(const Settings& settings) {
  require_neutral(settings, {{"num_beam_groups", 1},
                             {"repetition_penalty", 1},
                             {"encoder_repetition_penalty", 1},
                             {"no_repeat_ngram_size", 0},
                             {"encoder_no_repeat_ngram_size", 0},
                             {"penalty_alpha", 0},
                             {"guidance_scale", 1},
                             {"begin_suppress_tokens", json::array()},
                             {"forced_decoder_ids", json::array()},
                             {"force_words_ids", json::array()},
                             {"stop_strings", json::array()},
                             {"forced_bos_token_id", nullptr},
                             {"sequence_bias", nullptr},
                             {"exponential_decay_length_penalty", nullptr},
                             {"watermarking_config", nullptr}});
}

// A language model's `max_length` counts the prompt, and is left out.
model::SearchOptions read_continuation(const Settings& settings, int positions) {
  require_neutral(settings, {{"min_length", 0}, {"forced_eos_token_id", nullptr}});
  model::SearchOptions search;
  search.beam = 1;
  search = with_beam_settings(settings, search);
  search.max_length = std::min(settings.integer("max_new_tokens", 1, INT32_MAX, positions), positions);
  search.min_length = std::min(settings.integer("min_new_tokens", 0, INT32_MAX, 0), search.max_length);
  if (!settings.flag("do_sample", false)) return search;
  require_neutral(settings, {{"num_beams", 1},
                             {"typical_p", 1},
                             {"min_p", 0},
                             {"top_h", nullptr},
                             {"epsilon_cutoff", 0},
                             {"eta_cutoff", 0}});
  constexpr int kTransformersTopK = 50;
  search.sampling = {settings.number("temperature", 0, model::kMaxTemperature, 1),
                     settings.integer("top_k", 0, INT32_MAX, kTransformersTopK),
                     settings.number("top_p", 0, 1, 1), 0};
  return search;
}

// A token id, alone or as a list of one.
int token_in(const json& value, const Settings& settings, const std::string& key, int vocabulary) {
  const json& id = value.is_array() && value.size() == 1 ? value[0] : value;
  if (!id.is_number_unsigned() || id.get<uint64_t>() >= static_cast<uint64_t>(vocabulary)) {
    settings.refuse(key,
                    fmt::format("only single token ids from 0 to {} are supported there", vocabulary - 1));
  }
  return id.get<int>();
}

model::TokenRules read_rules(const Settings& generation, const Settings& config, const model::Config& sizes) {
  const int vocabulary = sizes.decoder.vocabulary;
  const auto token = [&](const std::string& key) {
    const Settings& settings = generation.has(key) ? generation : config;
    return token_in(settings.values().value(key, json()), settings, key, vocabulary);
  };
  model::TokenRules rules;
  const std::string start = sizes.encoder.layers > 0 ? "decoder_start_token_id" : "bos_token_id";
  const std::string fallback = sizes.encoder.layers > 0 ? "pad_token_id" : "eos_token_id";
  rules.start = token(generation.has(start) || config.has(start) ? start : fallback);
  rules.end = token("eos_token_id");
  rules.appends_end = generation.has("forced_eos_token_id");
  if (rules.appends_end && token("forced_eos_token_id") != rules.end) {
    generation.refuse("forced_eos_token_id", "only the value of eos_token_id is supported");
  }
  rules.renormalize = generation.flag("renormalize_logits", false);
  for (const char* key : {"bad_words_ids", "suppress_tokens"}) {
    if (!generation.has(key)) continue;
    if (!generation.values()[key].is_array()) generation.refuse(key, "must be a list");
    for (const json& entry : generation.values()[key])
      ban(token_in(entry, generation, key, vocabulary), rules);
  }
  return rules;
}

}  // namespace

void ban(int token, model::TokenRules& rules) {
  const auto place = std::lower_bound(rules.banned.begin(), rules.banned.end(), token);
  if (token != rules.end && (place == rules.banned.end() || *place != token))
    rules.banned.insert(place, token);
}

model::SearchOptions with_beam_settings(const Settings& settings, model::SearchOptions search) {
  search.beam = settings.integer("num_beams", 1, ops::kMaxBeam, search.beam);
  search.length_penalty = settings.number("length_penalty", -8, 8, search.length_penalty);
  if (!settings.has("early_stopping")) return search;
  if (settings.values()["early_stopping"] == "never") {
    search.stop_rule = ops::StopRule::kWhenHopeless;
  } else {
    search.stop_rule =
        settings.flag("early_stopping", false) ? ops::StopRule::kWhenFull : ops::StopRule::kWhenBehind;
  }
  return search;
}

void read_generation(const Settings& generation, const Settings& config, StoredModel& model) {
  refuse_unsupported(generation);
  model.rules = read_rules(generation, config, model.config);
  if (model.config.encoder.layers == 0) {
    model.search = read_continuation(generation, model.config.max_positions);
    return;
  }
  require_neutral(generation, {{"do_sample", false}});
  model.search = with_beam_settings(generation, {});

  // transformers' lengths count a forced end token, and the older pair the start token too.
  const int forced = model.rules.appends_end ? 1 : 0;
  int longest = model.config.max_positions;
  if (generation.has("max_new_tokens")) {
    longest = generation.integer("max_new_tokens", 1 + forced, INT32_MAX) - forced;
  } else if (generation.has("max_length")) {
    longest = generation.integer("max_length", 2 + forced, INT32_MAX) - 1 - forced;
  }
  model.search.max_length = std::min(longest, model.config.max_positions);
  const int shortest = generation.integer("min_new_tokens", 0, INT32_MAX,
                                          generation.integer("min_length", 0, INT32_MAX, 0) - 1);
  model.search.min_length = std::clamp(shortest, 0, model.search.max_length);
}

json beam_settings_of(const model::SearchOptions& search) {
  json settings{{"num_beams", search.beam}};
  if (search.length_penalty != 1) settings["length_penalty"] = shortest_number(search.length_penalty);
  if (search.stop_rule == ops::StopRule::kWhenFull) settings["early_stopping"] = true;
  if (search.stop_rule == ops::StopRule::kWhenHopeless) settings["early_stopping"] = "never";
  return settings;
}

json generation_of(const StoredModel& model) {
  const model::SearchOptions& search = model.search;
  const model::TokenRules& rules = model.rules;
  const int positions = model.config.max_positions;
  json settings = beam_settings_of(search);
  for (const Task& task : model.languages.tasks) {
    if (task.search.beam != search.beam) settings.erase("num_beams");  // It would overrule the task's.
  }
  if (!rules.banned.empty()) settings["suppress_tokens"] = rules.banned;
  if (rules.renormalize) settings["renormalize_logits"] = true;
  if (search.min_length > 0) settings["min_new_tokens"] = search.min_length;
  if (model.config.encoder.layers > 0) {
    if (rules.appends_end) settings["forced_eos_token_id"] = rules.end;
    settings["max_length"] = 1 + std::min(search.max_length + (rules.appends_end ? 1 : 0), positions);
    return settings;
  }
  settings[search.max_length < positions ? "max_new_tokens" : "max_length"] = search.max_length;
  if (const model::Sampling& sampling = search.sampling; sampling.temperature > 0) {
    settings.update({{"do_sample", true},
                     {"temperature", shortest_number(sampling.temperature)},
                     {"top_k", sampling.top_k},
                     {"top_p", shortest_number(sampling.top_p)}});
  }
  return settings;
}

}  // namespace tolka::formats::hf
