#pragma once

#include <string_view>

namespace tolka::api {

struct Language {
  std::string_view two_letters;    // ISO 639-1.
  std::string_view three_letters;  // ISO 639-3.
  std::string_view member;         // For a macrolanguage, the code of the member that is usually meant.
  std::string_view name;           // In English.
};

// By any of its codes or its name, in any case. Null if it is not among the languages that we list.
const Language* find_language(std::string_view code);

}  // namespace tolka::api
