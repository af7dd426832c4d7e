#include "cli/review.h"

#include <algorithm>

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

// A spreadsheet must not take it for a formula, nor its quotes for those of the format.
std::string cell_of(const std::string& text) {
  std::string cell = on_one_line(text);
  if (!cell.empty() && text::is_one_of(cell.front(), U"=+-@")) cell.insert(0, "'");
  if (cell.find('"') == std::string::npos) return cell;
  text::replace_all(cell, "\"", "\"\"");
  return '"' + cell + '"';
}

}  // namespace

Review::Review(const std::string& path, const std::string& output, std::string input, Status& status)
    : path_(path), input_(std::move(input)), status_(status) {
  if (path.empty()) return;
  const std::vector<std::string> others{output == "-" ? "/dev/stdout" : output};
  file_.emplace(path, others).write_line("line\treason\tsource\ttranslation");
}

void Review::refuse_if_read() const {
  if (file_) file_->refuse_if_read();
}

void Review::add(const Finding& finding, bool warns) {
  if (file_) {
    const std::string place = (finding.part.empty() ? "" : finding.part + ":") + std::to_string(finding.line);
    file_->write_line(fmt::format("{}\t{}\t{}\t{}", cell_of(place), cell_of(finding.reason),
                                  cell_of(finding.source), cell_of(finding.translation)));
  }
  if (!warns || ++warnings_ > kMaxWarnings) return;
  const std::string place = finding.part.empty() ? "line" : printable(finding.part) + ", paragraph";
  status_.say(
      fmt::format("tolka: warning: {}, {} {}: {}", input_, place, finding.line, on_one_line(finding.reason)));
}

void Review::close() {
  if (file_) file_->close();
  if (warnings_ <= kMaxWarnings) return;
  status_.say(fmt::format("tolka: warning: {} more findings are not listed; {} lists all",
                          warnings_ - kMaxWarnings, file_ ? path_ : "--review FILE"));
}

}  // namespace tolka::cli
