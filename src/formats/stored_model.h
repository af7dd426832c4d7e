#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "core/files.h"
#include "formats/size_limits.h"
#include "hub/progress.h"
#include "model/generation.h"
#include "model/parameters.h"
#include "model/shortlist.h"
#include "text/tokenizer.h"

namespace tolka::formats {

// Beside those of size_limits.h. A model with RoPE keeps no table as wide as itself.
constexpr int kMaxRopePositions = 1 << 20;
constexpr float kMaxRopeBase = 1e12F;
constexpr int kMaxMelBins = 512;

// Sinusoids are computed, so no file's size bounds their table.
constexpr int max_table_positions(int width) {
  return std::min(kMaxPositions, (1 << 28) / width);
}

// A translation direction that is chosen by words in front of the source.
struct Task {
  std::string from;
  std::string to;
  std::string prefix;
  model::SearchOptions search;
};

// Where a model wants tokens such as "de_DE", "__de__" or "deu_Latn", one for each side's language.
enum class LanguageTokens {
  kNone,
  kBeforeSource,  // The target's follows the start token. M2M-100, NLLB and mBART-50.
  kAfterSource,   // After the end token; the target's is the start token. The first mBART.
};

// What a model's files say about its languages.
struct Languages {
  bool chosen_by_prefix = false;  // As in T5. Otherwise by a tag in the vocabulary, or not at all.
  std::vector<Task> tasks;
  std::string source;  // A language code, the name of a group, or empty.
  std::string target;
  LanguageTokens tokens = LanguageTokens::kNone;  // With these, `source` and `target` are only defaults.
};

using ops::Pooling;

// For a model that only encodes.
struct EmbeddingRules {
  // Their vectors are joined. Empty if the files do not say, and the model is no plain pretrained encoder.
  std::vector<Pooling> poolings;
  bool normalize = false;   // To length 1.
  int max_tokens = 0;       // Special ones included. 0 stands for max_positions.
  std::string head;         // With no poolings: the architecture whose head is left out, if there is one.
  int pair_separators = 1;  // For a classifier: the end tokens between the two texts of a pair.
};

enum class TokenizerKind {
  kMarian,         // source.spm, target.spm, vocab.json and, with separate vocabularies, target_vocab.json.
  kSentencePiece,  // spiece.model, with its own ids.
  kBytePairs,      // GPT-2's.
  kTokenizerJson,  // Hugging Face's tokenizer.json.
  // source_pieces.json and, with separate vocabularies, target_pieces.json: each an array of the pieces by
  // id, with null for an unused id. source.spm and target.spm cut text into pieces; without them, spaces do.
  kPieceList,
};

// All that a model's tokenizers are made from.
struct TokenizerFiles {
  TokenizerKind kind = TokenizerKind::kMarian;
  bool separate_vocabularies = false;
  bool clean_up_spaces = false;
  std::map<std::string, std::string> contents;  // By file name.
  // For kPieceList. The special pieces are never made from text, and are dropped from it.
  std::string unknown_piece = "<unk>";
  std::vector<std::string> special_pieces = {};
};

namespace hf {
struct Family;
}

// LoRA on another model.
struct Adapter {
  model::LoraConfig lora;
  model::ParameterSource parameters;  // The base's own, and the factors.
  std::string base;                   // As a MODEL.
  std::string base_fingerprint;
  bool changes_tables = false;  // Then `parameters` has other token tables than the base.
};

// The one form that every file format is read into.
struct StoredModel {
  model::Config config;
  model::ParameterSource parameters;  // Holds the weights files open.
  bool trained_in_bfloat16 = false;
  model::TokenRules rules;
  model::SearchOptions search;
  std::shared_ptr<const text::Tokenizer> source_tokenizer;
  std::shared_ptr<const text::Tokenizer> target_tokenizer;
  TokenizerFiles tokenizer_files;
  Languages languages;
  std::vector<int> source_prefix;  // Goes before every source or prompt, as <s> or [CLS] does.
  bool source_has_end = true;      // The end token follows every source. It never follows a prompt.
  // In a translation, the unknown token stands for the source token that it attended to most.
  bool replaces_unknowns = false;
  std::shared_ptr<const model::Shortlist> shortlist;  // Optional: one that the model's files say to use.
  EmbeddingRules embedding;
  // Those whose attention follows the speech in time. Empty if the files do not say.
  std::vector<model::Head> timing_heads;
  std::shared_ptr<const hf::Family> family;  // Of a model that was read from transformers' files.
  std::shared_ptr<const Adapter> adapter;    // If there is one, `parameters` has it merged in.
};

// The model as it is best run: with an adapter's factors apart from the weights, and named in its config.
StoredModel unmerged(StoredModel model);

enum class ModelKind { kTranslator, kLanguageModel, kEncoder, kTranscriber, kReranker, kMetric };

// A reranker is an encoder too, and only its use tells them apart.
ModelKind kind_of(const model::Config& config);

// They throw if a model is of no use to the caller. Either may be empty. They see the model that is read, and
// before that, what is known of a model whose weights are yet to be downloaded.
struct ModelChecks {
  std::function<void(ModelKind)> of_kind;
  std::function<void(const StoredModel&)> of_description = {};  // The model may have no parameters.

  void operator()(const StoredModel& model) const;
};

// `name` is a folder, a file in one, or, if there is no such path, a name on the Hugging Face hub.
StoredModel read_model(const std::string& name, const hub::Progress& progress = {},
                       const ModelChecks& checks = {});

}  // namespace tolka::formats
