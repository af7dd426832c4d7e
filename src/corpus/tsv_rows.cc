#include "corpus/tsv_rows.h"

#include <algorithm>
#include <set>

#include "core/error.h"

namespace tolka::corpus {
namespace {

constexpr size_t kSampleBytes = 4 << 20;
constexpr size_t kMaxRowLines = 100;
constexpr Index kTellingCells = 4;  // Fewer may all be quoted by chance.
constexpr std::string_view kListSeparators = ",;";
constexpr const char* kAdvice =
    "if the quotes are text, make two files with `cut -f1` and `cut -f2`, for the source and the target";

void split_at_tabs(std::string_view line, std::vector<std::string>& cells) {
  cells.resize(std::count(line.begin(), line.end(), '\t') + 1);
  for (std::string& cell : cells) {
    cell = line.substr(0, line.find('\t'));
    line.remove_prefix(std::min(cell.size() + 1, line.size()));
  }
}

}  // namespace

void TsvRows::Evidence::add(const std::string& text, bool is_quoted) {
  if (is_quoted) {
    ++quoted;
    if (text.find('"') != std::string::npos) ++escaped;
  } else if (width > 0 && text.find_first_not_of("0123456789+-.e ") != std::string::npos) {
    ++bare;
  }
  for (size_t i = 0; i < kListSeparators.size(); ++i) {
    if (text.find(kListSeparators[i]) != std::string::npos) ++(is_quoted ? quoted_lists : bare_lists)[i];
  }
}

bool TsvRows::has_line(size_t index) {
  for (std::string line; ahead_.size() <= index && reader_.next(line);) ahead_.push_back(std::move(line));
  return index < ahead_.size();
}

// The number of lines that the row takes, or 0 if no spreadsheet would write it so.
size_t TsvRows::parse_quoted(size_t first, std::vector<Cell>& cells) {
  cells.assign(1, {});
  bool is_open = false;
  for (size_t count = 1; count <= kMaxRowLines && has_line(first + count - 1); ++count) {
    const std::string& line = ahead_[first + count - 1];
    for (size_t at = 0; at < line.size(); ++at) {
      Cell& cell = cells.back();
      const char letter = line[at];
      if (is_open) {
        is_open = letter != '"' || line[at + 1] == '"';
        if (is_open) cell.text += letter == '\t' ? ' ' : letter;
        if (is_open && letter == '"') ++at;
      } else if (letter == '\t') {
        cells.emplace_back();
      } else if (cell.is_quoted || (letter == '"' && !cell.text.empty())) {
        return 0;
      } else if (letter == '"') {
        is_open = cell.is_quoted = true;
      } else {
        cell.text += letter;
      }
    }
    if (!is_open) return count;
    if (!reads_ahead_ && quotes_ == Quotes::kUnknown) break;
    cells.back().text += ' ';
  }
  return 0;
}

// Adds the row to the evidence, and returns the number of its lines.
size_t TsvRows::weigh_row(size_t first) {
  std::vector<Cell> cells;
  const size_t count = parse_quoted(first, cells);
  std::set<size_t> widths;
  for (size_t i = first; i < first + count; ++i) {
    if (!ahead_[i].empty()) widths.insert(std::count(ahead_[i].begin(), ahead_[i].end(), '\t') + 1);
  }
  const bool spans = count > 1 || (!widths.empty() && *widths.begin() != cells.size());
  // Speech may start on one line and end on another, but those then have the usual number of tabs.
  const bool has_usual_tabs =
      widths.size() == 1 && (evidence_.width == 0 || widths.count(evidence_.width) == 1);
  const bool is_speech = spans && (cells.size() < 2 || (count > 1 && has_usual_tabs));
  if (count == 0 || is_speech) {
    if (evidence_.stray++ == 0) evidence_.first_stray_line = lines_taken_ + static_cast<Index>(first) + 1;
    return 1;
  }
  if (spans) ++evidence_.escaped;
  for (const Cell& cell : cells) evidence_.add(cell.text, cell.is_quoted);
  if (evidence_.width == 0 && cells.size() > 1) evidence_.width = cells.size();
  return count;
}

TsvRows::Quotes TsvRows::decide() {
  const size_t sample_bytes = reads_ahead_ ? kSampleBytes : 1;
  for (size_t next = 0, bytes = 0; bytes < sample_bytes && has_line(next);) {
    for (size_t count = weigh_row(next); count > 0; --count)
      bytes += sizeof(std::string) + ahead_[next++].size();
  }
  const Evidence& seen = evidence_;
  bool follows_rule = seen.bare == 0;
  for (size_t i = 0; i < kListSeparators.size(); ++i)
    follows_rule = follows_rule || (seen.quoted_lists[i] == seen.quoted && seen.bare_lists[i] == 0);
  if (seen.stray > 0) {
    require(seen.escaped <= seen.stray && (!follows_rule || seen.quoted <= seen.stray + kTellingCells),
            "{}, line {}: most cells with quotes are written as by a spreadsheet, but one here is not; put "
            "quotes around it and double those within, or, {}",
            reader_.name(), seen.first_stray_line, kAdvice);
    return Quotes::kText;
  }
  if (seen.escaped > 0) return Quotes::kSpreadsheet;
  if (!follows_rule) return Quotes::kText;
  require(seen.quoted >= kTellingCells,
          "{}, line {}: the quotes around a cell may be a spreadsheet's; if so, remove them, and {}",
          reader_.name(), row_line_, kAdvice);
  return Quotes::kSpreadsheet;
}

bool TsvRows::next(std::vector<std::string>& cells) {
  if (!has_line(0)) return false;
  row_line_ = lines_taken_ + 1;
  const bool has_quote = ahead_.front().find('"') != std::string::npos;
  if (has_quote && quotes_ == Quotes::kUnknown) quotes_ = decide();
  size_t count = 1;
  if (has_quote && quotes_ == Quotes::kSpreadsheet) {
    std::vector<Cell> parsed;
    count = parse_quoted(0, parsed);
    require(count > 0,
            "{}, line {}: the cells before are quoted as by a spreadsheet, but one here is not; put quotes "
            "around it and double those within, or, {}",
            reader_.name(), row_line_, kAdvice);
    cells.clear();
    for (Cell& cell : parsed) cells.push_back(std::move(cell.text));
  } else {
    split_at_tabs(ahead_.front(), cells);
    if (quotes_ == Quotes::kUnknown) {
      for (const std::string& cell : cells) evidence_.add(cell, /*is_quoted=*/false);
      if (evidence_.width == 0 && cells.size() > 1) evidence_.width = cells.size();
    }
  }
  ahead_.erase(ahead_.begin(), ahead_.begin() + static_cast<Index>(count));
  lines_taken_ += static_cast<Index>(count);
  return true;
}

}  // namespace tolka::corpus
