#pragma once

#include <string_view>
#include <vector>

#include "text/spacing.h"

namespace tolka::serve {

// A longer sentence is cut, so that no one part of a request can fill the batch.
constexpr size_t kMaxSentenceBytes = 2048;

// What is to be translated of a text: views into it, in order, none of which crosses a line's end or a tab.
// What has no letter, such as a rule, a number or an emoji, is left out.
std::vector<std::string_view> sentences_of(std::string_view text);

// `text` with each of its `sentences` replaced by translation(i).
template <typename Translation>
std::string with_translations(std::string_view text, const std::vector<std::string_view>& sentences,
                              const Translation& translation) {
  std::string result;
  size_t done = 0;
  for (size_t i = 0; i < sentences.size(); ++i) {
    const auto start = static_cast<size_t>(sentences[i].data() - text.data());
    result += text.substr(done, start - done);
    if (i > 0 && start == done && !text::ends_without_space(result)) result += ' ';
    result += translation(i);
    done = start + sentences[i].size();
  }
  return result += text.substr(done);
}

}  // namespace tolka::serve
