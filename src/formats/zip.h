#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "formats/byte_reader.h"

namespace tolka::formats {

bool is_zip(std::string_view bytes);

// A zip or zip64 archive whose entries are read in place, and so must not be compressed. Checksums are not
// compared, since that would read every page of a mapped file.
class ZipArchive {
 public:
  explicit ZipArchive(std::string_view bytes);

  // The name of the first entry; empty if there is none.
  std::string_view first_name() const { return first_name_; }
  bool contains(std::string_view name) const { return entries_.count(name) != 0; }
  std::string_view contents(std::string_view name) const;

 private:
  struct Entry {
    bool plain = false;  // Neither compressed nor encrypted.
    std::uint64_t size = 0;
    std::uint64_t header_offset = 0;
  };

  void read_entry(ByteReader& directory);

  std::string_view bytes_;
  std::string_view first_name_;
  std::map<std::string_view, Entry> entries_;
};

}  // namespace tolka::formats
