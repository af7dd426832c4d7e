#include "api/glossary_file.h"

#include <algorithm>

#include "api/column_titles.h"
#include "core/error.h"
#include "text/row_reader.h"

namespace tolka::api {
namespace {

struct Row {
  std::vector<std::string> fields;
  Index line = 0;

  std::string field(size_t column) const { return column < fields.size() ? fields[column] : ""; }
  // A row has at least one field that is not empty, and ends with one.
  size_t first_filled() const {
    const auto is_filled = [](const std::string& text) { return !text.empty(); };
    return std::find_if(fields.begin(), fields.end(), is_filled) - fields.begin();
  }
  bool has_one_field() const { return first_filled() + 1 == fields.size(); }
};
using Rows = std::vector<Row>;

Rows rows_of(std::string_view table) {
  Rows rows;
  text::RowReader reader(text::lines_of(table));
  for (Row row; reader.next(row.fields);) {
    row.line = reader.line_number();
    const bool is_comment = row.has_one_field() && row.fields.back().front() == '#';
    if (!is_comment) rows.push_back(row);
  }
  return rows;
}

// The first row of several fields, if it is a header; else the end. Rows above it are the table's title.
Rows::const_iterator find_header(const Rows& rows) {
  const auto first =
      std::find_if(rows.begin(), rows.end(), [](const Row& row) { return !row.has_one_field(); });
  if (first == rows.end()) return first;
  const std::vector<ColumnTitle> titles = titles_of(first->fields);
  if (titles.empty()) return rows.end();
  // In "bike,Velo,en,de", each row's languages follow its term.
  const bool follow_a_term = std::min(titles[0].column, titles[1].column) >= first->first_filled() + 2 &&
                             (first + 1 == rows.end() || !titles_of(first[1].fields).empty());
  return follow_a_term ? rows.end() : first;
}

}  // namespace

void read_terms(std::string_view table, const std::string& from, const std::string& to,
                const OnTerm& on_term) {
  const Rows rows = rows_of(table);
  if (rows.empty()) return;
  const auto header = find_header(rows);
  auto row = header == rows.end() ? rows.begin() : header;
  try {
    TermColumns columns;
    bool may_have_gaps = false;  // A table of many languages seldom has each term in all.
    if (header != rows.end()) {
      const std::vector<ColumnTitle> titles = titles_of(header->fields);
      columns = choose_columns(titles, from, to);
      may_have_gaps = titles.size() > 2;
    } else {
      columns.source = row->first_filled();
      for (const Row& other : rows) columns.source = std::min(columns.source, other.first_filled());
      columns.target = columns.source + 1;
    }
    for (; row != rows.end(); ++row) {
      if (header != rows.end() && row->fields == header->fields) continue;
      const std::string source = row->field(columns.source);
      const std::string target = row->field(columns.target);
      if ((source.empty() && target.empty()) || (may_have_gaps && (source.empty() || target.empty())))
        continue;
      require(!source.empty(), "the translation '{}' has no term", printable(target));
      require(!target.empty(),
              "'{}' has no translation; a tab, a comma or a semicolon goes between the two, the same on each "
              "line",
              printable(source));
      require((source + target).find('\n') == std::string::npos,
              "a term or its translation has a line break; is a quotation mark missing?");
      on_term(source, target);
    }
  } catch (const Error& error) {
    fail("line {}: {}", row->line, error.what());
  }
}

}  // namespace tolka::api
