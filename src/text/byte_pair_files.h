#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/files.h"
#include "text/byte_pair_merges.h"
#include "text/file_set.h"

namespace tolka::text {

// What a tokenizer's files say, checked: every id here has a piece, and no two pieces share one.
struct BytePairVocabulary {
  Path file;  // For messages.
  std::vector<std::string> pieces;
  std::unordered_map<std::string, int32_t> ids;
  std::vector<Merge> merges;
  Tokens special;
  bool add_prefix_space = false;
};

// Reads a Hugging Face folder's tokenizer.json or, without one, its vocab.json and merges.txt. Refuses by
// name whatever would make the ids differ from those of plain byte-level BPE with GPT-2's words.
BytePairVocabulary read_byte_pair_files(const FileSet& files);
std::vector<std::string> byte_pair_file_names();

}  // namespace tolka::text
