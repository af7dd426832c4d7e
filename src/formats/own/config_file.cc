#include "formats/own/config_file.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "formats/json_file.h"
#include "formats/learned_metrics.h"
#include "formats/rope_scaling.h"
#include "formats/size_limits.h"

// Each visit_* function lists a part's keys once, for a Reader and for a Writer. A later limit may depend on
// an earlier value. optional(key, wanted) says whether to visit a key: a Writer leaves out what is not
// wanted.
namespace tolka::formats::own {
namespace {

using Json = nlohmann::ordered_json;
using model::NormPlace;
using model::Positions;
using ops::Activation;

// Raise it when a key changes its meaning. A new key needs no new version, as unknown ones are refused.
constexpr int kFormatVersion = 1;
constexpr float kMaxScale = 1e6F;

template <typename T>
using Words = std::initializer_list<std::pair<const char*, T>>;

class Reader {
 public:
  explicit Reader(Settings settings) : settings_(std::move(settings)) {}

  void integer(const char* key, int& value, int least, int most) {
    value = seen(key).integer(key, least, most);
  }
  void number(const char* key, float& value, float least, float most) {
    value = present(key).number(key, least, most, 0);
  }
  void flag(const char* key, bool& value) { value = present(key).flag(key, false); }
  void text(const char* key, std::string& value) { value = seen(key).text(key); }
  void numbers(const char* key, std::vector<float>& value) { value = present(key).numbers(key); }
  void texts(const char* key, std::vector<std::string>& value) { value = present(key).texts(key); }

  template <typename T>
  void word(const char* key, T& value, Words<T> words) {
    const std::string given = seen(key).text(key);
    std::string choices;
    for (const auto& [word, meaning] : words) {
      value = meaning;
      if (given == word) return;
      choices.append(choices.empty() ? "" : ", ").append(word);
    }
    settings_.refuse(key, "must be one of " + choices);
  }

  void tokens(const char* key, std::vector<int>& value, int vocabulary) {
    value = present(key).tokens(key, vocabulary);
  }
  void token_lists(const char* key, std::vector<std::vector<int>>& value, int vocabulary) {
    value = present(key).token_lists(key, vocabulary);
  }

  template <typename Visit>
  void section(const char* key, const Visit& visit) {
    Reader part(present(key).section(key));
    visit(part);
    part.refuse_unknown_keys();
  }
  template <typename T, typename Visit>
  void list(const char* key, std::vector<T>& items, const Visit& visit) {
    items.clear();
    for (const Settings& item : seen(key).sections(key)) {
      Reader part(item);
      visit(part, items.emplace_back());
      part.refuse_unknown_keys();
    }
  }

  bool optional(const char* key, bool /*wanted*/) { return seen(key).has(key); }
  // For what follows from the keys, and is no key's value.
  template <typename T>
  void imply(T& value, const T& implied) {
    value = implied;
  }

  void refuse_unknown_keys() const {
    for (const auto& item : settings_.values().items()) {
      if (seen_.count(item.key()) == 0)
        settings_.refuse(item.key(), "this release knows no such key there; correct it, or update Tolka");
    }
  }

  void check(const char* key, bool holds, const std::string& reason) {
    if (!holds) settings_.refuse(key, reason);
  }

 private:
  const Settings& present(const char* key) {
    check(key, settings_.has(key), "is required");
    return seen(key);
  }
  const Settings& seen(const char* key) {
    seen_.insert(key);
    return settings_;
  }

  Settings settings_;
  std::set<std::string> seen_;
};

struct Writer {
  void integer(const char* key, int value, int /*least*/, int /*most*/) { json[key] = value; }
  void number(const char* key, float value, float /*least*/, float /*most*/) {
    json[key] = shortest_number(value);
  }
  void flag(const char* key, bool value) { json[key] = value; }
  void text(const char* key, const std::string& value) { json[key] = value; }
  template <typename T>
  void word(const char* key, T value, Words<T> words) {
    for (const auto& [word, meaning] : words) {
      if (meaning == value) json[key] = word;
    }
  }
  void tokens(const char* key, const std::vector<int>& value, int /*vocabulary*/) { json[key] = value; }
  void token_lists(const char* key, const std::vector<std::vector<int>>& value, int /*vocabulary*/) {
    json[key] = value;
  }
  void numbers(const char* key, const std::vector<float>& values) {
    for (const float value : values) json[key].push_back(shortest_number(value));
  }
  void texts(const char* key, const std::vector<std::string>& value) { json[key] = value; }

  template <typename Visit>
  void section(const char* key, const Visit& visit) {
    Writer part;
    visit(part);
    json[key] = std::move(part.json);
  }
  template <typename T, typename Visit>
  void list(const char* key, const std::vector<T>& items, const Visit& visit) {
    for (const T& item : items) {
      Writer part;
      visit(part, item);
      json[key].push_back(std::move(part.json));
    }
  }

  static bool optional(const char* /*key*/, bool wanted) { return wanted; }
  template <typename T>
  void imply(const T& /*value*/, const T& /*implied*/) {}

  void check(const char* /*key*/, bool /*holds*/, const std::string& /*reason*/) {}

  Json json = Json::object();
};

// Keys that are left out at their defaults.
template <typename Keys, typename Value>
void optional_flag(Keys& keys, const char* key, Value& value, bool usual = false) {
  if (keys.optional(key, value != usual)) keys.flag(key, value);
}

template <typename Keys, typename Value>
void optional_integer(Keys& keys, const char* key, Value& value, int usual, int least, int most) {
  if (keys.optional(key, value != usual)) keys.integer(key, value, least, most);
}

template <typename Keys, typename Value>
void optional_number(Keys& keys, const char* key, Value& value, float usual, float least, float most) {
  if (keys.optional(key, value != usual)) keys.number(key, value, least, most);
}

template <typename Keys, typename Value>
void optional_tokens(Keys& keys, const char* key, Value& value, int vocabulary) {
  if (keys.optional(key, !value.empty())) keys.tokens(key, value, vocabulary);
}

template <typename Keys, typename Stack>
void visit_stack(Keys& keys, Stack& stack) {
  keys.integer("layers", stack.layers, 1, kMaxLayers);
  keys.integer("head_size", stack.head_size, ops::kMinHeadSize, ops::kMaxHeadSize);
  keys.integer("heads", stack.heads, 1, kMaxWidth / ops::kMaxHeadSize);
  keys.integer("key_heads", stack.kv_heads, 1, stack.heads);
  keys.check("key_heads", stack.heads % stack.kv_heads == 0, "must divide heads");
  keys.integer("hidden_width", stack.hidden_width, 1, kMaxWidth);
  keys.integer("vocabulary", stack.vocabulary, 2, kMaxVocabulary);
}

template <typename Keys, typename RopeConfig>
void visit_rope(Keys& keys, RopeConfig& rope, int head_size) {
  optional_integer(keys, "rotary_size", rope.rotary_size, 0, 2, head_size);
  keys.check("rotary_size", rope.rotary_size % 2 == 0, "must be even");
  const auto divisors = [&](const char* key, auto& values) {
    keys.numbers(key, values);
    keys.check(key, are_divisors(values, (rope.rotary_size > 0 ? rope.rotary_size : head_size) / 2),
               "must have a positive number for each frequency");
  };
  if (keys.optional("divisors", !rope.divisors.empty())) divisors("divisors", rope.divisors);
  optional_integer(keys, "short_positions", rope.short_positions, 0, 1, kMaxRopePositions);
  if (rope.short_positions > 0) divisors("long_divisors", rope.long_divisors);
  optional_number(keys, "attention_factor", rope.attention_factor, 1, 0, kMaxScale);
  keys.number("base", rope.base, 1, kMaxRopeBase);
  optional_number(keys, "slowdown", rope.scaling_factor, 1, 1 / kMaxScale, kMaxScale);
  if (!keys.optional("trained_positions", rope.original_max_positions > 0)) return;
  keys.integer("trained_positions", rope.original_max_positions, 1, kMaxRopePositions);
  keys.number("low_turns", rope.low_freq_factor, 0, kMaxScale);
  keys.number("high_turns", rope.high_freq_factor, 0, kMaxScale);
  keys.check("high_turns", rope.high_freq_factor > rope.low_freq_factor, "must be above low_turns");
}

template <typename Keys, typename Config>
void visit_positions(Keys& keys, Config& config) {
  keys.word("positions", config.positions,
            {{"sinusoidal", Positions::kSinusoidal},
             {"learned", Positions::kLearned},
             {"relative_bias", Positions::kRelativeBias},
             {"rotary", Positions::kRope}});
  if (config.positions == Positions::kRope) {
    keys.check("positions", config.encoder.head_size % 2 == 0 && config.decoder.head_size % 2 == 0,
               "that needs heads of an even size");
    const int head_size = (config.has_decoder() ? config.decoder : config.encoder).head_size;
    keys.section("rotary", [&](Keys& part) { visit_rope(part, config.rope, head_size); });
    keys.check("rotary",
               !config.has_encoder() || (config.rope.rotary_size == 0 && config.rope.divisors.empty() &&
                                         config.rope.short_positions == 0),
               "only a language model can have rotary_size or divisors");
    return;
  }
  const int most = max_table_positions(config.width);
  keys.check("max_positions", config.max_positions <= most, fmt::format("must be at most {}", most));
  if (config.positions == Positions::kRelativeBias ||
      keys.optional("relative_buckets", config.relative_buckets > 0)) {
    keys.integer("relative_buckets", config.relative_buckets, 4, 1024);
    keys.integer("relative_reach", config.relative_reach, config.relative_buckets / 2 + 1, kMaxPositions);
    optional_flag(keys, "bias_per_layer", config.bias_per_layer);
  }
  if (config.positions == Positions::kSinusoidal) {
    optional_flag(keys, "sinusoids_reach_slowest", config.sinusoids.reach_slowest);
    optional_integer(keys, "first_position", config.sinusoids.first_position, 0, 0, kMaxPositions);
  }
}

// What only some families have.
template <typename Keys, typename Config>
void visit_variations(Keys& keys, Config& config) {
  optional_flag(keys, "embedding_norm", config.embedding_norm);
  if (config.norm_place == NormPlace::kBeforeSublayer)
    optional_flag(keys, "last_norm", config.last_norm, true);
  if (!config.biases) optional_flag(keys, "input_biases", config.input_biases);
  optional_flag(keys, "head_norms", config.head_norms);
  optional_flag(keys, "output_norms", config.output_norms);
  if (config.head_norms) optional_flag(keys, "head_norms_last", config.head_norms_last);
  optional_number(keys, "attention_scale", config.attention_scale, 0, 0, kMaxScale);
  optional_number(keys, "attention_cap", config.attention_cap, 0, 0, kMaxScale);
  if (!config.has_decoder()) {
    optional_integer(keys, "labels", config.labels, 0, 0, kMaxWidth);
    optional_flag(keys, "classifier_relu", config.classifier_relu);
    if (config.positions == Positions::kLearned)
      optional_integer(keys, "token_types", config.token_types, 1, 1, 2);
    return;
  }
  optional_number(keys, "logit_cap", config.logit_cap, 0, 0, kMaxScale);
  optional_integer(keys, "window", config.window, 0, 0, kMaxRopePositions);
  optional_tokens(keys, "global_layers", config.global_layers, config.decoder.layers);
  keys.check("global_layers", std::is_sorted(config.global_layers.begin(), config.global_layers.end()),
             "must rise");
  if (keys.optional("local_rotary", config.local_rope.has_value())) {
    keys.imply(config.local_rope, std::optional(model::RopeConfig()));
    keys.section("local_rotary",
                 [&](Keys& part) { visit_rope(part, *config.local_rope, config.decoder.head_size); });
    keys.check("local_rotary", config.local_rope->short_positions == 0, "cannot have short_positions");
  }
  optional_flag(keys, "recurrent", config.recurrent);
  if (!config.has_encoder()) return;
  if (keys.optional("mel_bins", config.mel_bins > 0)) {
    keys.integer("mel_bins", config.mel_bins, 1, kMaxMelBins);
    keys.integer("sound_positions", config.sound_positions, 1, max_table_positions(config.width));
  }
  const model::StackConfig& decoder = config.decoder;
  optional_integer(keys, "alignment_layer", config.alignment_layer, -2, -decoder.layers, decoder.layers - 1);
  optional_integer(keys, "alignment_heads", config.alignment_heads, 0, 0, decoder.heads);
}

template <typename Keys, typename Estimator>
void visit_estimator(Keys& keys, Estimator& estimator, const model::Config& config) {
  using Kind = model::EstimatorKind;
  keys.word("kind", estimator.kind,
            {{"regression", Kind::kRegression},
             {"referenceless", Kind::kReferenceless},
             {"unified", Kind::kUnified},
             {"metricx", Kind::kMetricx}});
  keys.check("kind",
             estimator.is_comet() ? !config.has_decoder() && config.norm_place == NormPlace::kAfterResidual
                                  : metricx::could_be(config),
             "the model's layers are not of that kind");
  if (!estimator.is_comet()) return;
  keys.numbers("layer_weights", estimator.layer_weights);
  keys.check("layer_weights", static_cast<int>(estimator.layer_weights.size()) == config.encoder.layers + 1,
             "must have one more than the encoder has layers");
  keys.flag("standardizes", estimator.standardizes);
  keys.word("pooling", estimator.pooling, {{"first", Pooling::kFirst}, {"mean", Pooling::kMean}});
  keys.tokens("hidden_widths", estimator.hidden_widths, kMaxWidth + 1);
  keys.check("hidden_widths", model::are_hidden_widths(estimator.hidden_widths), "must be a few widths");
  optional_flag(keys, "ends_with_sigmoid", estimator.ends_with_sigmoid);
  optional_flag(keys, "reads_source", estimator.reads_source, true);
  optional_flag(keys, "reads_reference", estimator.reads_reference, true);
}

template <typename Keys, typename Config>
void visit_architecture(Keys& keys, Config& config) {
  keys.integer("width", config.width, 1, kMaxWidth);
  if (keys.optional("encoder", config.has_encoder()))
    keys.section("encoder", [&](Keys& part) { visit_stack(part, config.encoder); });
  if (keys.optional("decoder", config.has_decoder()) || !config.has_encoder())
    keys.section("decoder", [&](Keys& part) { visit_stack(part, config.decoder); });
  keys.integer("max_positions", config.max_positions, 8, kMaxRopePositions);
  keys.word("norm", config.norm, {{"layer", ops::NormKind::kLayer}, {"rms", ops::NormKind::kRms}});
  keys.word("norm_place", config.norm_place,
            {{"before_sublayer", NormPlace::kBeforeSublayer}, {"after_residual", NormPlace::kAfterResidual}});
  keys.number("norm_epsilon", config.norm_epsilon, 0, 1);
  keys.word("activation", config.activation,
            {{"relu", Activation::kRelu},
             {"gelu", Activation::kGelu},
             {"gelu_tanh", Activation::kGeluTanh},
             {"swish", Activation::kSwish}});
  keys.flag("gated", config.gated);
  keys.flag("biases", config.biases);
  visit_positions(keys, config);
  keys.number("embedding_scale", config.embedding_scale, 0, kMaxScale);
  keys.flag("scale_attention", config.scale_attention);
  visit_variations(keys, config);
  if (keys.optional("estimator", config.estimator.kind != model::EstimatorKind::kNone))
    keys.section("estimator", [&](Keys& part) { visit_estimator(part, config.estimator, config); });
  if (!config.has_decoder()) return keys.imply(config.share_embeddings, false);
  keys.number("output_scale", config.output_scale, 0, kMaxScale);
  keys.flag("output_bias", config.output_bias);
  if (config.has_encoder()) {
    keys.flag("share_embeddings", config.share_embeddings);
    keys.check("share_embeddings",
               !config.share_embeddings || config.encoder.vocabulary == config.decoder.vocabulary,
               "the encoder's and the decoder's vocabularies differ in size");
  }
  keys.flag("tie_output", config.tie_output);
}

template <typename Keys, typename Files>
void visit_tokenizer(Keys& keys, Files& files) {
  keys.word("kind", files.kind,
            {{"marian", TokenizerKind::kMarian},
             {"sentencepiece", TokenizerKind::kSentencePiece},
             {"byte_pairs", TokenizerKind::kBytePairs},
             {"tokenizer_json", TokenizerKind::kTokenizerJson},
             {"piece_list", TokenizerKind::kPieceList}});
  if (files.kind == TokenizerKind::kMarian || files.kind == TokenizerKind::kPieceList)
    keys.flag("separate_vocabularies", files.separate_vocabularies);
  if (files.kind != TokenizerKind::kBytePairs) keys.flag("clean_up_spaces", files.clean_up_spaces);
  if (files.kind != TokenizerKind::kPieceList) return;
  keys.text("unknown_piece", files.unknown_piece);
  keys.texts("special_pieces", files.special_pieces);
}

template <typename Keys, typename Rules>
void visit_rules(Keys& keys, Rules& rules, const model::Config& config) {
  if (!config.has_decoder()) return keys.integer("end", rules.end, 0, config.encoder.vocabulary - 1);
  const int vocabulary = config.decoder.vocabulary;
  bool from_zeros = rules.start == ops::kZeroEmbedding;
  if (config.has_encoder()) optional_flag(keys, "starts_from_zeros", from_zeros);
  if (from_zeros) {
    keys.imply(rules.start, ops::kZeroEmbedding);
  } else {
    keys.integer("start", rules.start, 0, vocabulary - 1);
  }
  keys.integer("end", rules.end, 0, vocabulary - 1);
  optional_tokens(keys, "other_ends", rules.other_ends, vocabulary);
  keys.check("other_ends", rules.other_ends.size() < ops::kMaxEnds,
             fmt::format("may hold at most {} tokens", ops::kMaxEnds - 1));
  keys.tokens("banned", rules.banned, vocabulary);
  const std::vector<int>& banned = rules.banned;
  keys.check("banned",
             std::adjacent_find(banned.begin(), banned.end(), std::greater_equal<>()) == banned.end() &&
                 !std::binary_search(banned.begin(), banned.end(), rules.end),
             "must rise, with no repeats and without the end token");
  keys.flag("renormalize", rules.renormalize);
  keys.flag("appends_end", rules.appends_end);
}

template <typename Keys, typename Controls>
void visit_controls(Keys& keys, Controls& controls, const model::Config& config) {
  const int vocabulary = config.decoder.vocabulary;
  optional_tokens(keys, "prefix", controls.prefix, vocabulary);
  optional_number(keys, "repetition_penalty", controls.repetition_penalty, 1, 0.01F, 100);
  optional_integer(keys, "no_repeat_ngram", controls.no_repeat_ngram, 0, 0, kMaxPositions);
  if (keys.optional("suppressed", !controls.suppressed.empty())) {
    keys.token_lists("suppressed", controls.suppressed, vocabulary);
    keys.check("suppressed",
               std::count(controls.suppressed.begin(), controls.suppressed.end(), std::vector<int>()) == 0,
               "no sequence may be empty");
  }
  optional_tokens(keys, "suppressed_first", controls.suppressed_first, vocabulary);
  if (config.mel_bins == 0) return;
  optional_integer(keys, "first_timestamp", controls.timestamps.first, 0, 0, vocabulary - 1);
  optional_integer(keys, "latest_first_timestamp", controls.timestamps.latest_start, -1, 0, vocabulary - 1);
}

template <typename Keys, typename Search>
void visit_search(Keys& keys, Search& search, const model::Config& config) {
  keys.integer("beam", search.beam, 1, ops::kMaxBeam);
  keys.integer("max_length", search.max_length, 1, config.max_positions);
  keys.integer("min_length", search.min_length, 0, search.max_length);
  keys.number("length_penalty", search.length_penalty, -8, 8);
  keys.word("stop_rule", search.finish.stop,
            {{"when_full", ops::StopRule::kWhenFull},
             {"when_behind", ops::StopRule::kWhenBehind},
             {"when_hopeless", ops::StopRule::kWhenHopeless},
             {"shrinking", ops::StopRule::kShrinking}});
  if (config.has_encoder()) {
    optional_number(keys, "max_length_factor", search.max_length_factor, 0, 0, kMaxScale);
    optional_number(keys, "word_penalty", search.finish.word_penalty, 0, -1000, 1000);
    optional_number(keys, "coverage_penalty", search.coverage_penalty, 0, 0, 100);
  }
  if (keys.optional("temperature", search.sampling.temperature > 0) || !config.has_encoder()) {
    keys.number("temperature", search.sampling.temperature, 0, model::kMaxTemperature);
    keys.integer("top_k", search.sampling.top_k, 0, INT32_MAX);
    keys.number("top_p", search.sampling.top_p, 0, 1);
    optional_number(keys, "min_p", search.sampling.min_p, 0, 0, 1);
  }
  visit_controls(keys, search.controls, config);
}

template <typename Keys, typename Known>
void visit_languages(Keys& keys, Known& languages, const model::Config& config) {
  keys.text("source", languages.source);
  keys.text("target", languages.target);
  keys.flag("chosen_by_prefix", languages.chosen_by_prefix);
  if (keys.optional("tokens", languages.tokens != LanguageTokens::kNone)) {
    keys.word(
        "tokens", languages.tokens,
        {{"before_source", LanguageTokens::kBeforeSource}, {"after_source", LanguageTokens::kAfterSource}});
  }
  keys.list("tasks", languages.tasks, [&](Keys& item, auto& task) {
    item.text("from", task.from);
    item.text("to", task.to);
    item.text("prefix", task.prefix);
    item.section("search", [&](Keys& part) { visit_search(part, task.search, config); });
  });
}

template <typename Keys, typename Rules>
void visit_embedding(Keys& keys, Rules& rules, const model::Config& config) {
  keys.list("poolings", rules.poolings, [](Keys& item, auto& pooling) {
    item.word("kind", pooling,
              {{"first", Pooling::kFirst},
               {"last", Pooling::kLast},
               {"mean", Pooling::kMean},
               {"max", Pooling::kMax},
               {"sum_over_root", Pooling::kSumOverRoot},
               {"weighted_mean", Pooling::kWeightedMean}});
  });
  const std::set<Pooling> kinds(rules.poolings.begin(), rules.poolings.end());
  keys.check("poolings", kinds.size() == rules.poolings.size(), "must have no repeats");
  keys.flag("normalize", rules.normalize);
  optional_integer(keys, "max_tokens", rules.max_tokens, 0, 1, config.max_positions);
  optional_integer(keys, "pair_separators", rules.pair_separators, 1, 1, 2);
}

template <typename Keys, typename Model>
void visit_model(Keys& keys, Model& model) {
  const model::Config& config = model.config;
  keys.section("architecture", [&](Keys& part) { visit_architecture(part, model.config); });
  keys.flag("trained_in_bfloat16", model.trained_in_bfloat16);
  keys.section("tokenizer", [&](Keys& part) { visit_tokenizer(part, model.tokenizer_files); });
  keys.section("tokens", [&](Keys& part) {
    visit_rules(part, model.rules, config);
    optional_tokens(part, "source_prefix", model.source_prefix,
                    (config.has_encoder() ? config.encoder : config.decoder).vocabulary);
    if (!config.has_encoder()) return;
    optional_flag(part, "source_has_end", model.source_has_end, true);
    if (config.has_decoder()) optional_flag(part, "replace_unknowns", model.replaces_unknowns);
  });
  if (!config.has_decoder())
    return keys.section("embedding", [&](Keys& part) { visit_embedding(part, model.embedding, config); });
  keys.section("search", [&](Keys& part) { visit_search(part, model.search, config); });
  if (!config.has_encoder()) return;
  if (keys.optional("languages", true))
    keys.section("languages", [&](Keys& part) { visit_languages(part, model.languages, config); });
  if (keys.optional("timing_heads", !model.timing_heads.empty())) {
    keys.list("timing_heads", model.timing_heads, [&](Keys& item, auto& head) {
      item.integer("layer", head.layer, 0, config.decoder.layers - 1);
      item.integer("head", head.head, 0, config.decoder.heads - 1);
    });
  }
  bool has_shortlist = model.shortlist != nullptr;
  optional_flag(keys, "shortlist", has_shortlist);
  if (has_shortlist) keys.imply(model.shortlist, std::make_shared<const model::Shortlist>());
}

}  // namespace

bool is_config(const Settings& settings) {
  return settings.has("format_version") && !settings.has("model_type");
}

void read_config(const Settings& settings, StoredModel& model) {
  Reader reader(settings);
  int version = 0;
  reader.integer("format_version", version, 1, INT32_MAX);
  if (version > kFormatVersion) {
    settings.refuse("format_version",
                    fmt::format("this release reads versions up to {}; update Tolka", kFormatVersion));
  }
  visit_model(reader, model);
  reader.refuse_unknown_keys();
}

model::Config parse_architecture(std::string_view text) {
  Reader reader(Settings("the architecture", parse_json(text)));
  model::Config config;
  visit_architecture(reader, config);
  return config;
}

Json config_of(const StoredModel& model) {
  Writer writer;
  writer.json["format_version"] = kFormatVersion;
  visit_model(writer, model);
  return std::move(writer.json);
}

}  // namespace tolka::formats::own
