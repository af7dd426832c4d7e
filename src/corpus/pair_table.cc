#include "corpus/pair_table.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

constexpr Index kMaxTitleLines = 20;
constexpr const char* kForm =
    "a line is a source, a tab and a target, and perhaps a tab and weights; other columns need a header, "
    "such as id, source and target";

bool is_filled(const std::string& cell) {
  return !text::is_blank(cell);
}

// Without the blank cells at the end.
size_t filled_width(const std::vector<std::string>& cells) {
  return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), is_filled);
}

}  // namespace

bool PairTable::next(std::string& source, std::string& target, std::string& weights) {
  do {
    if (!rows_.next(cells_)) {
      refuse_title();
      return false;
    }
  } while (cells_ == header_ || take_header());

  const auto filled = std::count_if(cells_.begin(), cells_.end(), is_filled);
  if (width_ == 0 && filled > 1) find_columns();
  if (width_ == 0 && filled == 1 && cells_.size() == 1 && title_line_ == 0) title_line_ = line_number();
  if (line_number() > title_line_ + kMaxTitleLines) refuse_title();
  if (filled == 0 || (width_ == 0 && cells_.size() == 1)) {
    source = target = weights = "";
    return true;
  }
  if (width_ > 0) check_width();
  source.swap(cells_[source_]);
  target.swap(cells_[target_]);
  weights = weights_ ? cells_[*weights_] : "";
  return true;
}

// Only the first row with two filled cells can be one.
bool PairTable::take_header() {
  if (width_ > 0 || !read_header_ || std::count_if(cells_.begin(), cells_.end(), is_filled) < 2) return false;
  std::vector<std::string> titles;
  titles.reserve(cells_.size());
  for (const std::string& cell : cells_) titles.emplace_back(text::trim(cell));
  try {
    const auto columns = read_header_(titles);
    if (!columns) return false;
    std::tie(source_, target_) = *columns;
  } catch (const Error& error) {
    fail("{}, line {}: {}", name_, line_number(), error.what());
  }
  for (size_t i = 0; i < titles.size(); ++i) {
    const std::string title = lower_case(titles[i]);
    if (title == "weight" || title == "weights") weights_ = i;
  }
  header_ = cells_;
  width_ = filled_width(cells_);
  title_line_ = 0;
  return true;
}

void PairTable::find_columns() {
  refuse_title();
  require(filled_width(cells_) <= 3, "{}, line {}: found {} tabs, but {}", name_, line_number(),
          cells_.size() - 1, kForm);
  width_ = std::min<size_t>(cells_.size(), 3);
  if (width_ == 3) weights_ = 2;
}

void PairTable::check_width() const {
  require(
      cells_.size() >= width_ && filled_width(cells_) <= width_,
      "{}, line {}: found {} tabs, but the lines before have {}; tabs belong between fields and nowhere else",
      name_, line_number(), cells_.size() - 1, width_ - 1);
}

void PairTable::refuse_title() const {
  require(title_line_ == 0, "{}, line {}: found 0 tabs, but {}", name_, title_line_, kForm);
}

}  // namespace tolka::corpus
