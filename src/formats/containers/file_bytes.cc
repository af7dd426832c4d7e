#include "formats/containers/file_bytes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "formats/containers/inflate.h"
#include "formats/containers/zip.h"

namespace tolka::formats {
namespace {

FileBytes in_memory(std::string name, std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {std::move(name), *owner, nullptr, owner};
}

}  // namespace

FileBytes FileBytes::open(const Path& path) {
  const auto mapped = std::make_shared<const MappedFile>(path);
  refuse_placeholder(path, mapped->bytes());
  FileBytes plain{path.string(), mapped->bytes(), mapped};
  if (!is_gzip(plain.bytes)) return plain;
  return in_memory(plain.name, plain.read([&] { return gunzip(plain.bytes); }));
}

std::string FileBytes::start_of(const Path& path) {
  constexpr size_t kCount = 256;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return {};
  const MappedFile mapped(path);
  return is_gzip(mapped.bytes()) ? gunzip_start(mapped.bytes(), kCount)
                                 : std::string(mapped.bytes().substr(0, kCount));
}

FileBytes FileBytes::entry(const ZipArchive& archive, std::string_view entry_name) const {
  std::string full_name = name + "/" + printable(entry_name);
  if (!archive.is_plain(entry_name)) return in_memory(std::move(full_name), archive.unpack(entry_name));
  return {std::move(full_name), archive.contents(entry_name), file, owner};
}

StoredTensor FileBytes::tensor(std::string_view data, DType dtype, std::vector<Index> shape) const {
  std::vector<Index> strides(shape.size(), 1);
  for (size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * shape[i - 1];
  return {dtype, std::move(shape), std::move(strides), data.data(), file, owner};
}

Index count_within(std::string_view tensor, const std::vector<Index>& shape, size_t room) {
  Index count = 1;
  for (const Index size : shape) {
    count = size > 0 && size <= static_cast<Index>(room) / count ? count * size : 0;
    if (count == 0) break;
  }
  if (count == 0 || room == 0) {
    fail_damaged("the tensor {} has shape [{}], but data for {} elements", printable(tensor),
                 printable(fmt::format("{}", fmt::join(shape, ", "))), room);
  }
  return count;
}

std::vector<float> widen_int16(std::string_view data, float factor) {
  std::vector<float> values(data.size() / sizeof(int16_t));
  for (size_t i = 0; i < values.size(); ++i) {
    int16_t value = 0;
    std::memcpy(&value, data.data() + i * sizeof(value), sizeof(value));
    values[i] = static_cast<float>(value) * factor;
  }
  return values;
}

std::vector<Path> files_in(const Path& folder) {
  std::vector<Path> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.is_regular_file(ignored)) files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::string list_names(const std::vector<Path>& files) {
  std::string list;
  for (const Path& file : files) list += (list.empty() ? "" : ", ") + printable(file.filename().string());
  return list;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

}  // namespace tolka::formats
