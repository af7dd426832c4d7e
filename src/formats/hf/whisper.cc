// WhisperForConditionalGeneration.

#include <algorithm>

#include "core/error.h"
#include "formats/hf/bart_layers.h"
#include "formats/hf/generation.h"
#include "formats/hf/tokenizers.h"

namespace tolka::formats::hf {
namespace {

constexpr const char* kPositionsKey = "max_target_positions";
constexpr const char* kFeaturesFile = "preprocessor_config.json";
constexpr int kSampleRate = 16000;
constexpr int kFrameSamples = 400;
constexpr int kHopSamples = 160;
constexpr int kEnglishVocabulary = 51864;  // Of the models that know no other language.

Family read_config(const Settings& settings) {
  require_values(settings, {{"scale_embedding", false}});
  model::Config config = read_bart_sizes(settings, kPositionsKey);
  config.activation = read_activation(settings, "activation_function", "gelu");
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.positions = model::Positions::kLearned;
  config.mel_bins = settings.integer("num_mel_bins", 1, kMaxMelBins, 80);
  config.sound_positions =
      settings.integer("max_source_positions", 1, max_table_positions(config.width), 1500);

  std::vector<NameRule> rules = bart_layer_names({}, without_bias());
  Layout convolution;
  convolution.taps = 3;
  rules.push_back({"encoder.first_convolution", {"model.encoder.conv1"}, convolution});
  rules.push_back({"encoder.second_convolution", {"model.encoder.conv2"}, convolution});
  rules.push_back({"output", {"proj_out"}});
  rules.push_back({"decoder.embedding", {"model.decoder.embed_tokens"}});
  if (config.tie_output) rules.back().theirs.emplace_back("proj_out");
  return {config, rules, "", "model."};
}

// "hi" for "<|hi|>".
std::string without_marks(const std::string& piece) {
  return piece.size() > 4 && piece.rfind("<|", 0) == 0 ? piece.substr(2, piece.size() - 4) : piece;
}

// Older fine-tunes fix their language and task as [position, token] pairs. A null token is left open.
void read_forced_prompt(const Settings& settings, StoredModel& model) {
  constexpr const char* kKey = "forced_decoder_ids";
  if (!settings.has(kKey)) return;
  const auto& pieces = model.target_tokenizer->pieces();
  for (const nlohmann::json& pair : settings.values()[kKey]) {
    if (!pair.is_array() || pair.size() != 2)
      settings.refuse(kKey, "must be pairs of a position and a token id");
    if (pair[1].is_null()) continue;
    if (!pair[1].is_number_unsigned() || pair[1].get<size_t>() >= pieces.size())
      settings.refuse(kKey, "has a token id that the vocabulary lacks");
    const std::string name = without_marks(pieces[pair[1].get<size_t>()]);
    if (name == "translate") {
      model.languages.target = "en";
    } else if (pair[0] == 1 && name != "transcribe" && name != "notimestamps") {
      model.languages.source = name;
    }
  }
}

void read_text_files(const Path& folder, const Settings& config, const Settings& generation,
                     StoredModel& model) {
  require_values(Settings::read_optional(folder / kFeaturesFile), {{"feature_size", model.config.mel_bins},
                                                                   {"sampling_rate", kSampleRate},
                                                                   {"n_fft", kFrameSamples},
                                                                   {"hop_length", kHopSamples},
                                                                   {"dither", 0}});
  require_values(generation, {{"condition_on_prev_tokens", false},
                              {"compression_ratio_threshold", nullptr},
                              {"logprob_threshold", nullptr},
                              {"no_speech_threshold", nullptr}});
  read_any_tokenizer(folder, {}, model);
  const int vocabulary = model.config.decoder.vocabulary;
  model.search.controls.timestamps.latest_start =
      generation.integer("max_initial_timestamp_index", 0, vocabulary - 1, -1);
  model.timing_heads = read_timing_heads(generation, model.config);

  // A model that was tuned for one language names it, as "hindi", "hi" or "<|hi|>".
  const std::string language = without_marks(generation.text("language", ""));
  const bool is_multilingual = generation.flag("is_multilingual", vocabulary != kEnglishVocabulary);
  model.languages.source = is_multilingual ? language : "en";
  if (is_multilingual && language.empty() && !generation.has("task"))
    read_forced_prompt(generation.has("forced_decoder_ids") ? generation : config, model);
  const std::string task = generation.text("task", "transcribe");
  if (task != "transcribe" && task != "translate")
    generation.refuse("task", "must be transcribe or translate");
  if (task == "translate") model.languages.target = "en";
}

WantedFiles text_files() {
  WantedFiles files = any_tokenizer_files();
  files.push_back({kFeaturesFile});
  return files;
}

nlohmann::json describe_prompts(const StoredModel& model) {
  const auto id_of = [&](const char* piece) {
    const std::optional<int32_t> id = model.target_tokenizer->find(piece);
    require(id.has_value(), "the vocabulary would need {}", piece);
    return *id;
  };
  const bool is_multilingual = model.config.decoder.vocabulary != kEnglishVocabulary;
  nlohmann::json keys{{"no_timestamps_token_id", id_of("<|notimestamps|>")},
                      {"prev_sot_token_id", id_of("<|startofprev|>")},
                      {"is_multilingual", is_multilingual}};
  if (const int latest = model.search.controls.timestamps.latest_start; latest >= 0)
    keys["max_initial_timestamp_index"] = latest;
  for (const model::Head& head : model.timing_heads)
    keys["alignment_heads"].push_back({head.layer, head.head});
  if (!is_multilingual) return keys;
  const int translate = id_of("<|translate|>");
  keys["task_to_id"] = {{"translate", translate}, {"transcribe", id_of("<|transcribe|>")}};
  for (int id = model.rules.start + 1; id < translate; ++id)
    keys["lang_to_id"][model.target_tokenizer->pieces()[id]] = id;
  if (!model.languages.source.empty()) keys["language"] = model.languages.source;
  keys["task"] = model.languages.target.empty() ? "transcribe" : "translate";
  return keys;
}

Description describe(const StoredModel& model) {
  const model::Config& config = model.config;
  Description description{describe_bart_sizes(config, kPositionsKey),
                          {{"tokenizer_class", "WhisperTokenizer"}}};
  description.config.update({{"architectures", {"WhisperForConditionalGeneration"}},
                             {"num_mel_bins", config.mel_bins},
                             {"max_source_positions", config.sound_positions},
                             {"pad_token_id", model.rules.end},
                             {"bos_token_id", model.rules.end},
                             {"begin_suppress_tokens", nullptr}});
  description.other_files[kFeaturesFile] = {
      {"feature_extractor_type", "WhisperFeatureExtractor"},
      {"processor_class", "WhisperProcessor"},
      {"feature_size", config.mel_bins},
      {"sampling_rate", kSampleRate},
      {"n_fft", kFrameSamples},
      {"hop_length", kHopSamples},
      {"chunk_length", std::max(2 * config.sound_positions * kHopSamples / kSampleRate, 1)}};
  description.other_files["generation_config.json"] = describe_prompts(model);
  return description;
}

}  // namespace

const FamilyFormat kWhisper{"whisper", read_config, read_text_files, text_files, describe};

}  // namespace tolka::formats::hf
