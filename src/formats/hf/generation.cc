#include "formats/hf/generation.h"

#include <algorithm>

#include "core/error.h"
#include "formats/json_file.h"
#include "formats/size_limits.h"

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

void refuse_unsupported(const Settings& settings, const model::Config& sizes) {
  require_neutral(settings, {{"num_beam_groups", 1},
                             {"encoder_repetition_penalty", 1},
                             {"encoder_no_repeat_ngram_size", 0},
                             {"penalty_alpha", 0},
                             {"guidance_scale", 1},
                             {"token_healing", false},
                             {"force_words_ids", json::array()},
                             {"stop_strings", json::array()},
                             {"dola_layers", nullptr},
                             {"sequence_bias", nullptr},
                             {"exponential_decay_length_penalty", nullptr},
                             {"watermarking_config", nullptr}});
  // Whisper's are its prompt, which the one who transcribes chooses.
  if (sizes.mel_bins == 0) require_neutral(settings, {{"forced_decoder_ids", json::array()}});
  if (sizes.has_encoder()) return;
  // These count from the start of the prompt.
  require_neutral(settings,
                  {{"min_length", 0}, {"forced_bos_token_id", nullptr}, {"forced_eos_token_id", nullptr}});
}

model::Sampling read_sampling(const Settings& settings) {
  require_neutral(
      settings,
      {{"num_beams", 1}, {"typical_p", 1}, {"top_h", nullptr}, {"epsilon_cutoff", 0}, {"eta_cutoff", 0}});
  constexpr int kTransformersTopK = 50;
  return {settings.number("temperature", 0, model::kMaxTemperature, 1),
          settings.integer("top_k", 0, INT32_MAX, kTransformersTopK), settings.number("top_p", 0, 1, 1), 0,
          settings.number("min_p", 0, 1, 0)};
}

void read_lengths(const Settings& settings, StoredModel& model) {
  // transformers' lengths count a forced end token, and the older pair the start token too. A language
  // model's `max_length` counts the prompt, and is left out.
  const int forced = model.rules.appends_end ? 1 : 0;
  int longest = model.config.max_positions;
  if (settings.has("max_new_tokens")) {
    longest = settings.integer("max_new_tokens", 1 + forced, INT32_MAX) - forced;
  } else if (settings.has("max_length") && model.config.has_encoder()) {
    longest = settings.integer("max_length", 2 + forced, INT32_MAX) - 1 - forced;
  }
  model.search.max_length = std::min(longest, model.config.max_positions);
  const int shortest =
      settings.integer("min_new_tokens", 0, INT32_MAX, settings.integer("min_length", 0, INT32_MAX, 0) - 1);
  model.search.min_length = std::clamp(shortest, 0, model.search.max_length);
}

bool is_end(int token, const model::TokenRules& rules) {
  return token == rules.end || std::count(rules.other_ends.begin(), rules.other_ends.end(), token) > 0;
}

// Null if the settings name no token to start from.
const char* start_key(const Settings& settings, const model::Config& sizes) {
  if (sizes.has_encoder() && settings.has("decoder_start_token_id")) return "decoder_start_token_id";
  return settings.has("bos_token_id") ? "bos_token_id" : nullptr;
}

model::TokenRules read_rules(const Settings& generation, const Settings& config, const model::Config& sizes) {
  const int vocabulary = sizes.decoder.vocabulary;
  const auto holder = [&](const std::string& key) -> const Settings& {
    return generation.has(key) ? generation : config;
  };
  const auto tokens = [&](const std::string& key, size_t most) {
    std::vector<int> ids = holder(key).tokens(key, vocabulary);
    if (ids.empty() || ids.size() > most)
      holder(key).refuse(key,
                         most == 1 ? "must be one token id" : fmt::format("must be 1 to {} token ids", most));
    return ids;
  };
  model::TokenRules rules;
  const std::vector<int> ends = tokens("eos_token_id", ops::kMaxEnds);
  rules.end = ends.front();
  for (const int token : ends) {
    if (!is_end(token, rules)) rules.other_ends.push_back(token);
  }
  const char* start = start_key(generation, sizes);
  if (start == nullptr) start = start_key(config, sizes);
  if (start != nullptr) {
    rules.start = tokens(start, 1).front();
  } else {
    rules.start = sizes.has_encoder() ? tokens("pad_token_id", 1).front() : rules.end;
  }
  rules.appends_end = generation.has("forced_eos_token_id");
  if (rules.appends_end && tokens("forced_eos_token_id", 1).front() != rules.end) {
    generation.refuse("forced_eos_token_id", "only the value of eos_token_id is supported");
  }
  rules.renormalize = generation.flag("renormalize_logits", false);
  return rules;
}

void read_controls(const Settings& settings, StoredModel& model) {
  const int vocabulary = model.config.decoder.vocabulary;
  model::Controls& controls = model.search.controls;
  if (settings.has("forced_bos_token_id")) {
    controls.prefix = {settings.integer("forced_bos_token_id", 0, vocabulary - 1)};
    require_neutral(settings, {{"begin_suppress_tokens", json::array()}});
  }
  controls.repetition_penalty = settings.number("repetition_penalty", 0.01F, 100, 1);
  controls.no_repeat_ngram = settings.integer("no_repeat_ngram_size", 0, kMaxPositions, 0);
  controls.suppressed_first = settings.tokens("begin_suppress_tokens", vocabulary);
  for (const int token : settings.tokens("suppress_tokens", vocabulary)) {
    if (is_end(token, model.rules)) settings.refuse("suppress_tokens", "an end token cannot be among them");
    ban(token, model.rules);
  }
  for (const std::vector<int>& words : settings.token_lists("bad_words_ids", vocabulary)) {
    if (words.empty()) settings.refuse("bad_words_ids", "no sequence may be empty");
    if (words.size() == 1) {
      ban(words.front(), model.rules);
    } else {
      controls.suppressed.push_back(words);
    }
  }
}

json controls_of(const model::Controls& controls) {
  require(controls.prefix.size() <= 1, "a forced prefix would have only one token");
  json settings = json::object();
  if (!controls.prefix.empty()) settings["forced_bos_token_id"] = controls.prefix.front();
  if (controls.repetition_penalty != 1)
    settings["repetition_penalty"] = shortest_number(controls.repetition_penalty);
  if (controls.no_repeat_ngram > 0) settings["no_repeat_ngram_size"] = controls.no_repeat_ngram;
  if (!controls.suppressed.empty()) settings["bad_words_ids"] = controls.suppressed;
  if (!controls.suppressed_first.empty()) settings["begin_suppress_tokens"] = controls.suppressed_first;
  return settings;
}

}  // namespace

std::vector<model::Head> read_timing_heads(const Settings& settings, const model::Config& config) {
  std::vector<model::Head> heads;
  for (const std::vector<int>& pair : settings.token_lists("alignment_heads", kMaxWidth)) {
    if (pair.size() != 2) settings.refuse("alignment_heads", "each entry must be a layer and a head");
    const model::Head head{pair[0], pair[1]};
    // A distilled model often has its teacher's list, which then says nothing of its own heads.
    if (head.layer >= config.decoder.layers || head.head >= config.decoder.heads) return {};
    if (std::find(heads.begin(), heads.end(), head) == heads.end()) heads.push_back(head);
  }
  return heads;
}

void ban(int token, model::TokenRules& rules) {
  const auto place = std::lower_bound(rules.banned.begin(), rules.banned.end(), token);
  if (!is_end(token, rules) && (place == rules.banned.end() || *place != token))
    rules.banned.insert(place, token);
}

model::SearchOptions with_beam_settings(const Settings& settings, model::SearchOptions search) {
  search.beam = settings.integer("num_beams", 1, ops::kMaxBeam, search.beam);
  search.length_penalty = settings.number("length_penalty", -8, 8, search.length_penalty);
  if (!settings.has("early_stopping")) return search;
  if (settings.values()["early_stopping"] == "never") {
    search.finish.stop = ops::StopRule::kWhenHopeless;
  } else {
    search.finish.stop =
        settings.flag("early_stopping", false) ? ops::StopRule::kWhenFull : ops::StopRule::kWhenBehind;
  }
  return search;
}

void read_generation(const Settings& generation, const Settings& config, StoredModel& model) {
  refuse_unsupported(generation, model.config);
  model.rules = read_rules(generation, config, model.config);
  const bool samples = generation.flag("do_sample", false);
  model.search = {};
  if (samples || !model.config.has_encoder() || model.config.mel_bins > 0) model.search.beam = 1;
  model.search = with_beam_settings(generation, model.search);
  if (samples) model.search.sampling = read_sampling(generation);
  read_lengths(generation, model);
  read_controls(generation, model);
}

json beam_settings_of(const model::SearchOptions& search) {
  json settings{{"num_beams", search.beam}};
  if (search.length_penalty != 1) settings["length_penalty"] = shortest_number(search.length_penalty);
  if (search.finish.stop == ops::StopRule::kWhenFull) settings["early_stopping"] = true;
  if (search.finish.stop == ops::StopRule::kWhenHopeless) settings["early_stopping"] = "never";
  return settings;
}

json generation_of(const StoredModel& model) {
  const model::SearchOptions& search = model.search;
  const model::TokenRules& rules = model.rules;
  const int positions = model.config.max_positions;
  json settings = beam_settings_of(search);
  settings.update(controls_of(search.controls));
  for (const Task& task : model.languages.tasks) {
    if (task.search.beam != search.beam) settings.erase("num_beams");  // It would overrule the task's.
  }
  if (!rules.banned.empty()) settings["suppress_tokens"] = rules.banned;
  if (rules.renormalize) settings["renormalize_logits"] = true;
  if (search.min_length > 0) settings["min_new_tokens"] = search.min_length;
  if (model.config.encoder.layers > 0) {
    if (rules.appends_end) settings["forced_eos_token_id"] = rules.end;
    settings["max_length"] = 1 + std::min(search.max_length + (rules.appends_end ? 1 : 0), positions);
  } else {
    settings[search.max_length < positions ? "max_new_tokens" : "max_length"] = search.max_length;
  }
  if (const model::Sampling& sampling = search.sampling; sampling.temperature > 0) {
    settings.update({{"do_sample", true},
                     {"temperature", shortest_number(sampling.temperature)},
                     {"top_k", sampling.top_k},
                     {"top_p", shortest_number(sampling.top_p)}});
    if (sampling.min_p > 0) settings["min_p"] = shortest_number(sampling.min_p);
  }
  return settings;
}

}  // namespace tolka::formats::hf
