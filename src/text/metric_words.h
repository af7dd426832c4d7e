// How BLEU and chrF cut a line up. White space is what Python takes for it, as sacrebleu is the standard.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tolka::text {

// By the rules of NIST's mteval-v13a, which set ASCII punctuation apart unless it is part of a number.
std::vector<std::string> words_13a(std::string_view line);

// All but the white space.
std::u32string visible_characters(std::string_view line);

}  // namespace tolka::text
