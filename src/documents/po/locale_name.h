#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tolka::documents::po {

// The parts of a BCP 47 tag or a POSIX locale's name.
struct LocaleName {
  std::string language;  // "pt"
  std::string script;    // "Latn", or empty.
  std::string region;    // "BR", or empty.

  // As gettext spells it: "pt_BR", "sr@latin", "zh_TW".
  std::string posix() const;
  // Whether text in one cannot serve as text in the other. A part that only one of them states is no
  // conflict.
  bool conflicts_with(const LocaleName& other) const;
};

// Nothing unless it starts with a code of two or three letters.
std::optional<LocaleName> parse_locale_name(std::string_view name);

}  // namespace tolka::documents::po
