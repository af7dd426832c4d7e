#include "formats/marian/writer.h"

#include <algorithm>
#include <cmath>

#include "formats/containers/safetensors_writer.h"
#include "formats/gathered_weights.h"
#include "formats/marian/architecture.h"
#include "formats/marian/text_files.h"
#include "formats/marian/vocabulary.h"
#include "formats/shortlist_file.h"
#include "formats/tokenizer_files.h"
#include "text/sentencepiece_tokenizer.h"

namespace tolka::formats::marian {
namespace {

using model::Config;
using Files = std::map<std::string, std::string>;

constexpr float kBannedBias = -1e4F;

bool is_zero(const std::vector<float>& values) {
  return std::all_of(values.begin(), values.end(), [](float value) { return value == 0; });
}

bool starts_from_zero(const StoredModel& model) {
  if (model.rules.start == ops::kZeroEmbedding) return true;
  const Config& config = model.config;
  const StoredTensor table =
      model.parameters("decoder.embedding.weight", {config.decoder.vocabulary, config.width});
  return is_zero(rows_of(table, model.rules.start, 1).read_all());
}

void require_expressible(const StoredModel& model) {
  const Config& config = model.config;
  require(config.has_encoder() && config.has_decoder() && config.mel_bins == 0, "it is not a translator");
  require(config.positions == model::Positions::kSinusoidal && config.sinusoids.first_position == 0,
          "its positions are not sinusoids that count from 0");
  require(!config.gated, "its feed-forward networks are gated");
  require(config.activation != ops::Activation::kGeluTanh, "its activation is the tanh form of GELU");
  require(config.scale_attention && !config.has_rare_settings() && config.window == 0 && !config.input_biases,
          "its attention is not the plain kind");
  require(config.encoder.heads == config.decoder.heads,
          "its encoder and decoder differ in their number of heads");
  for (const model::StackConfig& stack : {config.encoder, config.decoder}) {
    require(stack.kv_heads == stack.heads && stack.heads * stack.head_size == config.width,
            "its queries, keys and values are not as wide as the model");
  }
  require(config.embedding_scale == std::sqrt(static_cast<float>(config.width)) && config.output_scale == 1,
          "its embeddings are not scaled by the root of the width, or its output is scaled");
  require(model.source_prefix.empty() && model.source_has_end &&
              model.languages.tokens == LanguageTokens::kNone && model.search.controls.prefix.empty(),
          "its sentences have other tokens around them than </s>");
  require(config.sinusoids.reach_slowest && config.norm_epsilon == kNormEpsilon && starts_from_zero(model),
          "its sinusoids, norm epsilon or start token differ from Marian's, as transformers' do; "
          "--approximate writes "
          "it all the same, and its results then differ somewhat");
}

// Marian always has biases, and does not have the <pad> that transformers appends to a vocabulary.
Config written_config(const StoredModel& model) {
  Config config = model.config;
  config.biases = config.output_bias = true;
  const bool pads_source = model.source_tokenizer->find("<pad>") == config.encoder.vocabulary - 1;
  const bool pads_target = model.target_tokenizer->find("<pad>") == config.decoder.vocabulary - 1;
  if (pads_source && pads_target) {
    --config.encoder.vocabulary;
    --config.decoder.vocabulary;
  }
  return config;
}

// Of one of the written config's parameters, row after row.
std::vector<float> values_of(const model::Parameter& parameter, const StoredModel& model) {
  const Config& given = model.config;
  const ParameterName name(parameter.name);
  const bool is_output = name.part == "output";
  std::vector<Index> shape = parameter.shape;
  if (is_output || name.part == "embedding") {
    shape[0] = (name.stack == "encoder" ? given.encoder : given.decoder).vocabulary;
  }
  const bool is_there = !name.is_bias || (is_output ? given.output_bias : given.biases);
  const StoredTensor tensor = is_there ? model.parameters(parameter.name, shape) : zero_vector(shape[0]);
  std::vector<float> values = rows_of(tensor, 0, parameter.shape[0]).read_all();
  if (!is_output || !name.is_bias) return values;
  // Marian has no list of banned tokens.
  const Pieces& pieces = model.target_tokenizer->pieces();
  for (const size_t token : model.rules.banned) {
    if (token < values.size() && (token >= pieces.size() || !is_banned_by_default(pieces[token]))) {
      values[token] = kBannedBias;
    }
  }
  return values;
}

std::string options_text(const Config& config) {
  const bool is_pre_norm = config.norm_place == model::NormPlace::kBeforeSublayer;
  const std::string norm = config.norm == ops::NormKind::kLayer ? "n" : "r";
  std::string text;
  const auto add = [&](const char* key, const auto& value) { text += fmt::format("{}: {}\n", key, value); };
  const auto add_steps = [&](const char* key, const std::string& steps) { add(key, '"' + steps + '"'); };
  add("type", "transformer");
  add("dim-emb", config.width);
  add("dim-vocabs", fmt::format("[{}, {}]", config.encoder.vocabulary, config.decoder.vocabulary));
  add("enc-depth", config.encoder.layers);
  add("dec-depth", config.decoder.layers);
  add("tied-embeddings", config.tie_output);
  add("tied-embeddings-src", config.share_embeddings);
  add("tied-embeddings-all", config.tie_output && config.share_embeddings);
  add("transformer-heads", config.encoder.heads);
  add("transformer-dim-ffn", config.encoder.hidden_width);
  add("transformer-decoder-dim-ffn", config.decoder.hidden_width);
  add("transformer-ffn-depth", 2);
  add("transformer-ffn-activation", config.activation == ops::Activation::kRelu    ? "relu"
                                    : config.activation == ops::Activation::kSwish ? "swish"
                                                                                   : "gelu");
  add_steps("transformer-preprocess", is_pre_norm ? norm : "");
  add_steps("transformer-postprocess", is_pre_norm ? "da" : "da" + norm);
  add_steps("transformer-postprocess-emb", config.embedding_norm ? norm + "d" : "d");
  add_steps("transformer-postprocess-top", is_pre_norm && config.last_norm ? norm : "");
  add("transformer-no-projection", false);
  add("transformer-decoder-autoreg", config.recurrent ? "rnn" : "self-attention");
  if (config.recurrent) add("dec-cell", "ssru");
  add("transformer-guided-alignment-layer", config.aligned_layer() + 1);
  return text;
}

std::vector<OutputTensor> list_tensors(const Config& config, const StoredModel& model) {
  std::vector<OutputTensor> tensors;
  for (const model::Parameter& parameter : model::list_parameters(config)) {
    const std::string name = stored_name(config, parameter.name);
    const auto values = [&model, parameter] { return values_of(parameter, model); };
    const std::vector<Index>& shape = parameter.shape;
    if (name.empty()) {
      require(is_zero(values()), "its RMS norms have biases");
    } else if (shape.size() == 1 || ParameterName(parameter.name).layer < 0) {
      tensors.push_back({name, shape.size() == 1 ? 1 : shape[0], shape.back(), values});
    } else {
      tensors.push_back({name, shape[1], shape[0], [values, shape] {
                           return swap_axes(StoredTensor::of(values(), shape)).read_all();
                         }});
    }
  }
  return tensors;
}

// Adds one side's files, and returns its vocabulary's name. That is the SentencePiece model itself if it has
// the model's ids, since Marian then takes raw text.
std::string add_vocabulary(const std::string& side, const text::Tokenizer& tokenizer, int size,
                           const StoredModel& model, Files& files) {
  require(tokenizer.find("</s>") == model.rules.end && tokenizer.find("<unk>"),
          "its {} vocabulary has no <unk>, or its end token is not </s>", side);
  Pieces pieces = tokenizer.pieces();
  pieces.resize(size);
  const TokenizerFiles& given = model.tokenizer_files;
  require(given.contents.count(kAddedPiecesFile) == 0, "its tokenizer has added tokens");
  const auto rules =
      given.contents.find(given.kind == TokenizerKind::kSentencePiece ? "spiece.model" : side + ".spm");
  if (rules != given.contents.end()) {
    files[side + ".spm"] = rules->second;
    if (text::SentencePieceTokenizer(rules->second, rules->first, std::nullopt, false).pieces() == pieces) {
      return side + ".spm";
    }
  } else {
    require(given.kind == TokenizerKind::kPieceList, "its tokenizer is not SentencePiece");
  }
  files[side + ".vocab.yml"] = vocabulary_map_text(pieces);
  return side + ".vocab.yml";
}

void write(const Path& folder, const StoredModel& model, const char* weights_name,
           decltype(write_npz) write_tensors) {
  const Config config = written_config(model);
  std::vector<OutputTensor> tensors;
  Files files;
  try {
    require_expressible(model);
    tensors = list_tensors(config, model);
    const std::string source =
        add_vocabulary("source", *model.source_tokenizer, config.encoder.vocabulary, model, files);
    const std::string target =
        add_vocabulary("target", *model.target_tokenizer, config.decoder.vocabulary, model, files);
    const model::SearchOptions& search = model.search;
    files["decoder.yml"] =
        fmt::format("relative-paths: true\nmodels: [{}]\nvocabs: [{}, {}]\nbeam-size: {}\nnormalize: {}\n",
                    weights_name, source, target, search.beam, search.length_penalty);
    if (search.max_length_factor > 0)
      files["decoder.yml"] += fmt::format("max-length-factor: {}\n", search.max_length_factor);
    if (search.finish.word_penalty != 0)
      files["decoder.yml"] += fmt::format("word-penalty: {}\n", search.finish.word_penalty);
  } catch (const Error& error) {
    fail("Marian cannot express this model: {}", error.what());
  }
  const Files& given = model.tokenizer_files.contents;
  if (const auto found = given.find("source_replacements.json"); found != given.end()) files.insert(*found);
  write_tensors(folder / weights_name, tensors, options_text(config));
  for (const auto& [name, bytes] : files) write_whole_file(folder / name, bytes);
}

// What the inputs of each product are multiplied by before they are rounded.
void add_alphas(const Config& config, const std::map<std::string, float>& input_limits,
                std::vector<OutputTensor>& tensors) {
  for (const auto& [parameter, limit] : input_limits) {
    require(std::isfinite(limit), "the inputs of {} are not finite", parameter);
    const auto alpha = [value = 127 / std::max(limit, 1e-3F)] { return std::vector<float>{value}; };
    const std::string name = stored_name(config, parameter);
    tensors.push_back({name + std::string(kAlphaSuffix), 1, 1, alpha});
    // The output layer has no name once a shortlist has cut it.
    if (name == "Wemb") tensors.push_back({"none_QuantMultA", 1, 1, alpha});
  }
}

}  // namespace

void write_firefox_folder(const Path& folder, const StoredModel& model, const std::string& pair,
                          int shortlist_size, const std::map<std::string, float>& input_limits) {
  const Config config = written_config(model);
  const std::string weights = fmt::format("model.{}.intgemm.alphas.bin", pair);
  const std::string vocabulary = fmt::format("vocab.{}.spm", pair);
  const std::string lexicon = fmt::format("lex.{0}.{0}.{1}.s2t.bin", shortlist_size, pair);
  Files files;
  try {
    require_expressible(model);
    const std::string source =
        add_vocabulary("source", *model.source_tokenizer, config.encoder.vocabulary, model, files);
    const std::string target =
        add_vocabulary("target", *model.target_tokenizer, config.decoder.vocabulary, model, files);
    require(source == "source.spm" && files[source] == files[target] && config.share_embeddings &&
                config.tie_output,
            "its source, target and output do not share one SentencePiece vocabulary and table");
    require(config.decoder.vocabulary % 8 == 0, "its vocabulary has {} pieces, which is no multiple of 8",
            config.decoder.vocabulary);
    require(config.norm == ops::NormKind::kLayer && config.norm_place == model::NormPlace::kAfterResidual &&
                config.activation != ops::Activation::kGelu &&
                config.encoder.hidden_width == config.decoder.hidden_width,
            "its layers are not post-norm, with relu or swish and one hidden width");
    std::vector<OutputTensor> tensors = list_tensors(config, model);
    add_alphas(config, input_limits, tensors);
    write_bergamot_binary(folder / weights, tensors, options_text(config));
  } catch (const Error& error) {
    fail("cannot write this model for Firefox: {}", error.what());
  }
  model::Shortlist shortlist = *model.shortlist;
  shortlist.by_token.resize(config.encoder.vocabulary);
  write_whole_file(folder / lexicon, marian_shortlist_bytes(shortlist, {shortlist_size, shortlist_size}));
  write_whole_file(folder / vocabulary, files["source.spm"]);
  write_whole_file(
      folder / "config.yml",
      fmt::format("relative-paths: true\nmodels: [{0}]\nvocabs: [{1}, {1}]\nshortlist: [{2}, false]\n"
                  "beam-size: 1\nnormalize: 1.0\nword-penalty: 0\nmax-length-factor: 2.0\n"
                  "max-length-break: 128\nmini-batch-words: 1024\nworkspace: 128\nskip-cost: true\n"
                  "gemm-precision: int8shiftAlphaAll\nalignment: soft\nssplit-mode: paragraph\n",
                  weights, vocabulary, lexicon));
}

StoredModel approximate(StoredModel model) {
  model.config.sinusoids.reach_slowest = true;
  model.config.norm_epsilon = kNormEpsilon;
  model.rules.start = ops::kZeroEmbedding;
  return model;
}

void write_folder(const Path& folder, const StoredModel& model) {
  write(folder, model, "model.npz", write_npz);
}

void write_weights(const Path& file, const StoredModel& model) {
  require_expressible(model);
  Config config = model.config;
  config.biases = config.output_bias = true;
  write_npz(file, list_tensors(config, model), options_text(config));
}

void write_int8_folder(const Path& folder, const StoredModel& model) {
  write(folder, model, "model.intgemm8.bin", write_int8_binary);
}

}  // namespace tolka::formats::marian
