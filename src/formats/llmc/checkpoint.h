// llm.c's GPT-2 checkpoints.
#pragma once

#include "formats/containers/file_bytes.h"
#include "formats/stored_model.h"

namespace tolka::formats::llmc {

// `start` is the first bytes of a file.
bool is_checkpoint(std::string_view start);

// A model with no tokenizer or token rules. Errors do not name the file.
StoredModel parse_checkpoint(const FileBytes& file);

// What a state_*.bin holds of a model's training.
struct TrainingState {
  model::ParameterSource first_moments;
  model::ParameterSource second_moments;
  model::ParameterSource weights;  // Optional: those in float32.
};

// Errors do not name the file.
TrainingState parse_state(const FileBytes& file, const model::Config& config);

// llm.c's network at these sizes.
model::Config config_of(int positions, int vocabulary, int layers, int heads, int width);
// In a checkpoint, with the rows that pad the vocabulary.
Index stored_values(const model::Config& config);

// Throws the reason unless llm.c's network is this one.
void require_expressible(const model::Config& config);
// `dtype` is float32 or bfloat16.
void write_checkpoint(const Path& path, const StoredModel& model, DType dtype);

}  // namespace tolka::formats::llmc
