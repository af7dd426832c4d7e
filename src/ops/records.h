// Records that the host, the CPU kernels and the CUDA kernels all read. NVRTC compiles this file too, so it
// includes nothing and keeps to C++14.
#pragma once

namespace tolka {
namespace ops {

enum class Activation { kNone, kRelu, kGelu, kGeluTanh, kSwish };

enum class NormKind { kLayer, kRms };

// How the states of a text's tokens become one vector.
enum class Pooling {
  kFirst,
  kLast,
  kMean,
  kMax,
  kSumOverRoot,   // The sum over the square root of the count.
  kWeightedMean,  // Token i, from 1, has weight i.
};

// The texts that a learned metric compares, by their numbers. One that it does not read is any of the others.
struct Triple {
  int translation;
  int source;
  int reference;
};

constexpr float kStandardizingEpsilon = 1e-12F;

// Consecutive query rows that attend to the same keys. Where positions matter, the queries are the last of
// the keys: query i sits at position keys - queries + i.
struct AttentionSpan {
  int first_query;
  int queries;  // 0 in a spare span.
  int first_key;
  int keys;
};

struct Candidate {
  float log_probability;
  int token;  // kNone if the row has no more tokens to offer.
};

// How a row's token is drawn. model::Sampling explains all but the random number.
struct Draw {
  float temperature;  // 0 in a row that does not sample.
  int top_k;
  float top_p;
  float uniform;  // The random number, from 0 up to but not including 1.
  float min_p = 0;
};

// Added to the positions of a sequence that takes LongRoPE's long frequencies.
constexpr int kLongPosition = 1 << 30;

constexpr int kNone = -1;
constexpr int kSpareRow = -2;  // In place of a row's banned token: a padding row.

constexpr int kZeroEmbedding = -3;  // In place of an input token, as Marian starts a translation.

constexpr int kMaxEnds = 4;
constexpr int kMaxBeam = 32;
constexpr int kMaxCandidates = kMaxBeam + 1;
constexpr int kMaxLikeliest = 20;  // The tokens that a step can list beside its choice.

// The tokens that end a text. Unused places hold kNone.
struct Ends {
  int tokens[kMaxEnds];

  bool has(int token) const {
    for (const int end : tokens) {
      if (end == token) return true;
    }
    return false;
  }
};

// When a beam search that has as many ended hypotheses as its width stops.
enum class StopRule {
  kWhenFull,       // At once, or with patience when it has more.
  kWhenBehind,     // When the best live one, ended now, would be worse than them all.
  kWhenHopeless,   // When it would be so at any length.
  kShrinking,      // At once, and until then each ended one narrows the beam, as in Marian.
  kWhenBestEnded,  // When a step's best has ended and there are enough, whatever the width.
};

// A place for one hypothesis. A request owns as many consecutive beam slots as its beam is wide.
struct BeamSlot {
  float score;  // Summed log-probability. Scores fall from slot to slot; an empty one has minus infinity.
  int token;    // The last one chosen.
  float ended_score;  // The request's ended hypotheses' normalised scores, likewise in falling order.
  // In the request's first slot. In the second, how many of them were their step's best.
  int ended_count;
};

struct StepRow {
  int beam_slot;  // kNone in a spare row.
  int slot;       // Where this step's keys and values go.
  int token;      // The input, or kNone for the beam slot's last token.
};

// A request's part in one step.
struct StepRequest {
  int first_row;
  int rows;  // Its live beam slots, or more. 0 in a spare entry.
  int first_beam_slot;
  int beam;
  int first_choice;
  int position;  // The tokens chosen so far.
  int max_length;
  int appends_end;  // 1 if a hypothesis cut at max_length counts an end token in its length.
  StopRule stop_rule;
  float length_penalty;
  int prefilled;      // The positions of the slot table that come before the first step's.
  float first_score;  // The summed log-probability that the search starts from.
  int enough_ended;   // For the rules that count them.
  int constrained;    // 1 if its rows have a PhraseProgress.
  Ends ends;
};

// A range of the ints that encode a request's logits processors. In a list of lists, `count` pairs of ints
// are Lists in turn.
struct List {
  int first;
  int count;
};

// A request's model::Controls, at the start of its program.
struct LogitsProgram {
  float repetition_penalty;
  float presence_penalty;
  float frequency_penalty;
  int no_repeat_ngram;
  float prefix_bias;
  int forgotten;
  int scores_prefix;
  int shuns_weak_end;
  int first_timestamp;
  int starts_with_timestamp;
  int latest_start;
  List prefix;
  List suppressed_first;
  List shortlist;  // It holds the tokens of the prefix and of all phrases.
  List suppressed;
  List required;
  List hints;   // Each is its first source token, their number, the times, and then the phrase.
  List biased;  // Tokens, each once.
  List biases;  // A float for each of those.
};

struct ProcessedRow {
  const int* program;
  int beam_slot;
  int position;            // Of this step's input.
  int chosen;              // The tokens of the result so far.
  int steps_left;          // With this one.
  const float* alignment;  // This step's, if there are hints.
  Ends ends;
};

struct LogitsContext {
  const int* slot_table;
  long long slot_table_stride;
  const int* slot_tokens;
  const int* banned;
  int banned_count;
  int renormalize;
  int gathered;
  int count;  // Of a row's logits.
};

constexpr int kMaxMembers = 16;
constexpr int kMaxAdvances = 4;

// A token that takes a hypothesis on into a required phrase, and the tokens of such phrases that it then has.
struct Advance {
  Candidate candidate;
  int met;
};

struct PhraseProgress {
  int met;  // The tokens of the whole phrases that a hypothesis has.
  Advance advances[kMaxAdvances];
};

// What a step did with a beam slot. Parents count from the request's first beam slot.
struct Choice {
  int parent;  // kNone if the beam slot is now empty. When all are, the request is done.
  int token;
  float log_probability;
  int ended_parent;  // kNone, or a hypothesis ended in this step.
  int ended_token;
  float ended_log_probability;
};

}  // namespace ops
}  // namespace tolka
