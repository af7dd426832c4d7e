#pragma once

#include <string_view>

namespace tolka::formats {

// The code in a token such as "de_DE", "deu_Latn" or "__de__". Empty for any other piece.
std::string_view language_of_token(std::string_view piece);

// The code in a tag of OPUS-MT's, such as ">>deu<<". Empty for any other piece.
std::string_view language_of_opus_tag(std::string_view piece);

// The code in a tag of MADLAD-400's, such as "<2de>" or "<2zh_Hant>". Empty for any other piece, and for its
// tags that name only a script, a region or a task.
std::string_view language_of_madlad_tag(std::string_view piece);

}  // namespace tolka::formats
