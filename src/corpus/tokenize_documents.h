#pragma once

#include "corpus/documents.h"
#include "corpus/progress.h"
#include "corpus/token_source.h"

namespace tolka::text {
class Tokenizer;
}

namespace tolka::corpus {

struct DocumentCounts {
  Index documents = 0;
  Index tokens = 0;  // With the end-of-text tokens.
};

// Gives `write` the tokens of all documents in order, with `end_of_text` before each, packed in
// token_width(the tokenizer's pieces) bytes each. 0 threads means one for each core. Throws if there is no
// text.
//
// Long documents are cut between a word and the white space after it, where GPT-2's tokenizer cuts too.
DocumentCounts tokenize_documents(const DocumentFiles& files, const text::Tokenizer& tokenizer,
                                  int end_of_text, int threads,
                                  const std::function<void(std::string_view)>& write,
                                  const Progress& progress = {});

// The same, into a temporary file in `work_folder`. The fingerprint covers every token.
TokenSource tokenize_to_source(const DocumentFiles& files, const text::Tokenizer& tokenizer, int end_of_text,
                               const Path& work_folder, int threads, const Progress& progress = {});

}  // namespace tolka::corpus
