#pragma once

#include <map>

#include "documents/po/entries.h"

namespace tolka::documents::po {

// The iconv name of the charset that a catalogue's bytes declare. Empty for UTF-8, ASCII or none.
std::string declared_encoding(std::string_view bytes);

// The entry with an empty msgid, whose lines are "Name: value".
class Header {
 public:
  // `entry` is null if the catalogue has no header.
  Header(std::string_view text, const Entry* entry);

  // Empty if it is absent.
  std::string get(std::string_view name) const;
  void set(const std::string& name, std::string_view value);
  void set_charset_to_utf8();

  // Rewrites only the lines that have changed.
  std::vector<Replacement> replacements(std::string_view line_end) const;

 private:
  std::vector<Field> lines_;  // Each joins strings up to one that ends in a line feed.
  size_t end_ = 0;
  bool exists_;
  std::map<std::string, std::string> changes_;
};

}  // namespace tolka::documents::po
