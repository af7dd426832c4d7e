// For the peer tests: writes the ids that a model gets for each line of standard input.

#include <fmt/ranges.h>

#include <iostream>

#include "core/error.h"
#include "formats/gguf/folder.h"
#include "formats/gguf/vocabulary.h"
#include "formats/stored_model.h"

namespace tolka::formats {
namespace {

// A GGUF file may hold only a vocabulary.
StoredModel read_tokenizer(const Path& path) {
  if (path.extension() != ".gguf") return read_model(path, {});
  StoredModel model;
  const Settings metadata(path, gguf::read_container(path).metadata);
  model.config.decoder.layers = 1;
  model.config.decoder.vocabulary = static_cast<int>(metadata.texts("tokenizer.ggml.tokens").size());
  gguf::read_vocabulary(metadata, model);
  return model;
}

}  // namespace
}  // namespace tolka::formats

int main(int argc, char** argv) try {
  using namespace tolka;
  require(argc == 2, "usage: print_tokens MODEL");
  const formats::StoredModel model = formats::read_tokenizer(argv[1]);
  for (std::string line; std::getline(std::cin, line);) {
    text::Tokens ids = model.source_tokenizer->encode(line);
    ids.insert(ids.begin(), model.source_prefix.begin(), model.source_prefix.end());
    if (model.config.has_encoder() && model.source_has_end) ids.push_back(model.rules.end);
    fmt::print("{}\n", fmt::join(ids, " "));
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
