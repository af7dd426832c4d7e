// An llm.c checkpoint with its tokenizer.
#pragma once

#include "formats/stored_model.h"

namespace tolka::formats::llmc {

bool is_file(const Path& file);
bool is_folder(const Path& folder);

StoredModel read_file(const Path& file);
// Of a training run's checkpoints, the last complete one.
StoredModel read_folder(const Path& folder);

// Writes model.bin and gpt2_tokenizer.bin into a folder that exists. A model that llm.c cannot express is
// refused with the reason.
void write_folder(const Path& folder, const StoredModel& model);
void write_bfloat16_folder(const Path& folder, const StoredModel& model);

}  // namespace tolka::formats::llmc
