#include "cli/review.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "text/unicode.h"

namespace tolka::cli {
namespace {

constexpr Index kMaxWarnings = 10;

std::string on_one_line(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
  return text;
}

template <typename Item>
std::string row_of(const Item& item, const std::string& reason) {
  const std::string place = (item.part.empty() ? "" : item.part + ":") + std::to_string(item.line);
  return fmt::format("{}\t{}\t{}\t{}", cell_of(place), cell_of(reason), cell_of(item.source),
                     cell_of(item.translation));
}

}  // namespace

std::string cell_of(const std::string& text) {
  std::string cell = on_one_line(text);
  if (!cell.empty() && text::is_one_of(cell.front(), U"=+-@")) cell.insert(0, "'");
  if (cell.find('"') == std::string::npos) return cell;
  text::replace_all(cell, "\"", "\"\"");
  return '"' + cell + '"';
}

Review::Review(const std::string& path, const std::string& output, std::string input, Status& status,
               bool is_ranked)
    : path_(path), input_(std::move(input)), status_(status), is_ranked_(is_ranked) {
  if (path.empty()) return;
  const std::vector<std::string> others{output == "-" ? "/dev/stdout" : output};
  file_.emplace(path, others)
      .write_line(fmt::format("line\treason\tsource\ttranslation{}", is_ranked ? "\tscore" : ""));
}

void Review::refuse_if_read() const {
  if (file_) file_->refuse_if_read();
}

void Review::add(const Finding& finding, bool warns) {
  if (file_) is_ranked_ ? findings_.push_back(finding) : file_->write_line(row_of(finding, finding.reason));
  if (!warns || ++warnings_ > kMaxWarnings) return;
  const std::string place = finding.part.empty() ? "line" : printable(finding.part) + ", paragraph";
  status_.say(
      fmt::format("tolka: warning: {}, {} {}: {}", input_, place, finding.line, on_one_line(finding.reason)));
}

void Review::add(const Rating& rating) {
  if (file_) ratings_.push_back(rating);
}

// Findings in sentences that have no rating come first.
void Review::write_ranked() {
  const auto key_of = [](const auto& item) { return std::tuple(item.part, item.line, item.source); };
  std::map<std::tuple<std::string, Index, std::string>, std::string> reasons;
  for (const Rating& rating : ratings_) reasons[key_of(rating)];
  for (const Finding& finding : findings_) {
    const auto found = reasons.find(key_of(finding));
    found == reasons.end() ? file_->write_line(row_of(finding, finding.reason) + "\t")
                           : void(found->second += (found->second.empty() ? "" : "; ") + finding.reason);
  }
  std::stable_sort(ratings_.begin(), ratings_.end(), [](const Rating& a, const Rating& b) {
    return a.lower_is_better ? a.score > b.score : a.score < b.score;
  });
  for (const Rating& rating : ratings_)
    file_->write_line(fmt::format("{}\t{:.4f}", row_of(rating, reasons[key_of(rating)]), rating.score));
}

void Review::close() {
  if (file_ && is_ranked_) write_ranked();
  if (file_) file_->close();
  if (warnings_ <= kMaxWarnings) return;
  status_.say(fmt::format("tolka: warning: {} more findings are not listed; {} lists all",
                          warnings_ - kMaxWarnings, file_ ? path_ : "--review FILE"));
}

}  // namespace tolka::cli
