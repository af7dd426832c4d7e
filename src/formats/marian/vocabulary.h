// Marian's vocabularies of pieces: a YAML or JSON map from piece to id, or a list with one piece a line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tolka::formats::marian {

// Pieces are bytes, and an unused id has an empty one. Errors give the line, but not the file.
using Pieces = std::vector<std::string>;

// Ids from `size` on are dropped, as in Marian. This is no YAML library's job: real vocabularies hold control
// characters, U+0085 and broken UTF-8, which a conforming parser refuses or takes for line ends.
Pieces parse_vocabulary_map(std::string_view text, int size);
Pieces parse_vocabulary_list(std::string_view text, int size);

// Whether it has a character beyond the C0 controls that YAML parsers refuse, or take for a line end.
bool has_yaml_hazard(std::string_view text);
// In double quotes, with escapes for those and for the controls.
std::string yaml_quoted(std::string_view text);
// `piece: id`, with the piece in quotes and a line end.
std::string vocabulary_entry(std::string_view piece, size_t id);
std::string vocabulary_map_text(const Pieces& pieces);

// What the preprocess.sh of an OPUS-MT release does to characters, as the text of source_replacements.json.
std::string opus_replacements();

}  // namespace tolka::formats::marian
