#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/files.h"

namespace tolka::formats {

// Commits and etags come from the server and become parts of paths, so they must pass these first.
bool is_commit_hash(std::string_view text);
bool is_etag(std::string_view text);

// One model's part of the cache that huggingface_hub keeps:
//
//   models--OWNER--NAME/refs/main              the commit
//                       blobs/ETAG             a file's bytes
//                       snapshots/COMMIT/FILE  a relative link to its blob
//                       .no_exist/COMMIT/FILE  an empty file: the commit has no FILE
//   .locks/models--OWNER--NAME/ETAG.lock       held while the blob is written
class HubCache {
 public:
  HubCache(const Path& root, const std::string& model);

  std::optional<std::string> main_commit() const;
  void set_main_commit(const std::string& commit) const;

  Path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  bool has_file(const std::string& commit, const std::string& file) const;
  void add_file(const std::string& commit, const std::string& file, const std::string& etag) const;

  bool known_absent(const std::string& commit, const std::string& file) const;
  void record_absent(const std::string& commit, const std::string& file) const;

  Path blob(const std::string& etag) const { return folder_ / "blobs" / etag; }
  // Waits for any other writer of the blob. The lock lasts as long as the descriptor.
  Descriptor lock_blob(const std::string& etag) const;

 private:
  Path folder_;
  Path locks_;
};

// A blob on its way into the cache, kept as ETAG.incomplete from one run to the next.
class PartialBlob {
 public:
  explicit PartialBlob(Path blob);

  Index size() const { return size_; }
  void append(std::string_view bytes);
  void clear();
  void commit();

 private:
  [[noreturn]] void fail_to_write() const;

  Path blob_;
  Path path_;
  Descriptor file_;
  Index size_ = 0;
};

}  // namespace tolka::formats
