#include "report/differences.h"

#include <algorithm>
#include <vector>

#include "report/page.h"
#include "text/spacing.h"

namespace tolka::report {
namespace {

std::vector<std::string_view> words_of(std::string_view line) {
  const auto joins = [](char32_t code) {
    return (text::is_letter(code) || text::is_digit(code) || text::is_mark(code)) && !text::is_unspaced(code);
  };
  std::vector<std::string_view> words;
  for (size_t at = 0; at < line.size();) {
    const size_t start = at;
    const text::Character first = text::character_at(line, at);
    for (at += first.size; joins(first.code) && joins(text::character_at(line, at).code);)
      at += text::character_at(line, at).size;
    if (!text::is_space(first.code)) words.push_back(line.substr(start, at - start));
  }
  return words;
}

std::vector<bool> find_shared(const std::vector<std::string_view>& ours,
                              const std::vector<std::string_view>& theirs) {
  // Of the words from i and from j on.
  std::vector<std::vector<int>> longest(ours.size() + 1, std::vector<int>(theirs.size() + 1));
  for (size_t i = ours.size(); i-- > 0;) {
    for (size_t j = theirs.size(); j-- > 0;)
      longest[i][j] =
          ours[i] == theirs[j] ? longest[i + 1][j + 1] + 1 : std::max(longest[i + 1][j], longest[i][j + 1]);
  }
  std::vector<bool> is_shared(ours.size());
  for (size_t i = 0, j = 0; i < ours.size() && j < theirs.size();) {
    if (ours[i] == theirs[j]) {
      is_shared[i++] = true;
      ++j;
    } else {
      ++(longest[i + 1][j] >= longest[i][j + 1] ? i : j);
    }
  }
  return is_shared;
}

}  // namespace

std::string with_differences_marked(std::string_view text, std::string_view other) {
  const std::vector<std::string_view> words = words_of(text);
  const std::vector<bool> is_shared = find_shared(words, words_of(other));
  std::string html;
  const char* done = text.data();
  const auto copy_until = [&](const char* end) {
    html += escaped({done, end});
    done = end;
  };
  for (size_t i = 0; i < words.size(); ++i) {
    if (is_shared[i]) continue;
    copy_until(words[i].data());
    while (i + 1 < words.size() && !is_shared[i + 1]) ++i;
    html += "<mark>";
    copy_until(words[i].data() + words[i].size());
    html += "</mark>";
  }
  copy_until(text.data() + text.size());
  return html;
}

}  // namespace tolka::report
