// What a page says of its own encoding and language.
#pragma once

#include "documents/html/segments.h"

namespace tolka::documents::html {

// The page in UTF-8. Without a byte-order mark or an `encoding`, one that is not UTF-8 is read as it
// declares.
std::string decoded_page(std::string_view bytes, const std::string& encoding);

// Where the page names its encoding: in <meta>, or in the XML declaration.
std::vector<TextRange> find_charsets(std::string_view source, const std::vector<Token>& tokens);

// Sets `lang` and `dir` on the tag <html>, which is `root`, and on the other tags that state them.
std::vector<Replacement> language_edits(std::string_view source, const Layout& layout, size_t root,
                                        bool is_xml, const std::string& target);
// The attributes for a root that has none, each after a space.
std::string language_attributes(const std::string& target);

}  // namespace tolka::documents::html
