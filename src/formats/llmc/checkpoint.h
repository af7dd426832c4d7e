// llm.c's GPT-2 checkpoints.
#pragma once

#include "formats/file_bytes.h"
#include "formats/stored_model.h"

namespace tolka::formats::llmc {

// `start` is the first bytes of a file.
bool is_checkpoint(std::string_view start);

// A model with no tokenizer or token rules. Errors do not name the file.
StoredModel parse_checkpoint(const FileBytes& file);

// Throws the reason unless llm.c's network is this one.
void require_expressible(const model::Config& config);
// `dtype` is float32 or bfloat16.
void write_checkpoint(const Path& path, const StoredModel& model, DType dtype);

}  // namespace tolka::formats::llmc
