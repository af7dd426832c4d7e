// Finds the translation in what a language model wrote for a source of one line.
#pragma once

#include <string>
#include <string_view>

namespace tolka::api {

// Whether the translation's line has ended, so that all that follows is a remark.
bool has_translation(std::string_view answer, std::string_view source);

// Without an introduction, a label, notes, and quotation marks or emphasis that the source lacks.
std::string translation_in(std::string_view answer, std::string_view source, std::string_view language_name);

// Whether it seems to be a reply to the source, or still in its language. `target` is a BCP 47 tag.
bool is_reply(std::string_view translation, std::string_view source, const std::string& target);

}  // namespace tolka::api
