#include "formats/containers/zip.h"

#include <algorithm>

#include "core/ascii.h"
#include "formats/containers/inflate.h"

namespace tolka::formats {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kEndRecord = "PK\5\6";
constexpr std::string_view kZip64EndRecord = "PK\6\6";
constexpr std::string_view kZip64Locator = "PK\6\7";
constexpr size_t kEndRecordBytes = 22;
constexpr size_t kZip64LocatorBytes = 20;
constexpr size_t kMaxCommentBytes = 0xffff;
constexpr std::uint64_t kSeeZip64 = 0xffffffff;
constexpr std::uint64_t kMaxEntries = 1 << 20;
constexpr std::uint64_t kDeflate = 8;

struct Directory {
  std::uint64_t entries = 0;
  std::uint64_t offset = 0;
};

// A reader placed just after the signature of the record at `offset`.
ByteReader open_record(std::string_view bytes, std::uint64_t offset, std::string_view signature,
                       const char* part) {
  if (offset > bytes.size() || !starts_with(bytes.substr(offset), signature)) {
    fail_damaged("{} is not at byte {}, where the archive says it is", part, offset);
  }
  return {bytes.substr(offset + signature.size()), part};
}

size_t find_end_record(std::string_view bytes) {
  const size_t tail = bytes.size() - std::min(bytes.size(), kEndRecordBytes + kMaxCommentBytes);
  const size_t found = bytes.size() < kEndRecordBytes
                           ? std::string_view::npos
                           : bytes.substr(tail).rfind(kEndRecord, bytes.size() - tail - kEndRecordBytes);
  if (found == std::string_view::npos) fail_truncated("the directory that ends a zip archive is missing");
  return tail + found;
}

Directory read_zip64_end(std::string_view bytes, size_t locator_offset) {
  ByteReader locator = open_record(bytes, locator_offset, kZip64Locator, "the zip64 locator");
  locator.skip(4);  // Disk number.
  ByteReader record = open_record(bytes, locator.number(8), kZip64EndRecord, "the zip64 end record");
  record.skip(28);  // Record size, versions, disk numbers, entries on this disk.
  const std::uint64_t entries = record.number(8);
  record.skip(8);  // Directory size.
  return {entries, record.number(8)};
}

Directory find_directory(std::string_view bytes) {
  const size_t end = find_end_record(bytes);
  if (end >= kZip64LocatorBytes && starts_with(bytes.substr(end - kZip64LocatorBytes), kZip64Locator)) {
    return read_zip64_end(bytes, end - kZip64LocatorBytes);
  }
  ByteReader record = open_record(bytes, end, kEndRecord, "the zip end record");
  record.skip(6);  // Disk numbers, entries on this disk.
  const std::uint64_t entries = record.number(2);
  record.skip(4);  // Directory size.
  return {entries, record.number(4)};
}

// The 64-bit values among an entry's extra fields: one for each 32-bit field that holds kSeeZip64.
std::string_view zip64_values(std::string_view extra) {
  constexpr std::uint64_t kZip64Tag = 1;
  ByteReader fields(extra, "a zip entry's extra field");
  while (fields.rest().size() >= 4) {
    const std::uint64_t tag = fields.number(2);
    const std::string_view body = fields.take(fields.number(2));
    if (tag == kZip64Tag) return body;
  }
  return {};
}

}  // namespace

bool is_zip(std::string_view bytes) {
  return starts_with(bytes, kLocalHeader);
}

ZipArchive::ZipArchive(std::string_view bytes) : bytes_(bytes) {
  const Directory directory = find_directory(bytes);
  if (directory.entries > kMaxEntries) {
    fail_damaged("the zip directory claims {} entries, and the limit is {}", directory.entries, kMaxEntries);
  }
  ByteReader reader = open_record(bytes, directory.offset, "", "the zip directory");
  for (std::uint64_t i = 0; i < directory.entries; ++i) read_entry(reader);
}

void ZipArchive::read_entry(ByteReader& directory) {
  if (directory.take(4) != kDirectoryEntry)
    fail_damaged("entry {} of the zip directory is invalid", entries_.size());
  Entry entry;
  directory.skip(4);  // Versions.
  const bool encrypted = (directory.number(2) & 1) != 0;
  const std::uint64_t method = directory.number(2);
  entry.plain = !encrypted && method == 0;
  entry.deflated = !encrypted && method == kDeflate;
  directory.skip(4);  // Time, date.
  entry.checksum = directory.number(4);
  entry.size = directory.number(4);
  entry.unpacked_size = directory.number(4);
  const std::uint64_t name_size = directory.number(2);
  const std::uint64_t extra_size = directory.number(2);
  const std::uint64_t comment_size = directory.number(2);
  directory.skip(8);  // Disk number, attributes.
  entry.header_offset = directory.number(4);
  const std::string_view name = directory.take(name_size);
  ByteReader wide(zip64_values(directory.take(extra_size)), "a zip64 field");
  directory.skip(comment_size);

  for (std::uint64_t* field : {&entry.unpacked_size, &entry.size, &entry.header_offset}) {
    if (*field == kSeeZip64) *field = wide.number(8);
  }
  if (entry.plain && entry.size != entry.unpacked_size) {
    fail_damaged("zip entry '{}' has two sizes, {} and {}", printable(name), entry.size, entry.unpacked_size);
  }
  unpacked_bytes_ += static_cast<double>(entry.unpacked_size);
  if (entries_.empty()) first_name_ = name;
  if (!entries_.emplace(name, entry).second) fail_damaged("zip entry '{}' appears twice", printable(name));
}

std::vector<std::string_view> ZipArchive::names() const {
  std::vector<std::string_view> names;
  names.reserve(entries_.size());
  for (const auto& entry : entries_) names.push_back(entry.first);
  return names;
}

const ZipArchive::Entry& ZipArchive::find(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail_damaged("the archive has no entry '{}'", printable(name));
  return found->second;
}

std::string_view ZipArchive::body(const Entry& entry) const {
  ByteReader header = open_record(bytes_, entry.header_offset, kLocalHeader, "a zip entry");
  header.skip(22);  // Fields that the directory repeats.
  const std::uint64_t name_size = header.number(2);
  header.skip(name_size + header.number(2));
  return header.take(entry.size);
}

std::string_view ZipArchive::contents(std::string_view name) const {
  const Entry& entry = find(name);
  require(entry.plain,
          "zip entry '{}' is compressed or encrypted, which torch.save never does; use the original file, or "
          "load this one in PyTorch and save it again",
          printable(name));
  return body(entry);
}

std::string ZipArchive::unpack(std::string_view name) const {
  const Entry& entry = find(name);
  require(entry.deflated,
          "zip entry '{}' is encrypted, or compressed by another method than deflate; pack it again",
          printable(name));
  const std::uint64_t limit = max_unpacked_bytes(bytes_.size());
  require(unpacked_bytes_ <= static_cast<double>(limit),
          "it claims to unpack to more than {} MB; if that is right, store it without compression",
          limit >> 20);
  std::string contents = inflate_exactly(body(entry), entry.unpacked_size);
  if (crc32_of(contents) != entry.checksum)
    fail_damaged("zip entry '{}' fails its checksum", printable(name));
  return contents;
}

void ZipWriter::add(std::string_view name, std::string_view contents) {
  constexpr std::uint64_t kVersion = 20;
  constexpr std::uint64_t kFirstDate = 0x21;  // 1 January 1980.
  const std::string fields = little_endian({{kVersion, 2},
                                            {0, 6},  // Flags, method, time.
                                            {kFirstDate, 2},
                                            {crc32_of(contents), 4},
                                            {contents.size(), 4},
                                            {contents.size(), 4},
                                            {name.size(), 2},
                                            {0, 2}});
  directory_.append(kDirectoryEntry).append(little_endian({{kVersion, 2}})).append(fields);
  // No comment, disk number or attributes.
  directory_.append(little_endian({{0, 2}, {0, 8}, {written_, 4}})).append(name);
  const std::string header = std::string(kLocalHeader).append(fields).append(name);
  written_ += header.size() + contents.size();
  require(written_ < kSeeZip64 && ++entries_ < 0xffff, "the archive would pass 4 GB or 65,534 entries");
  file_.write(header);
  file_.write(contents);
}

void ZipWriter::commit() {
  file_.write(directory_);
  file_.write(kEndRecord);
  file_.write(
      little_endian({{0, 4}, {entries_, 2}, {entries_, 2}, {directory_.size(), 4}, {written_, 4}, {0, 2}}));
  file_.commit();
}

}  // namespace tolka::formats
