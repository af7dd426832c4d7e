#include "corpus/documents.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/error.h"
#include "corpus/json_lines.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

using Visit = std::function<void(std::string_view text, bool is_first)>;

bool has_json_name(Path path) {
  if (path.extension() == ".gz") path = path.stem();
  return path.extension() == ".jsonl" || path.extension() == ".ndjson" || path.extension() == ".json";
}

DocumentFormat format_by_name(const DocumentFiles& files, const std::string& path) {
  if (files.format != DocumentFormat::kAuto) return files.format;
  return !files.field.empty() || has_json_name(path) ? DocumentFormat::kJsonLines : DocumentFormat::kAuto;
}

void read_file(text::LineReader& reader, DocumentFormat format, const std::string& field,
               std::string_view separator, const Visit& visit) {
  constexpr size_t kMaxHeldBytes = 1 << 20;
  std::string held;  // Blank lines at the start of a document, which alone would not make one.
  bool is_first = true;
  for (std::string line; reader.next(line);) {
    const bool blank = text::is_blank(line);
    if (format == DocumentFormat::kAuto && !blank) {
      format = is_json_object(line) ? DocumentFormat::kJsonLines : DocumentFormat::kText;
    }
    if (format == DocumentFormat::kJsonLines) {
      if (blank) continue;
      const JsonLine object(line, reader);
      if (const std::string& document = object.text(field); !text::is_blank(document)) visit(document, true);
    } else if (!blank && text::trim(line) == separator) {
      held.clear();
      is_first = true;
    } else {
      held.append(line).push_back('\n');
      if (is_first && blank && held.size() < kMaxHeldBytes) continue;
      visit(held, std::exchange(is_first, false));
      held.clear();
    }
  }
}

// The size of each file, or nothing if one is a pipe. A wrong name is found here, before hours of work.
std::optional<std::vector<double>> sizes_of(const std::vector<std::string>& paths) {
  std::vector<double> sizes;
  for (const std::string& path : paths) {
    if (path == "-") continue;
    if (access(path.c_str(), R_OK) != 0) fail("cannot open {}: {}", path, system_message(errno));
    require(!std::filesystem::is_directory(path), "{} is a folder; name the files in it", path);
    std::error_code error;
    const auto size = static_cast<double>(std::filesystem::file_size(path, error));
    if (!error) sizes.push_back(size);
  }
  return sizes.size() == paths.size() ? std::optional(sizes) : std::nullopt;
}

}  // namespace

void read_documents(const DocumentFiles& files, std::string_view separator,
                    const std::function<void(const DocumentPart&)>& visit) {
  require<OptionError>(files.format != DocumentFormat::kText || files.field.empty(),
                       "a field is named, but only JSON Lines have fields and the format is text");
  require<OptionError>(std::count(files.paths.begin(), files.paths.end(), "-") <= 1,
                       "standard input can be read only once");
  const std::optional<std::vector<double>> sizes = sizes_of(files.paths);
  double total = 1;
  double before = 0;
  if (sizes) {
    for (const double size : *sizes) total += size;
  }
  for (size_t i = 0; i < files.paths.size(); ++i) {
    text::LineReader reader(files.paths[i], files.encoding);
    read_file(reader, format_by_name(files, files.paths[i]), files.field.empty() ? "text" : files.field,
              separator, [&](std::string_view text, bool is_first) {
                std::optional<double> fraction;
                if (sizes) fraction = (before + (*sizes)[i] * reader.fraction_read().value_or(0)) / total;
                visit({text, is_first, fraction});
              });
    if (sizes) before += (*sizes)[i];
  }
}

}  // namespace tolka::corpus
