#include "documents/formats.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "core/files.h"

// Each reader's header, on a line of its own.
#include "documents/readers.h"

namespace tolka::documents {
namespace {

// Taken for plain text, these would be destroyed.
constexpr std::string_view kUnsupported[] = {
    ".adoc",  ".ass",        ".csv",  ".doc",  ".docm", ".fb2",  ".idml",    ".ini",   ".ipynb", ".json5",
    ".jsonl", ".mdx",        ".mo",   ".mobi", ".odg",  ".odp",  ".ods",     ".pages", ".pdf",   ".plist",
    ".ppt",   ".properties", ".resx", ".rst",  ".rtf",  ".ssa",  ".strings", ".svg",   ".tex",   ".tmx",
    ".toml",  ".tsv",        ".ttml", ".xls",  ".xlsm", ".xlsx", ".xml",     ".yaml",  ".yml",   ".zip"};

std::string list_names() {
  std::string names;
  for (const Format& format : formats()) names.append(names.empty() ? "" : ", ").append(format.name);
  return names;
}

}  // namespace

const std::vector<Format>& formats() {
  static const std::vector<Format> all{
      {"text", {".txt"}, "text/plain; charset=utf-8", read_plain_text},
      {"html", {".html", ".htm", ".xhtml"}, "text/html; charset=utf-8", read_html},
      {"po", {".po", ".pot"}, "text/x-gettext-translation; charset=utf-8", read_po},
      {"json", {".json", ".arb"}, "application/json", read_json_messages},
      {"srt", {".srt"}, "application/x-subrip; charset=utf-8", read_srt},
      {"vtt", {".vtt"}, "text/vtt; charset=utf-8", read_vtt},
      {"markdown", {".md", ".markdown"}, "text/markdown; charset=utf-8", read_markdown},
      {"xliff", {".xlf", ".xliff"}, "application/xliff+xml", read_xliff},
      {"docx",
       {".docx"},
       "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
       read_docx},
      {"pptx",
       {".pptx"},
       "application/vnd.openxmlformats-officedocument.presentationml.presentation",
       read_pptx},
      {"odt", {".odt"}, "application/vnd.oasis.opendocument.text", read_odt},
      {"epub", {".epub"}, "application/epub+zip", read_epub},
  };
  return all;
}

const Format* format_of_extension(std::string_view file) {
  const std::string extension = lower_case(Path(file).extension().string());
  for (const Format& format : formats()) {
    if (std::count(format.extensions.begin(), format.extensions.end(), extension) > 0) return &format;
  }
  return nullptr;
}

const Format& find_format(std::string_view name, std::string_view file) {
  for (const Format& format : formats()) {
    if (format.name == lower_case(name)) return format;
  }
  if (const Format* format = format_of_extension(name.empty() ? file : "a." + std::string(name)))
    return *format;
  const std::string extension = lower_case(Path(file).extension().string());
  require<OptionError>(name.empty(), "the format is '{}', but must be one of {}", printable(name),
                       list_names());
  require<OptionError>(
      std::count(std::begin(kUnsupported), std::end(kUnsupported), extension) == 0,
      "{} files are not supported, and would not survive as plain text; the formats are {}. To translate "
      "each line whatever it holds, give --format text",
      extension, list_names());
  return formats().front();
}

}  // namespace tolka::documents
