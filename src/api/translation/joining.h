// Makes translations of a whole from those of its parts.
#pragma once

#include "api/translation/unknown_tokens.h"
#include "api/translation/words.h"
#include "decode/request.h"
#include "formats/stored_model.h"
#include "tolka/translator.h"

namespace tolka::api {

struct TranslatedPart {
  text::Tokens source;  // If it has alignments.
  decode::Result result;
  std::optional<CopiedSource> copied_source;                  // If the model replaces unknown tokens.
  std::function<std::string(const std::string& text)> clean;  // Optional: what is kept of its text.
};

struct Hypothesis : Translation {
  text::Tokens ids;
  std::optional<std::vector<Link>> links;  // From a language model, in place of alignments.
};

// For each translation of the whole, the rank that it takes of each part. There are as many as the part with
// most has. They have the highest sums of `scores`, which are by part and rank, or else keep the parts'
// order, as samples and alternatives do; then a part with too few repeats its first.
std::vector<std::vector<size_t>> combine(const std::vector<std::vector<double>>& scores, bool is_by_score);

// Adds all but the text.
void add_figures(const Translation& part, Translation& whole);

std::vector<Hypothesis> join(const formats::StoredModel& model, const std::vector<TranslatedPart>& parts,
                             bool is_by_score, bool gives_tokens);

}  // namespace tolka::api
