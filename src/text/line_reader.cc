#include "text/line_reader.h"

#include <algorithm>

#include "core/error.h"
#include "text/encoding.h"
#include "text/gzip_stream.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

using namespace std::string_view_literals;

constexpr size_t kNotFound = std::string_view::npos;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct ForeignFormat {
  std::string_view magic;
  const char* description;
  const char* advice;
};

constexpr ForeignFormat kForeignFormats[] = {
    {"PK\x03\x04", "a zip archive or an office document", "unpack it, or save it as plain text"},
    {"\xD0\xCF\x11\xE0\xA1\xB1", "an office document", "save it as plain text"},
    {"\xFD\x37zXZ\0"sv, "xz data", "pipe it through `xz -dc`"},
    {"\x28\xB5\x2F\xFD", "zstd data", "pipe it through `zstd -dc`"},
    {"BZh?1AY&SY", "bzip2 data", "pipe it through `bzip2 -dc`"},
    {"\x1F\x8B", "gzip data within gzip data", "pipe it through `gzip -dc`"},
    {"%PDF-?.", "a PDF document", "extract its text first, with `pdftotext` for example"},
};

std::string_view without_marks(std::string_view line) {
  while (line.substr(0, kByteOrderMark.size()) == kByteOrderMark) line.remove_prefix(kByteOrderMark.size());
  return line;
}

std::string_view without_trailing(char byte, std::string_view line) {
  return line.substr(0, line.find_last_not_of(byte) + 1);
}

// Whether a line, whole or not, is past the limit. Room for a mark and a line end is bounded, so that a flood
// of either is refused too.
bool is_too_long(std::string_view line) {
  constexpr size_t kLimit = kMaxLineBytes;
  constexpr size_t kRoom = 16;
  if (line.size() <= kLimit) return false;
  return line.size() > kLimit + kRoom || without_trailing('\r', without_marks(line)).size() > kLimit;
}

}  // namespace

LineReader::LineReader(const std::string& path, const std::optional<std::string>& encoding)
    : encoding_(encoding), file_(path) {
  check_encoding(encoding.value_or(""));
}

bool LineReader::next(std::string& line) {
  if (text_ == nullptr) open_text();
  const size_t end = find_line_end();
  if (file_.interrupted()) return false;
  std::string_view raw = text_->pending().substr(0, end);
  const size_t used = end == kNotFound ? raw.size() : end + 1;
  if (end == kNotFound) {
    if (!failure_.empty()) refuse(failure_);
    raw = without_trailing('\x1a', raw);
    if (without_marks(raw).empty()) {
      fraction_ = 1;
      return false;
    }
  }
  check_length(raw);
  raw = without_trailing('\r', without_marks(raw));
  check_bytes(raw);
  line.assign(raw);
  std::replace(line.begin(), line.end(), '\r', ' ');
  text_->consume(used);
  ++line_number_;
  note_progress();
  return true;
}

std::optional<double> LineReader::fraction_read() const {
  if (!file_.is_regular()) return std::nullopt;
  return fraction_.load();
}

void LineReader::open_text() {
  text_ = &file_;
  try {
    gzip_ = open_gzip(*text_);
    if (gzip_) text_ = gzip_.get();
    for (const ForeignFormat& format : kForeignFormats) {
      require(!text_->starts_with(format.magic), "this is {}, not text; {}", format.description,
              format.advice);
    }
    decoder_ = open_decoder(*text_, encoding_.value_or(""));
    if (decoder_) text_ = decoder_.get();
  } catch (const Error& error) {
    text_->consume(text_->pending().size());
    failure_ = error.what();
    ended_ = true;
  }
}

void LineReader::fill() {
  try {
    ended_ = !text_->fill();
  } catch (const Error& error) {
    failure_ = error.what();
    ended_ = true;
  }
}

// The position of the next line end among the pending bytes; kNotFound if the input ends first.
size_t LineReader::find_line_end() {
  size_t searched = 0;
  while (!file_.interrupted()) {
    const std::string_view pending = text_->pending();
    if (const size_t end = pending.find(line_end_, searched); end != kNotFound) return end;
    searched = pending.size();
    if ((ended_ || is_too_long(pending)) && switch_to_cr()) {
      searched = 0;
    } else if (ended_) {
      break;
    } else {
      check_length(pending);
      fill();
    }
  }
  return kNotFound;
}

bool LineReader::switch_to_cr() {
  if (line_number_ > 0 || text_->pending().find('\r') == kNotFound) return false;
  line_end_ = '\r';
  return true;
}

void LineReader::check_bytes(std::string_view line) const {
  if (!encoding_ && (line.find('\0') != kNotFound || !is_valid_utf8(line)))
    refuse("this is binary, or not valid UTF-8; save the file as UTF-8 (in a spreadsheet, as 'CSV UTF-8')");
  if (const size_t nul = line.find('\0'); nul != kNotFound) {
    refuse(
        fmt::format("byte {} is NUL, so this looks like a binary file and not text; if it is UTF-16 or "
                    "UTF-32, say so with --encoding (such as --encoding utf-16le)",
                    nul + 1));
  }
  if (const size_t valid = valid_utf8_length(line); valid < line.size()) {
    refuse(
        fmt::format("byte {} (0x{:02X}) is not valid UTF-8; name the file's encoding with --encoding (such "
                    "as --encoding windows-1252)",
                    valid + 1, static_cast<unsigned char>(line[valid])));
  }
  if (line_end_ == '\r' && line.find('\n') != kNotFound) {
    refuse(fmt::format("found LF after more than {} MB of lines that end in CR; use one kind of line end",
                       kMaxLineBytes >> 20));
  }
}

void LineReader::check_length(std::string_view line) const {
  if (!is_too_long(line)) return;
  // A binary file, or one with mixed line ends, is better refused as such.
  if (line.find_first_of("\0\n"sv) != kNotFound) check_bytes(line);
  refuse(fmt::format("the line is longer than {} MB; break it into shorter lines", kMaxLineBytes >> 20));
}

void LineReader::note_progress() {
  if (!file_.is_regular()) return;
  // Each stage has read ahead of the next, by as much as the whole of a small file.
  double fraction = file_.share_fetched() * file_.share_consumed();
  if (gzip_) fraction *= gzip_->share_consumed();
  if (decoder_) fraction *= decoder_->share_consumed();
  if (fraction > fraction_) fraction_ = fraction;
}

void LineReader::refuse(const std::string& reason) const {
  fail("{}, line {}: {}", name(), line_number_ + 1, reason);
}

}  // namespace tolka::text
