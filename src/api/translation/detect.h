#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tolka::api {

struct Detection {
  std::string language;
  int confidence = 0;    // Up to 100.
  bool is_sure = false;  // There is enough text, and nearly all of it is in this language.
};

// Whether this build has CLD2.
bool can_detect_languages();

// By CLD2, with the likeliest first. If it finds none, that is English with a confidence of 0, as in
// LibreTranslate. The `likely` languages win where a text is too short to tell.
std::vector<Detection> detect_languages(std::string_view text, const std::vector<std::string>& likely);

}  // namespace tolka::api
