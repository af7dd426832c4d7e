// What a model's files say about how to decode with it.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "ops/records.h"

namespace tolka::model {

// The same for every request.
struct TokenRules {
  int start = 0;  // It may be ops::kZeroEmbedding.
  int end = 0;
  std::vector<int> banned;           // Rising, with no repeats, and without the end token.
  bool renormalize = false;          // After the bans.
  bool appends_end = false;          // See ops::StepRequest.
  std::vector<int> other_ends = {};  // They end a text as `end` does. At most ops::kMaxEnds - 1.
};

// Of the decoder's cross-attention.
struct Head {
  int layer;
  int head;

  bool operator==(const Head& other) const { return layer == other.layer && head == other.head; }
};

constexpr float kMaxTemperature = 100;

// The logits are divided by the temperature, then cut by top_k, top_p and min_p in turn. Ties stay together.
struct Sampling {
  float temperature = 0;  // 0 searches and does not sample.
  int top_k = 0;          // 0 keeps all.
  float top_p = 1;        // The likeliest tokens stay, until their probabilities sum to this.
  std::uint64_t seed = 0;
  float min_p = 0;  // A token stays if it has this share of the likeliest one's probability.
};

// Whisper's: timestamps come in pairs and do not go back, and one is chosen whenever they are together
// likelier than any other token.
struct TimestampRules {
  int first = 0;  // The token of time zero; all later tokens are timestamps too. 0 turns the rules off.
  int latest_start = -1;  // If not negative, the latest first timestamp, counted from `first`.
  bool starts_with_one = true;
};

// A phrase that is the translation of some source tokens. The more a step attends to those, the likelier the
// phrase's next token becomes, until the result holds it `times` times.
struct Hint {
  std::vector<int> phrase;
  int first_source = 0;
  int source_length = 0;
  int times = 1;
};

// What a search may, or must, choose. Repeats and sequences are sought in the decoder's whole input, with its
// start token or prompt, but for the first `forgotten` tokens.
struct Controls {
  std::vector<int> prefix;       // The result starts with these, which count as certain.
  float repetition_penalty = 1;  // Divides a used token's logit, or multiplies it if it is negative.
  int no_repeat_ngram = 0;       // If not 0, no run of this many tokens occurs twice.
  std::vector<std::vector<int>> suppressed;  // Sequences that never occur.
  std::vector<int> suppressed_first;         // Tokens that the result does not start with.
  std::vector<int> shortlist;  // If not empty, the softmax covers only these. Rising, with no repeats.
  std::vector<std::vector<int>> required;  // Sequences that each occur.
  TimestampRules timestamps;
  // If not 0, the prefix is not forced: while a hypothesis keeps to it, its next token gets this share of the
  // probability.
  float prefix_bias = 0;
  std::vector<Hint> hints;
  int forgotten = 0;
  bool scores_prefix = false;  // The prefix's tokens keep their own log-probabilities.
  bool shuns_weak_end =
      false;  // Right after the prefix, an end token is an option only if it is the likeliest.
  float presence_penalty = 0;   // Taken off the logit of each token that the result has.
  float frequency_penalty = 0;  // Likewise, once for each time that it occurs.
  std::map<int, float> biases;  // Added to these tokens' logits.
};

// When a beam search stops, and how it ranks what has ended. Here the peers differ from each other.
struct FinishRule {
  ops::StopRule stop = ops::StopRule::kWhenBehind;
  float patience = 1;  // With StopRule::kWhenFull, this times the beam must have ended.
  // These three change the ranking, but not when the search stops.
  float word_penalty = 0;  // Taken off the log-probability for each token, before the length penalty.
  int added_length = 0;    // Counts toward the length, as forced tokens in a prompt may.
  bool counts_end = true;  // Whether the end token does.
};

// Each request has its own. Lengths are in tokens, without the end token.
struct SearchOptions {
  int beam = 4;
  int min_length = 0;
  int max_length = 0;
  float length_penalty = 1;  // An ended hypothesis's score is divided by its length to this power.
  FinishRule finish = {};
  Sampling sampling = {};  // It needs a beam of 1.
  // If not 0, a translation is also at most this many times as long as its source, end tokens included.
  float max_length_factor = 0;
  // Added to an ended hypothesis's score, times the sum of the logarithms of the attention, up to 1, that
  // each source token got.
  float coverage_penalty = 0;
  int hypotheses = 1;       // To give back, up to enough_ended().
  bool alignments = false;  // Whether to give them.
  Controls controls = {};
  std::optional<std::vector<int>> ends = {};  // In place of the model's: up to ops::kMaxEnds, or none.
  bool lists_likeliest = false;               // See decode::SearchTask::on_likeliest.

  int enough_ended() const {
    return beam == 1 ? 1 : static_cast<int>(std::lround(static_cast<float>(beam) * finish.patience));
  }
  bool needs_alignments() const { return alignments || coverage_penalty != 0 || !controls.hints.empty(); }
};

}  // namespace tolka::model
