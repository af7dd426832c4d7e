// What `clean` knows of languages, numbers and addresses.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tolka::distill {

bool have_other_numbers(std::string_view source, std::string_view target);
bool have_other_urls(std::string_view source, std::string_view target);

// Finds lines that are not in the language of their side of a corpus.
class LanguageCheck {
 public:
  // It passes all.
  LanguageCheck() = default;
  // `code` may be empty, for the language of nearly all of the sample. If most of the sample is not found to
  // be in that language, which the detector may not know, this passes all too, and `remark` says why.
  LanguageCheck(const std::string& code, const std::vector<std::string_view>& sample);

  bool is_foreign(std::string_view line) const;

  std::string remark;

 private:
  std::string language_;
};

}  // namespace tolka::distill
