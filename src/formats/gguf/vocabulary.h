#pragma once

#include "formats/settings.h"
#include "formats/stored_model.h"

namespace tolka::formats::gguf {

// Sets the tokenizer, with the chat template, and the tokens that start and end a text. The config is set.
void read_vocabulary(const Settings& metadata, StoredModel& model);

// The tokenizer.json, tokenizer_config.json and chat_template.jinja that the metadata stands for.
TokenizerFiles tokenizer_files_of(const Settings& metadata);

}  // namespace tolka::formats::gguf
