#include "api/pair_columns.h"

#include "api/column_titles.h"

namespace tolka::api {

std::optional<std::pair<size_t, size_t>> pair_columns(const std::vector<std::string>& row,
                                                      const std::string& from, const std::string& to) {
  const std::vector<ColumnTitle> titles = titles_of(row);
  if (titles.empty()) return std::nullopt;
  const TermColumns columns = choose_columns(titles, from, to);
  return std::pair(columns.source, columns.target);
}

}  // namespace tolka::api
