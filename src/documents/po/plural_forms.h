#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "documents/po/locale_name.h"

namespace tolka::documents::po {

// The numbers that a plural form serves.
enum class FormUse {
  kOnlyOne,
  kSingular,  // Those that take the grammatical singular, such as 0 and 1 in French, or 1 and 21 in Russian.
  kPlural,
};

// The forms of a Plural-Forms field, such as "nplurals=2; plural=(n != 1);". Nothing if it is invalid.
std::optional<std::vector<FormUse>> parse_plural_forms(std::string_view field);

// The field that a language's catalogues usually have. Empty if it is unknown.
std::string_view usual_plural_forms(const LocaleName& locale);

}  // namespace tolka::documents::po
