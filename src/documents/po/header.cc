#include "documents/po/header.h"

#include "core/ascii.h"
#include "core/error.h"
#include "text/encoding.h"
#include "text/split.h"

namespace tolka::documents::po {
namespace {

bool has_name(std::string_view line, std::string_view name) {
  const size_t colon = line.find(':');
  return colon != std::string_view::npos && lower_case(trim(line.substr(0, colon))) == lower_case(name);
}

// In lower case.
std::string charset_in(std::string_view content_type) {
  constexpr std::string_view kKey = "charset=";
  const std::string lower = lower_case(content_type);
  const size_t key = lower.find(kKey);
  if (key == std::string::npos) return {};
  const size_t start = key + kKey.size();
  return lower.substr(start, lower.find_first_of(" \t\r\n\\\";", start) - start);
}

// The text from the header's msgstr up to the next comment or entry.
std::string_view header_bytes(std::string_view bytes) {
  constexpr std::string_view kSpace = " \t\r\n";
  for (size_t at = 0; (at = bytes.find("msgid", at)) != std::string_view::npos; ++at) {
    const size_t string = bytes.find_first_not_of(kSpace, at + 5);
    if (string == std::string_view::npos || bytes.substr(string, 2) != "\"\"") continue;
    const size_t next = bytes.find_first_not_of(kSpace, string + 2);
    if (next == std::string_view::npos || bytes.substr(next, 6) != "msgstr") continue;
    const std::string_view rest = bytes.substr(next);
    return rest.substr(0, std::min(rest.find("\nmsg"), rest.find("\n#")));
  }
  return {};
}

}  // namespace

std::string declared_encoding(std::string_view bytes) {
  std::string charset = charset_in(header_bytes(bytes));
  for (const std::string_view name : {"charset", "utf-8", "ascii", "us-ascii"}) {
    if (charset == name) return {};
  }
  // A header that could be read byte by byte is not in UTF-16 or UTF-32, whatever it says.
  if (starts_with(charset, "utf")) return {};
  try {
    text::check_encoding(charset);
  } catch (const OptionError&) {
    fail("the header's charset '{}' is unknown; name the file's real encoding with --encoding",
         printable(charset));
  }
  return charset;
}

Header::Header(std::string_view text, const Entry* entry)
    : end_(entry != nullptr ? entry->translations[0].range.end : text_start(text)),
      exists_(entry != nullptr) {
  if (entry == nullptr) {
    set("MIME-Version", "1.0");
    set("Content-Transfer-Encoding", "8bit");
    return;
  }
  for (const Field& string : strings_of(text, entry->translations[0])) {
    if (string.value.empty()) continue;
    if (lines_.empty() || lines_.back().value.back() == '\n') lines_.push_back({string.range, ""});
    lines_.back().value += string.value;
    lines_.back().range.end = string.range.end;
  }
}

std::string Header::get(std::string_view name) const {
  for (const Field& field : lines_) {
    for (const std::string& line : text::split(field.value, '\n')) {
      if (has_name(line, name)) return std::string(trim(line.substr(line.find(':') + 1)));
    }
  }
  return {};
}

void Header::set(const std::string& name, std::string_view value) {
  if (get(name) != value) changes_[name] = value;
}

void Header::set_charset_to_utf8() {
  if (charset_in(get("Content-Type")) != "utf-8") set("Content-Type", "text/plain; charset=UTF-8");
}

std::vector<Replacement> Header::replacements(std::string_view line_end) const {
  std::vector<Replacement> result;
  std::map<std::string, std::string> absent = changes_;
  for (const Field& field : lines_) {
    std::string value;
    for (std::string& line : text::split(field.value, '\n', true)) {
      for (const auto& [name, new_value] : changes_) {
        if (!has_name(line, name)) continue;
        line = fmt::format("{}: {}", name, new_value);
        absent.erase(name);
      }
      value.append(line).append("\n");
    }
    if (field.value.back() == '\n' || absent.empty()) value.pop_back();
    if (value != field.value) result.push_back({field.range, quoted_string(value)});
  }
  std::string added;
  for (const auto& [name, value] : absent) {
    added.append(line_end).append(quoted_string(fmt::format("{}: {}\n", name, value)));
  }
  if (!exists_) added = fmt::format("msgid \"\"{0}msgstr \"\"{1}{0}{0}", line_end, added);
  result.push_back({{end_, end_}, added});
  return result;
}

}  // namespace tolka::documents::po
