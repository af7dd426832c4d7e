#include "console/nearest_word.h"

#include <algorithm>
#include <cctype>
#include <cstdint>

namespace tolka::cli {
namespace {

constexpr size_t kLongestWord = 64;

std::string folded(const std::string& word) {
  std::string result = word.substr(std::min(word.find_first_not_of('-'), word.size()), kLongestWord);
  for (char& c : result) c = c == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

// The edit distance, in which a swap of neighbours counts as one edit.
size_t edits_between(const std::string& a, const std::string& b) {
  std::vector<std::vector<size_t>> edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& least = edits[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      least = std::min(
          {edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        least = std::min(least, edits[i - 2][j - 2] + 1);
    }
  }
  return edits[a.size()][b.size()];
}

// As "max-len" is of "max-length", and "beam" of "num-beams".
bool is_part_of(const std::string& part, const std::string& whole) {
  return part.size() >= 3 && ("-" + whole).find("-" + part) != std::string::npos;
}

}  // namespace

std::string did_you_mean(const std::string& typed, const std::vector<std::string>& words) {
  const std::string given = folded(typed);
  const std::string* nearest = nullptr;
  size_t fewest = SIZE_MAX;
  for (const std::string& word : words) {
    const std::string known = folded(word);
    const size_t edits = edits_between(given, known);
    const bool is_like = edits <= std::max(given.size(), known.size()) / 3 || is_part_of(given, known) ||
                         is_part_of(known, given);
    if (!is_like || edits >= fewest) continue;
    nearest = &word;
    fewest = edits;
  }
  return nearest != nullptr ? "; did you mean " + *nearest + "?" : "";
}

}  // namespace tolka::cli
