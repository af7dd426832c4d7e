#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.h"

namespace tolka {

// A fast checksum. It finds damage, not forgery.
uint64_t checksum(std::string_view bytes);

// Results that are slow to compute, kept in a folder under $TOLKA_CACHE (by default ~/.cache/tolka). The
// cache never fails: an entry that is missing, stale or damaged is a miss, and one that cannot be written
// is dropped. Processes may share it. A large entry's checksum is verified only if the file has changed, or
// the system has restarted, since that was last done.
class DiskCache {
 public:
  struct Entry {
    std::shared_ptr<const MappedFile> file;
    std::string_view bytes;  // Aligned to a cache line.
  };

  // Where entries go if the user's folder cannot be written. Those in it are still read.
  enum class Fallback { kNone, kTemporaryFolder };

  // Past `max_bytes`, or on a disk that is nearly full, the entries that were written first are removed. What
  // killed writers left goes at once.
  DiskCache(const std::string& folder, Index max_bytes, Fallback fallback = Fallback::kNone);

  // There is one entry for each `name`, and it serves only the `version` that it was stored with.
  std::optional<Entry> find(std::string_view name, std::string_view version) const;
  void store(std::string_view name, std::string_view version, std::string_view bytes) const;

  // Where store() puts entries, which it creates; empty if there is no such place.
  Path writable_folder() const;

 private:
  // False if even an empty cache would not leave `spare` bytes of the disk.
  bool make_room(const Path& folder, Index bytes, Index spare) const;

  Path folder_;
  Path temporary_folder_;
  Index max_bytes_;
};

}  // namespace tolka
