#pragma once

#include <memory>

#include "text/file_set.h"
#include "text/tokenizer.h"

namespace tolka::text {

// All the files that read_tokenizer_json may use.
std::vector<std::string> tokenizer_json_file_names();

// Hugging Face's tokenizer.json or, without one, the vocab.json and merges.txt that came before it. A stage
// or setting that is not supported is refused by name; those for truncation and padding are left to the
// caller. `clean_up_spaces` is tokenizer_config.json's clean_up_tokenization_spaces.
std::shared_ptr<const Tokenizer> read_tokenizer_json(const FileSet& files, bool clean_up_spaces = false);

}  // namespace tolka::text
