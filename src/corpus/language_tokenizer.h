#pragma once

#include <memory>

#include "core/files.h"
#include "hub/progress.h"
#include "text/tokenizer.h"

namespace tolka::corpus {

constexpr const char* kDefaultLanguageTokenizer = "openai-community/gpt2";

struct LanguageTokenizer {
  std::shared_ptr<const text::Tokenizer> tokenizer;
  int end_of_text = 0;
  Path folder;  // Holds the tokenizer's files.
};

// A language model's tokenizer. `name` is a folder, a file in one, or, if there is no such path, a name on
// the Hugging Face hub, from which no weights are fetched.
LanguageTokenizer load_language_tokenizer(const std::string& name, const hub::Progress& progress = {});

}  // namespace tolka::corpus
