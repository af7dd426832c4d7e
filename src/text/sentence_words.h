// The words that tell whether a sentence ends. All are given in lower case, and without their last full stop.
#pragma once

#include <string_view>

namespace tolka::text {

// Never ends a sentence, in any case: "dr", "bzw", "e.g".
bool is_leading_abbreviation(std::string_view word);
// The same, but only if it has a capital, as it is also a word or a unit: "gen", "ms".
bool is_capitalized_title(std::string_view word);
// May end a sentence: "inc", "jr".
bool is_trailing_abbreviation(std::string_view word);
// Ends one if a capital follows: "etc", "usw".
bool is_et_cetera(std::string_view word);
// An abbreviation only before a number: "no", "fig".
bool introduces_number(std::string_view word);

bool precedes_german_ordinal(std::string_view word);
bool follows_german_ordinal(std::string_view word);

// Often starts a sentence, and is no name: "the", "however".
bool is_sentence_starter(std::string_view word);
// Of those, one that seldom follows an abbreviation, so that it needs no capital to start a sentence.
bool is_strong_sentence_starter(std::string_view word);
bool is_third_person_pronoun(std::string_view word);

// Thai and Lao put spaces between sentences and between some phrases, and none between words. These look at
// the first or last word of a run of letters.
bool ends_with_polite_particle(std::string_view run);
bool ends_with_connective(std::string_view run);
bool starts_with_connective(std::string_view run);
bool starts_with_subordinator(std::string_view run);

}  // namespace tolka::text
