// The methods of CTranslate2's classes. Each starts a batch of inputs, and returns at once.
#pragma once

#include "compat/ct2/search.h"

namespace tolka::compat::ct2 {

// Translator. `prefixes` may be empty.
Call translate(const Model& model, const std::vector<Tokens>& sources, const std::vector<Tokens>& prefixes,
               const DecodingOptions& options);
Call score_pairs(const Model& model, const std::vector<Tokens>& sources, const std::vector<Tokens>& targets,
                 int max_input_length, int offset);

// Generator.
Call generate(const Model& model, const std::vector<Tokens>& prompts, const DecodingOptions& options);
Call score_sequences(const Model& model, const std::vector<Tokens>& sequences, int max_input_length);
// Values: the logits, [tokens, vocabulary].
Call forward(const Model& model, const std::vector<Ids>& sequences);

// Encoder. Values: the last states, [tokens, width]. `types` may be empty.
Call encode_tokens(const Model& model, const std::vector<Ids>& sequences, const std::vector<Ids>& types);

// Whisper. A Sound is the encoder's output, [positions, width].
using Sound = std::shared_ptr<const std::vector<float>>;

// `features` is [count, mel bins, frames]. Values: a Sound's.
Call encode_sounds(const Model& model, const float* features, size_t count, Index frames);
// Values: the probability of no speech, if it is asked for.
Call transcribe(const Model& model, const std::vector<Sound>& sounds, const std::vector<Ids>& prompts,
                const DecodingOptions& options);
// A hypothesis for each language, with its probability as the score.
Call detect_language(const Model& model, const std::vector<Sound>& sounds);
// The path of pairs of a token and a position. Values: the tokens' probabilities.
Call align(const Model& model, const std::vector<Sound>& sounds, const Ids& start,
           const std::vector<Ids>& texts, const std::vector<int>& frames, int median_width);

}  // namespace tolka::compat::ct2
