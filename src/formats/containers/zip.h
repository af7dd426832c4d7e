#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "formats/containers/byte_reader.h"

namespace tolka::formats {

bool is_zip(std::string_view bytes);

// A zip or zip64 archive. The checksums of entries that are read in place are not compared, since that would
// read every page of a mapped file. libzip, which documents use, does not tell where an entry lies, so it
// cannot map weights in place.
class ZipArchive {
 public:
  explicit ZipArchive(std::string_view bytes);

  // The name of the first entry; empty if there is none.
  std::string_view first_name() const { return first_name_; }
  bool contains(std::string_view name) const { return entries_.count(name) != 0; }
  std::vector<std::string_view> names() const;

  bool is_plain(std::string_view name) const { return find(name).plain; }
  // Of an entry that is neither compressed nor encrypted.
  std::string_view contents(std::string_view name) const;
  // Of a deflated one.
  std::string unpack(std::string_view name) const;

 private:
  struct Entry {
    bool plain = false;  // Neither compressed nor encrypted.
    bool deflated = false;
    std::uint64_t checksum = 0;
    std::uint64_t size = 0;
    std::uint64_t unpacked_size = 0;
    std::uint64_t header_offset = 0;
  };

  void read_entry(ByteReader& directory);
  const Entry& find(std::string_view name) const;
  std::string_view body(const Entry& entry) const;

  std::string_view bytes_;
  std::string_view first_name_;
  std::map<std::string_view, Entry> entries_;
  double unpacked_bytes_ = 0;  // Of all entries. A sum of integers could wrap.
};

// Writes a zip archive of plain entries, of less than 4 GB in all.
class ZipWriter {
 public:
  explicit ZipWriter(const Path& path) : file_(path) {}

  void add(std::string_view name, std::string_view contents);
  void commit();

 private:
  AtomicFile file_;
  std::uint64_t written_ = 0;
  std::uint64_t entries_ = 0;
  std::string directory_;
};

}  // namespace tolka::formats
