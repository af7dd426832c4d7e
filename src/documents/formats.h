// The table of document formats.
#pragma once

#include "documents/document.h"

namespace tolka::documents {

struct Format {
  std::string_view name;                     // As --format takes it.
  std::vector<std::string_view> extensions;  // In lower case, with their dots.
  std::string_view media_type;
  Reader read;
};

// The first is plain text.
const std::vector<Format>& formats();

// Null if no format has it.
const Format* format_of_extension(std::string_view file);

// The format called `name` or, if that is empty, the one of the file's extension. An unknown extension is
// plain text. Throws an OptionError for an unknown name, and for a kind of file that is not supported.
const Format& find_format(std::string_view name, std::string_view file);

}  // namespace tolka::documents
