#pragma once

#include "formats/marian/options.h"
#include "formats/marian/vocabulary.h"
#include "formats/stored_model.h"

namespace tolka::formats::marian {

// Gives a model that has its config its tokenizers and token rules, from the two vocabularies and from the
// source.spm, target.spm and preprocess.sh that an OPUS-MT release has in `folder`. With an empty `folder`,
// text is what Marian itself takes.
void read_text_files(const Path& folder, const Path& source, const Path& target, const Options& options,
                     StoredModel& model);

// A vocabulary's file, of the kind that its suffix says. A map or a list is cut at `size`.
Pieces read_vocabulary(const Path& file, int size = kMaxVocabulary);

// Whether Marian's decoder never chooses this piece unless it is told to: <unk>, or a control byte.
bool is_banned_by_default(std::string_view piece);

}  // namespace tolka::formats::marian
