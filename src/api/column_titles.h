// The header of a table of terms: which columns hold the source and the target.
#pragma once

#include <string>
#include <vector>

namespace tolka::api {

struct ColumnTitle {
  enum Side { kEither, kSource, kTarget };

  size_t column = 0;
  std::string text;
  std::string language;  // A BCP 47 tag, or empty.
  Side side = kEither;
};

// The cells of `row` that name different languages, or the two sides. Empty unless there are two or more, as
// the row is then no header: "German, Deutsch" names one language twice.
std::vector<ColumnTitle> titles_of(const std::vector<std::string>& row);

struct TermColumns {
  size_t source = 0;
  size_t target = 1;
};

// `from` and `to` count only if they are languages. Throws an Error if the titles contradict them, or leave
// the choice open.
TermColumns choose_columns(const std::vector<ColumnTitle>& titles, const std::string& from,
                           const std::string& to);

}  // namespace tolka::api
