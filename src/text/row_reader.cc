#include "text/row_reader.h"

#include <algorithm>
#include <tuple>

#include "core/error.h"
#include "text/line_reader.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

constexpr size_t kSampleLines = 100;
constexpr size_t kSampleBytes = 1 << 20;

// How well a separator suits some lines.
struct Fit {
  Index split_rows = 0;  // With two fields or more.
  Index stray_quotes = 0;
  Index before_space = 0;  // Commas and semicolons in prose are.

  auto rank() const { return std::tuple(split_rows, -stray_quotes, -before_space); }
};

Fit fit_of(char separator, const std::deque<std::string>& sample) {
  Fit fit;
  RowReader rows(
      [&sample, next = sample.begin()](std::string& line) mutable {
        if (next == sample.end()) return false;
        line = *next++;
        return true;
      },
      separator);
  try {
    for (std::vector<std::string> fields; rows.next(fields);) {
      const auto is_filled = [](const std::string& field) { return !field.empty(); };
      if (std::count_if(fields.begin(), fields.end(), is_filled) > 1) ++fit.split_rows;
      for (const std::string& field : fields) {
        if (!field.empty() && (field.front() == '"' || field.back() == '"')) ++fit.stray_quotes;
      }
    }
  } catch (const Error&) {
    ++fit.stray_quotes;  // The sample may also end within a field.
  }
  const std::string spaced{separator, ' '};
  for (const std::string& line : sample) fit.before_space += line.find(spaced) != std::string::npos ? 1 : 0;
  return fit;
}

}  // namespace

LineSource lines_of(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.substr(0, kByteOrderMark.size()) == kByteOrderMark) text.remove_prefix(kByteOrderMark.size());
  return [text](std::string& line) mutable {
    if (text.empty()) return false;
    line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.substr(0, 2) == "\r\n" ? 2 : std::min<size_t>(text.size(), 1));
    return true;
  };
}

RowReader::RowReader(LineSource lines, char separator) : lines_(std::move(lines)), separator_(separator) {
  if (separator_ == 0) separator_ = choose_separator();
}

char RowReader::choose_separator() {
  size_t bytes = 0;
  for (std::string line; ahead_.size() < kSampleLines && bytes < kSampleBytes && lines_(line);) {
    bytes += line.size();
    if (ahead_.empty() && is_blank(line) && line.find('\t') == std::string::npos) {
      ++lines_taken_;
    } else {
      ahead_.push_back(line);
    }
  }
  constexpr std::string_view kDeclaration = "sep=";
  if (!ahead_.empty() && ahead_.front().size() > kDeclaration.size() &&
      ahead_.front().rfind(kDeclaration, 0) == 0) {
    const char declared = ahead_.front()[kDeclaration.size()];
    if (declared != 0 && ahead_.front().find_first_not_of(std::string{declared, ' '}, kDeclaration.size()) ==
                             std::string::npos) {
      ahead_.pop_front();
      ++lines_taken_;
      return declared;
    }
  }
  const Fit tab = fit_of('\t', ahead_);
  const Fit semicolon = fit_of(';', ahead_);
  const Fit comma = fit_of(',', ahead_);
  // Text holds commas far more often than tabs.
  if (2 * tab.split_rows >= std::max(semicolon.split_rows, comma.split_rows)) return '\t';
  require(
      semicolon.rank() != comma.rank(),
      "line {}: either commas or semicolons may separate the columns; add a first line 'sep=,' or 'sep=;'",
      lines_taken_ + 1);
  return semicolon.rank() > comma.rank() ? ';' : ',';
}

bool RowReader::next_line(std::string& line) {
  if (!ahead_.empty()) {
    line = std::move(ahead_.front());
    ahead_.pop_front();
  } else if (!lines_(line)) {
    return false;
  }
  ++lines_taken_;
  return true;
}

// If a quoted field starts at `position`, moves to its end, which may be on a later line.
bool RowReader::take_quoted(std::string& line, size_t& position, std::string& field) {
  size_t at = line.find_first_not_of(' ', position);
  if (at == std::string::npos || line[at++] != '"') return false;
  const Index first_line = lines_taken_;
  while (true) {
    const size_t quote = std::min(line.find('"', at), line.size());
    field.append(line, at, quote - at);
    if (quote == line.size()) {
      if (static_cast<Index>(field.size()) > kMaxLineBytes || !next_line(line)) break;
      field += '\n';
      at = 0;
    } else if (line[quote + 1] == '"') {
      field += '"';
      at = quote + 2;
    } else {
      const size_t end = std::min(line.find_first_not_of(' ', quote + 1), line.size());
      if (end == line.size() || line[end] == separator_) {
        position = end;
        return true;
      }
      if (lines_taken_ == first_line) return false;
      break;
    }
  }
  fail("line {}: a field starts with a quotation mark, but none ends it", first_line);
}

bool RowReader::next(std::vector<std::string>& fields) {
  fields.clear();
  for (std::string line; fields.empty() && next_line(line);) {
    row_line_ = lines_taken_;
    for (size_t position = 0; position <= line.size(); ++position) {
      std::string field;
      if (!take_quoted(line, position, field)) {
        const size_t end = std::min(line.find(separator_, position), line.size());
        field = line.substr(position, end - position);
        position = end;
      }
      fields.emplace_back(is_blank(field) ? std::string_view() : trim(field));
    }
    while (!fields.empty() && fields.back().empty()) fields.pop_back();
  }
  return !fields.empty();
}

}  // namespace tolka::text
