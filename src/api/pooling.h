// How an encoder reads a text, and how its states become a vector.
#pragma once

#include "formats/stored_model.h"
#include "tolka/load_options.h"

namespace tolka::api {

// The wanted one, else the model's own. Throws an OptionError if there is neither. `name` is for the message.
std::vector<formats::Pooling> choose_poolings(const std::string& name, const formats::EmbeddingRules& rules,
                                              Pooling wanted);

// All of the text's tokens, or well over `wanted` of them, so that those are untouched by the cut.
text::Tokens leading_tokens(const text::Tokenizer& tokenizer, std::string_view text, size_t wanted);
int max_tokens_of(const formats::StoredModel& model);

// Zeros stay zeros.
void scale_to_unit_length(std::vector<float>& values);

}  // namespace tolka::api
