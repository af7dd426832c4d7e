// Usage: rewrite_document FILE TARGET copy|capitals|list|SEED [ENCODING]
// Writes the file as a fake translator would leave it; a seed scrambles it. `list` gives its passages as
// JSON.

#include <iostream>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/files.h"
#include "documents/formats.h"
#include "support/fake_translation.h"

namespace tolka::testing {
namespace {

// Pairs are «...», objects ‹...›, anchors ¤ and wraps ¶.
nlohmann::json listed(const std::vector<documents::Passage>& passages) {
  nlohmann::json list = nlohmann::json::array();
  for (const documents::Passage& passage : passages) {
    std::string text;
    for (const Inline& item : passage.content) {
      const std::string spellings[] = {item.text, "«", "»", "‹" + item.text + "›", "¤", "¶"};
      text += spellings[item.kind];
    }
    list.push_back({{"text", text}, {"line", passage.line}, {"part", passage.part}});
  }
  return list;
}

std::string rewritten(const std::string& file, const documents::ReadOptions& options,
                      const std::string& mode) {
  const auto document =
      documents::find_format("", file).read(read_file(file, documents::kMaxDocumentBytes), options);
  if (mode == "list") return listed(document->passages).dump();
  std::mt19937 random(mode == "copy" || mode == "capitals" ? 0 : std::stoi(mode));
  std::vector<Inlines> translations;
  for (const documents::Passage& passage : document->passages) {
    translations.push_back(mode == "copy"       ? passage.content
                           : mode == "capitals" ? in_capitals(passage.content)
                                                : scrambled(passage.content, random));
  }
  return document->write(translations);
}

}  // namespace
}  // namespace tolka::testing

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  try {
    std::cout << tolka::testing::rewritten(argv[1], {argc > 4 ? argv[4] : "", argv[2]}, argv[3]);
  } catch (const tolka::Error& error) {
    std::cerr << "tolka: error: " << error.what() << '\n';
    return 1;
  }
}
