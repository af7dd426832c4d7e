#include "documents/archive.h"

#include <zip.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>

#include "core/ascii.h"
#include "core/error.h"
#include "core/files.h"
#include "text/unicode.h"
#include "text/url.h"

namespace tolka::documents {
namespace {

using namespace std::string_view_literals;
using Zip = std::unique_ptr<zip_t, void (*)(zip_t*)>;
using Source = std::unique_ptr<zip_source_t, void (*)(zip_source_t*)>;

// Word and PowerPoint keep their old formats, and any encrypted file, in a compound file.
void refuse_compound_file(std::string_view bytes, std::string_view format) {
  if (!starts_with(bytes, "\xD0\xCF\x11\xE0")) return;
  require(bytes.find("E\0n\0c\0r\0y\0p\0t\0e\0d\0P\0a\0c\0k\0a\0g\0e"sv) == std::string_view::npos,
          "the file is encrypted; save a copy with no password or rights management");
  fail("the file is in an old binary Office format, such as .doc or .ppt; open it and save it as {}", format);
}

Source source_of(std::string_view bytes) {
  Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

// For an archive that is changed: libzip 1.7 then frees its buffer, even if that was only lent.
Source source_with_copy_of(std::string_view bytes) {
  void* copy = std::malloc(bytes.size());
  if (copy == nullptr) throw std::bad_alloc();
  std::memcpy(copy, bytes.data(), bytes.size());
  Source source(zip_source_buffer_create(copy, bytes.size(), 1, nullptr), zip_source_free);
  if (source) return source;
  std::free(copy);
  throw std::bad_alloc();
}

Zip open_zip(zip_source_t* source, int flags, std::string_view format) {
  zip_error_t error;
  zip_error_init(&error);
  Zip zip(zip_open_from_source(source, flags, &error), zip_discard);
  const std::string cause = lower_case(zip_error_strerror(&error));
  zip_error_fini(&error);
  require(zip != nullptr, "the file is damaged or is not {}, which is a ZIP archive: {}", format, cause);
  zip_source_keep(source);  // The archive has taken the caller's reference.
  return zip;
}

zip_stat_t stat_of(zip_t* zip, size_t index) {
  zip_stat_t stat;
  if (zip_stat_index(zip, index, ZIP_FL_ENC_RAW, &stat) != 0)
    fail("the archive is damaged: {}", zip_strerror(zip));
  return stat;
}

// Stops as soon as the entry outgrows its stated size.
void unpack(zip_t* zip, size_t index, Index max_bytes, const std::function<void(std::string_view)>& take) {
  const zip_stat_t stat = stat_of(zip, index);
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(zip, index, 0), zip_fclose);
  if (!file) fail("{} cannot be unpacked: {}", printable(stat.name), zip_strerror(zip));
  char chunk[1 << 15];
  for (uint64_t total = 0;;) {
    const zip_int64_t size = zip_fread(file.get(), chunk, sizeof chunk);
    if (size == 0) return;
    if (size < 0) fail("{} is damaged: {}", printable(stat.name), zip_file_strerror(file.get()));
    total += size;
    if (total > stat.size) {
      fail(
          "{} unpacks to more than the {} bytes that it states, so the archive may pass the limit of {} "
          "bytes",
          printable(stat.name), stat.size, max_bytes);
    }
    take({chunk, static_cast<size_t>(size)});
  }
}

std::string unpacked(zip_t* zip, size_t index, Index max_bytes) {
  std::string bytes;
  unpack(zip, index, max_bytes, [&](std::string_view chunk) { bytes += chunk; });
  return bytes;
}

std::string contents_of(zip_source_t* source) {
  zip_stat_t stat;
  require(zip_source_stat(source, &stat) == 0 && zip_source_open(source) == 0,
          "the archive cannot be written");
  std::string bytes(stat.size, '\0');
  const zip_int64_t size = zip_source_read(source, bytes.data(), bytes.size());
  zip_source_close(source);
  require(size == static_cast<zip_int64_t>(bytes.size()), "the archive cannot be written");
  return bytes;
}

}  // namespace

Archive::Archive(std::string_view bytes, ReadOptions options, std::string_view format)
    : bytes_(bytes), options_(std::move(options)), zip_(nullptr, zip_discard) {
  options_.encoding.clear();  // Each entry states its own.
  require(!bytes.empty(), "the file is empty");
  refuse_compound_file(bytes, format);
  zip_ = open_zip(source_of(bytes_).get(), ZIP_RDONLY, format);
  check_entries();
}

void Archive::check_entries() {
  const Index count = zip_get_num_entries(zip_.get(), 0);
  require(count <= kMaxArchiveEntries, "the archive has {} entries, but the limit is {}", count,
          kMaxArchiveEntries);
  uint64_t room = options_.max_bytes;
  uint64_t packed_room = bytes_.size();
  for (Index i = 0; i < count; ++i) {
    const zip_stat_t stat = stat_of(zip_.get(), i);
    require(stat.encryption_method == ZIP_EM_NONE, "the file is encrypted; save a copy with no password");
    require(stat.size <= room, "the archive unpacks to more than the limit of {} bytes", options_.max_bytes);
    require(stat.comp_size <= packed_room, "the archive is damaged: its entries overlap");
    require(std::strlen(stat.name) <= kMaxEntryNameBytes, "an entry's name is longer than {} bytes",
            kMaxEntryNameBytes);
    room -= stat.size;
    packed_room -= stat.comp_size;
    if (!indexes_.emplace(stat.name, i).second) fail("the archive holds {} twice", printable(stat.name));
    // Some Windows tools write backslashes.
    std::string folded = lower_case(stat.name);
    std::replace(folded.begin(), folded.end(), '\\', '/');
    names_.emplace(std::move(folded), stat.name);
  }
  for (Index i = 0; i < count; ++i) unpack(zip_.get(), i, options_.max_bytes, [](std::string_view) {});
}

std::string Archive::find(std::string_view name) const {
  if (indexes_.count(name) > 0) return std::string(name);
  const auto found = names_.find(lower_case(name));
  return found == names_.end() ? "" : found->second;
}

std::string Archive::resolve(const std::string& base, std::string_view reference) const {
  const auto entry_at = [&](const std::string& relative) {
    std::string path = base;
    std::replace(path.begin(), path.end(), '\\', '/');
    return find((Path("/" + path).parent_path() / relative).lexically_normal().relative_path().string());
  };
  reference = reference.substr(0, reference.find('#'));
  if (reference.empty()) return {};
  // Office keeps the escapes in its entries' names, and EPUB does not.
  const std::string entry = entry_at(std::string(reference));
  return entry.empty() ? entry_at(text::percent_decoded(std::string(reference))) : entry;
}

void Archive::with_entry(const std::string& name, const std::function<void(std::string_view)>& use) const {
  try {
    use(unpacked(zip_.get(), indexes_.at(name), options_.max_bytes));
  } catch (const Error& error) {
    fail("{}: {}", printable(name), error.what());
  }
}

void Archive::add_part(const std::string& name, const ReadPart& read) {
  if (name.empty() || parts_.count(indexes_.at(name)) > 0) return;
  with_entry(name, [&](std::string_view bytes) {
    Part part{read(bytes, options_), passages.size()};
    const std::string shown = text::repair_utf8(name);
    for (const Passage& passage : part.document->passages) passages.emplace_back(passage).part = shown;
    parts_.emplace(indexes_.at(name), std::move(part));
  });
}

void Archive::edit_xml(const std::string& name,
                       const std::function<void(XmlDocument&, const XmlNode&)>& edit) {
  add_part(name, [&](std::string_view bytes, const ReadOptions& options) {
    auto document = std::make_unique<XmlDocument>(bytes, options);
    edit(*document, document->parse());
    return document;
  });
}

void Archive::inspect_xml(const std::string& name, const std::function<void(const XmlNode&)>& inspect) const {
  if (name.empty()) return;
  with_entry(name, [&](std::string_view bytes) { inspect(XmlDocument(bytes, options_).parse()); });
}

std::string Archive::write(const std::vector<Inlines>& translations) const {
  std::deque<std::string> written;  // libzip reads them when it closes.
  const Source source = source_with_copy_of(bytes_);
  Zip zip = open_zip(source.get(), 0, "a document");
  const auto check = [&](bool done) {
    if (!done) fail("the archive cannot be written: {}", zip_strerror(zip.get()));
  };
  Index total = 0;
  for (const auto& [index, part] : parts_) {
    const auto first = translations.begin() + part.first_passage;
    std::string bytes = part.document->write({first, first + part.document->passages.size()});
    total += bytes.size();
    require(total / 2 <= options_.max_bytes,
            "the translation would unpack to more than twice the limit of {} bytes", options_.max_bytes);
    if (bytes == unpacked(zip.get(), index, options_.max_bytes)) continue;
    const time_t time = stat_of(zip.get(), index).mtime;
    const Source entry = source_of(written.emplace_back(std::move(bytes)));
    check(zip_file_replace(zip.get(), index, entry.get(), 0) == 0);
    zip_source_keep(entry.get());
    check(zip_file_set_mtime(zip.get(), index, time, 0) == 0);
    // libzip's default is level 9, which is several times slower on XML.
    check(zip_set_file_compression(zip.get(), index, ZIP_CM_DEFLATE, 6) == 0);
  }
  if (written.empty()) return bytes_;
  zip_t* const closing = zip.release();
  if (zip_close(closing) != 0) {
    zip.reset(closing);
    check(false);
  }
  return contents_of(source.get());
}

}  // namespace tolka::documents
