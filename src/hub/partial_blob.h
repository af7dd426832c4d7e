#pragma once

#include <chrono>
#include <map>

#include "core/files.h"

namespace tolka::hub {

// A blob on its way into the cache. It is written to a file that no other process writes to, because some
// cluster file systems grant a lock to all who ask. The file stays for the next run unless it is committed.
class PartialBlob {
 public:
  // With `resumes`, it starts as a copy of the longest partial file that others have left.
  PartialBlob(Path blob, bool resumes);
  PartialBlob(const PartialBlob&) = delete;
  PartialBlob& operator=(const PartialBlob&) = delete;
  ~PartialBlob();

  Index size() const { return size_; }
  void append(std::string_view bytes);
  void clear();
  // Returns false, and discards the bytes, if they are not those that the blob's name is the checksum of.
  bool commit();

 private:
  void copy_from(const Path& file);
  void remove_abandoned_files(std::chrono::seconds least_idle) const;

  Path blob_;
  std::map<Path, std::uintmax_t> others_;  // The blob's other partial files, with their sizes at the start.
  Path path_;
  Descriptor file_;
  Index size_ = 0;
};

}  // namespace tolka::hub
