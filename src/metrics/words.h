// How the string metrics cut a line up. sacreBLEU is the standard, so white space and lower case are
// Python's, and its quirks are kept. Each function that gives a string puts spaces between the words.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tolka::metrics {

// One of BLEU's tokenizers.
struct Tokenization {
  std::string name;
  std::function<std::string(std::string_view)> spaced;
};

// 13a, intl, zh, char, none, or the file of a SentencePiece model.
Tokenization tokenization_named(const std::string& name);

// What suits an ISO 15924 script: zh for Chinese, char for Korean and for the others that have no spaces
// between words, and else 13a.
const char* tokenization_for_script(std::string_view script);
// The same, by the letters of a sample.
const char* tokenization_for_text(const std::vector<std::string_view>& lines);

// chrF++ takes one ASCII punctuation mark off each word: the last, or else the first.
std::string spaced_for_chrf(std::string_view line);
// In lower case. With `is_asian`, as TERCOM normalises it, with Chinese characters apart.
std::string spaced_for_ter(std::string_view line, bool is_asian);

std::vector<std::string_view> split_words(std::string_view spaced);
// All but the white space.
std::u32string visible_characters(std::string_view line);

}  // namespace tolka::metrics
