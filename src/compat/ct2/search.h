// CTranslate2's decoding options, in the engine's terms.
#pragma once

#include <variant>

#include "compat/ct2/call.h"

namespace tolka::compat::ct2 {

// Named as in its Python interface, with a translator's defaults.
struct DecodingOptions {
  int beam_size = 2;
  float patience = 1;
  int num_hypotheses = 1;
  float length_penalty = 1;
  float coverage_penalty = 0;
  float repetition_penalty = 1;
  int no_repeat_ngram_size = 0;
  bool disable_unk = false;
  std::vector<Tokens> suppress_sequences;
  std::optional<std::variant<Tokens, Ids>> end_token;
  bool return_end_token = false;
  float prefix_bias_beta = 0;
  int max_input_length = 1024;
  int max_length = 256;
  int min_length = 1;
  bool return_logits_vocab = false;
  bool return_attention = false;
  bool return_alternatives = false;
  float min_alternative_expansion_prob = 0;
  int sampling_topk = 1;
  float sampling_topp = 1;
  float sampling_temperature = 1;
  bool gives_steps = false;  // If the search is greedy.

  // A translator's.
  bool use_vmap = false;
  bool replace_unknowns = false;

  // A generator's.
  Tokens static_prompt;
  bool cache_static_prompt = true;
  bool include_prompt_in_result = true;

  // Whisper's.
  bool return_no_speech_prob = false;
  int max_initial_timestamp_index = 50;
  bool suppress_blank = true;
  Ids suppress_tokens;
};

// Samples take the seeds from this one on. Without it they differ from run to run.
void set_random_seed(std::uint64_t seed);

// The search that the options ask for, on one model.
class Search {
 public:
  // Throws an OptionError for options that are wrong, or not supported.
  Search(const Model& model, const DecodingOptions& options);

  // Makes an input's hypotheses, best first, of the results of its requests.
  using Reader = std::function<std::vector<Hypothesis>(std::vector<decode::Result>)>;

  // Submits the requests for one input. `request` has the source and all that the decoder reads before the
  // `prefix`, which the hypotheses start with.
  Reader start(Call& call, decode::Request request, Ids prefix) const;

  model::SearchOptions search;

 private:
  const Model& model_;
  Ids hidden_ends_;  // A hypothesis never ends with one of these.
  bool gives_steps_;
  bool gives_logits_;
  std::optional<float> least_alternative_;  // If alternatives are asked for.
  int samples_ = 0;                         // The searches of their own that the hypotheses come from.
};

// An input whose one hypothesis has the log-probabilities of the request's target, from `offset` on.
void start_scoring(Call& call, const Model& model, decode::Request request, int offset);

}  // namespace tolka::compat::ct2
