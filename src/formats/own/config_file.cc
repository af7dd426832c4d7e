#include "formats/own/config_file.h"

#include <algorithm>

#include "core/error.h"
#include "formats/json_file.h"
#include "formats/size_limits.h"

// Each visit_* function lists a part's keys once, for a Reader and for a Writer. A later limit may depend on
// an earlier value.
namespace tolka::formats::own {
namespace {

using Json = nlohmann::ordered_json;
using model::NormPlace;
using model::Positions;
using ops::Activation;

// Raise it with any change that an older release would read wrongly.
constexpr int kFormatVersion = 1;
constexpr float kMaxScale = 1e6F;
// The sinusoids are computed, so no file's size bounds them.
constexpr int kMaxPositionValues = 1 << 28;

template <typename T>
using Words = std::initializer_list<std::pair<const char*, T>>;

class Reader {
 public:
  explicit Reader(Settings settings) : settings_(std::move(settings)) {}

  void integer(const char* key, int& value, int least, int most) {
    value = settings_.integer(key, least, most);
  }
  void number(const char* key, float& value, float least, float most) {
    value = present(key).number(key, least, most, 0);
  }
  void flag(const char* key, bool& value) { value = present(key).flag(key, false); }
  void text(const char* key, std::string& value) { value = settings_.text(key); }

  template <typename T>
  void word(const char* key, T& value, Words<T> words) {
    const std::string given = settings_.text(key);
    std::string choices;
    for (const auto& [word, meaning] : words) {
      value = meaning;
      if (given == word) return;
      choices.append(choices.empty() ? "" : ", ").append(word);
    }
    settings_.refuse(key, "must be one of " + choices);
  }

  void tokens(const char* key, std::vector<int>& value, int vocabulary) {
    const nlohmann::json& list = present(key).values()[key];
    const auto is_token = [&](const nlohmann::json& id) {
      return id.is_number_unsigned() && id.get<uint64_t>() < static_cast<uint64_t>(vocabulary);
    };
    check(key, list.is_array() && std::all_of(list.begin(), list.end(), is_token),
          fmt::format("must be a list of token ids from 0 to {}", vocabulary - 1));
    value = list.get<std::vector<int>>();
  }

  template <typename Visit>
  void section(const char* key, const Visit& visit) {
    Reader part(present(key).section(key));
    visit(part);
  }
  template <typename Visit>
  void optional_section(const char* key, bool /*wanted*/, const Visit& visit) {
    if (settings_.has(key)) section(key, visit);
  }
  template <typename T, typename Visit>
  void list(const char* key, std::vector<T>& items, const Visit& visit) {
    for (const Settings& item : settings_.sections(key)) {
      Reader part(item);
      visit(part, items.emplace_back());
    }
  }

  void check(const char* key, bool holds, const std::string& reason) {
    if (!holds) settings_.refuse(key, reason);
  }

 private:
  const Settings& present(const char* key) {
    check(key, settings_.has(key), "is required");
    return settings_;
  }

  Settings settings_;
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

  template <typename Visit>
  void section(const char* key, const Visit& visit) {
    Writer part;
    visit(part);
    json[key] = std::move(part.json);
  }
  template <typename Visit>
  void optional_section(const char* key, bool wanted, const Visit& visit) {
    if (wanted) section(key, visit);
  }
  template <typename T, typename Visit>
  void list(const char* key, const std::vector<T>& items, const Visit& visit) {
    for (const T& item : items) {
      Writer part;
      visit(part, item);
      json[key].push_back(std::move(part.json));
    }
  }

  void check(const char* /*key*/, bool /*holds*/, const std::string& /*reason*/) {}

  Json json = Json::object();
};

template <typename Keys, typename Stack>
void visit_stack(Keys& keys, Stack& stack) {
  keys.integer("layers", stack.layers, 1, kMaxLayers);
  keys.integer("head_size", stack.head_size, ops::kMinHeadSize, ops::kMaxHeadSize);
  keys.integer("heads", stack.heads, 1, kMaxWidth / ops::kMaxHeadSize);
  keys.integer("key_heads", stack.key_heads, 1, stack.heads);
  keys.check("key_heads", stack.heads % stack.key_heads == 0, "must divide heads");
  keys.integer("hidden_width", stack.hidden_width, 1, kMaxWidth);
  keys.integer("vocabulary", stack.vocabulary, 2, kMaxVocabulary);
}

template <typename Keys, typename Config>
void visit_architecture(Keys& keys, Config& config) {
  keys.integer("width", config.width, 1, kMaxWidth);
  keys.optional_section("encoder", config.encoder.layers > 0,
                        [&](Keys& part) { visit_stack(part, config.encoder); });
  keys.section("decoder", [&](Keys& part) { visit_stack(part, config.decoder); });
  keys.integer("max_positions", config.max_positions, 8,
               std::min(kMaxPositions, kMaxPositionValues / config.width));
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
  keys.word("positions", config.positions,
            {{"sinusoidal", Positions::kSinusoidal},
             {"learned", Positions::kLearned},
             {"relative_bias", Positions::kRelativeBias}});
  if (config.positions == Positions::kRelativeBias) {
    keys.integer("relative_buckets", config.relative_buckets, 4, 1024);
    keys.integer("relative_reach", config.relative_reach, config.relative_buckets / 2 + 1, kMaxPositions);
  }
  keys.number("embedding_scale", config.embedding_scale, 0, kMaxScale);
  keys.flag("scale_attention", config.scale_attention);
  keys.number("output_scale", config.output_scale, 0, kMaxScale);
  keys.flag("output_bias", config.output_bias);
  if (config.encoder.layers > 0) {
    keys.flag("share_embeddings", config.share_embeddings);
    keys.check("share_embeddings",
               !config.share_embeddings || config.encoder.vocabulary == config.decoder.vocabulary,
               "the encoder's and the decoder's vocabularies differ in size");
  }
  keys.flag("tie_output", config.tie_output);
}

template <typename Keys, typename Rules>
void visit_rules(Keys& keys, Rules& rules, const model::Config& config) {
  const int vocabulary = config.decoder.vocabulary;
  keys.integer("start", rules.start, 0, vocabulary - 1);
  keys.integer("end", rules.end, 0, vocabulary - 1);
  keys.tokens("banned", rules.banned, vocabulary);
  const std::vector<int>& banned = rules.banned;
  keys.check("banned",
             std::adjacent_find(banned.begin(), banned.end(), std::greater_equal<>()) == banned.end() &&
                 !std::binary_search(banned.begin(), banned.end(), rules.end),
             "must rise, with no repeats and without the end token");
  keys.flag("renormalize", rules.renormalize);
  keys.flag("appends_end", rules.appends_end);
}

template <typename Keys, typename Search>
void visit_search(Keys& keys, Search& search, const model::Config& config) {
  keys.integer("beam", search.beam, 1, ops::kMaxBeam);
  keys.integer("max_length", search.max_length, 1, config.max_positions);
  keys.integer("min_length", search.min_length, 0, search.max_length);
  keys.number("length_penalty", search.length_penalty, -8, 8);
  keys.word("stop_rule", search.stop_rule,
            {{"when_full", ops::StopRule::kWhenFull},
             {"when_behind", ops::StopRule::kWhenBehind},
             {"when_hopeless", ops::StopRule::kWhenHopeless}});
  if (config.encoder.layers > 0) return;
  keys.number("temperature", search.sampling.temperature, 0, model::kMaxTemperature);
  keys.integer("top_k", search.sampling.top_k, 0, INT32_MAX);
  keys.number("top_p", search.sampling.top_p, 0, 1);
}

template <typename Keys, typename Known>
void visit_languages(Keys& keys, Known& languages, const model::Config& config) {
  keys.text("source", languages.source);
  keys.text("target", languages.target);
  keys.flag("chosen_by_prefix", languages.chosen_by_prefix);
  keys.list("tasks", languages.tasks, [&](Keys& item, auto& task) {
    item.text("from", task.from);
    item.text("to", task.to);
    item.text("prefix", task.prefix);
    item.section("search", [&](Keys& part) { visit_search(part, task.search, config); });
  });
}

template <typename Keys, typename Model>
void visit_model(Keys& keys, Model& model) {
  keys.section("architecture", [&](Keys& part) { visit_architecture(part, model.config); });
  keys.flag("trained_in_bfloat16", model.trained_in_bfloat16);
  keys.section("tokenizer", [&](Keys& part) {
    auto& files = model.tokenizer_files;
    part.word("kind", files.kind,
              {{"marian", TokenizerKind::kMarian},
               {"sentencepiece", TokenizerKind::kSentencePiece},
               {"byte_pairs", TokenizerKind::kBytePairs}});
    if (files.kind == TokenizerKind::kMarian) part.flag("separate_vocabularies", files.separate_vocabularies);
    if (files.kind != TokenizerKind::kBytePairs) part.flag("clean_up_spaces", files.clean_up_spaces);
  });
  keys.section("tokens", [&](Keys& part) { visit_rules(part, model.rules, model.config); });
  keys.section("search", [&](Keys& part) { visit_search(part, model.search, model.config); });
  keys.optional_section("languages", model.config.encoder.layers > 0,
                        [&](Keys& part) { visit_languages(part, model.languages, model.config); });
}

}  // namespace

bool is_config(const Settings& settings) {
  return settings.has("format_version") && !settings.has("model_type");
}

void read_config(const Settings& settings, StoredModel& model) {
  if (settings.integer("format_version", 1, INT32_MAX) > kFormatVersion) {
    settings.refuse("format_version",
                    fmt::format("this release reads versions up to {}; update Tolka", kFormatVersion));
  }
  Reader reader(settings);
  visit_model(reader, model);
}

Json config_of(const StoredModel& model) {
  Writer writer;
  writer.json["format_version"] = kFormatVersion;
  visit_model(writer, model);
  return std::move(writer.json);
}

}  // namespace tolka::formats::own
