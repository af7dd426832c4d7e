#pragma once

#include "formats/ct2/bundle.h"
#include "formats/stored_model.h"

namespace tolka::formats::ct2 {

// What config.json says about tokens, or in old models what model.bin does.
struct SpecialTokens {
  std::string unknown;
  std::string begin;
  std::string end;
  std::optional<std::string> start;  // The decoder's first input. Without one, the caller is to give it.
  bool starts_from_zero = false;
  bool source_has_begin = false;
  bool source_has_end = false;
};

// Gives a model that has its config its tokenizers and token rules, from the vocabularies in `folder` and any
// tokenizer there or, for an Argos package, in `package`.
void read_text_files(const Bundle& folder, const Bundle* package, const SpecialTokens& special,
                     StoredModel& model);
// The same for a caller that passes tokens: the tokenizers only look pieces up.
void read_vocabularies(const Bundle& folder, const SpecialTokens& special, StoredModel& model);

}  // namespace tolka::formats::ct2
