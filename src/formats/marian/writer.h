#pragma once

#include "formats/stored_model.h"

namespace tolka::formats::marian {

// Writes model.npz, the vocabularies and decoder.yml into a folder that exists. A model that Marian cannot
// express is refused with the reason.
void write_folder(const Path& folder, const StoredModel& model);
// The same with model.intgemm8.bin.
void write_int8_folder(const Path& folder, const StoredModel& model);

// Writes the three files that Firefox loads, and a config.yml for its engine. The model has a shortlist of
// `shortlist_size`, and one SentencePiece vocabulary and table for all. `pair` is such as "ende".
// `input_limits` has, by parameter, the largest value that each matrix is to multiply.
void write_firefox_folder(const Path& folder, const StoredModel& model, const std::string& pair,
                          int shortlist_size, const std::map<std::string, float>& input_limits);

// The .npz alone. It needs no vocabulary of any particular kind.
void write_weights(const Path& file, const StoredModel& model);

// The same weights under Marian's sinusoids, norm epsilon and first input of zeros. transformers' MarianMT
// and Tolka's own translators differ from Marian in these, and so give somewhat different results.
StoredModel approximate(StoredModel model);

}  // namespace tolka::formats::marian
