#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/files.h"

namespace tolka::hub {

// One model's part of the cache that huggingface_hub keeps:
//
//   models--OWNER--NAME/refs/REVISION          the commit of a branch or a tag
//                       blobs/ETAG             a file's bytes
//                       snapshots/COMMIT/FILE  a relative link to its blob
//                       .no_exist/COMMIT/FILE  an empty file: the commit has no FILE
//   .locks/models--OWNER--NAME/ETAG.lock       held while the blob is written
class HubCache {
 public:
  HubCache(const Path& root, const std::string& model);

  std::optional<std::string> commit_of(const std::string& revision) const;
  void set_commit(const std::string& revision, const std::string& commit) const;

  Path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  bool has_file(const std::string& commit, const std::string& file) const;
  std::vector<std::string> files(const std::string& commit) const;
  // One of the snapshot's files; empty if it has none.
  std::string any_file(const std::string& commit) const;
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

// Creates the file and its folders, if need be.
Descriptor open_in_cache(const Path& path);
// `code` is an errno value.
[[noreturn]] void fail_in_cache(const Path& path, int code);

}  // namespace tolka::hub
