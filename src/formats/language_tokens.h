#pragma once

#include <string_view>

namespace tolka::formats {

// The code in a token such as "de_DE", "deu_Latn" or "__de__". Empty for any other piece.
std::string_view language_of_token(std::string_view piece);

}  // namespace tolka::formats
