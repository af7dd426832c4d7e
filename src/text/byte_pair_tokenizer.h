#pragma once

#include "core/error.h"
#include "text/tokenizer_json.h"

namespace tolka::text {

// Reads the tokenizer of a model that, like GPT-2 and the language models that Tolka trains, has no token
// around its texts. One that would add any is refused.
struct BytePairTokenizer {
  static std::shared_ptr<const Tokenizer> read(const FileSet& files) {
    std::shared_ptr<const Tokenizer> tokenizer = read_tokenizer_json(files);
    const Frame frame = tokenizer->frame();
    require(frame.before.empty() && frame.after.empty(),
            "the tokenizer in {} puts tokens around each text (by \"post_processor\", \"add_bos_token\" or "
            "\"add_eos_token\"), which is not supported for this kind of model",
            files.folder.string());
    return tokenizer;
  }

  static std::shared_ptr<const Tokenizer> read(const Path& folder) {
    const FileContents contents = read_files(folder, tokenizer_json_file_names());
    return read({contents, folder});
  }
};

}  // namespace tolka::text
