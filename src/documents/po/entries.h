// The syntax of PO files.
#pragma once

#include <optional>

#include "documents/source_text.h"

namespace tolka::documents::po {

// A keyword and its strings.
struct Field {
  TextRange range;
  std::string value;
  Index line = 0;
};

struct Entry {
  std::vector<std::string> flags;
  std::optional<size_t> flags_start;  // After the last "#,", which is the only one that msgfmt reads.
  size_t start = 0;                   // Where a line of flags belongs: before "#|" and the keywords.
  std::optional<Field> context;
  Field id;
  std::optional<Field> plural_id;
  std::vector<Field> translations;  // At least one.

  bool is_header() const { return !context && !plural_id && id.value.empty(); }
};

// All but the obsolete ones.
std::vector<Entry> parse_entries(std::string_view text);

// The strings of a field, with their quotation marks.
std::vector<Field> strings_of(std::string_view text, const Field& field);

std::string quoted_string(std::string_view value);
// With a string for each line of the value.
std::string spell_field(std::string_view keyword, std::string_view value, std::string_view line_end);

}  // namespace tolka::documents::po
