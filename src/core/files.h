#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/dtype.h"

namespace tolka {

using Path = std::filesystem::path;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return fd_; }
  int release();

 private:
  int fd_;
};

// A regular file, mapped read-only.
class MappedFile {
 public:
  explicit MappedFile(Path path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const Path& path() const { return path_; }
  std::string_view bytes() const { return {data_, size_}; }
  // Changes whenever the file is replaced or written to.
  const std::string& identity() const { return identity_; }
  // Takes the pages read so far out of the resident set. They stay readable.
  void release_pages() const;

 private:
  Path path_;
  char* data_ = nullptr;
  size_t size_ = 0;
  std::string identity_;
};

// The contents of a regular file. One larger than `max_bytes` is refused.
std::string read_file(const Path& path, Index max_bytes);

// Writes every byte or throws. `name` is for the message.
void write_all(int fd, std::string_view bytes, const std::string& name);

// A file that appears at its path whole, on commit(), or not at all.
class AtomicFile {
 public:
  explicit AtomicFile(Path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  Path path_;
  std::string temporary_;
  Descriptor file_;
};

// Removes what AtomicFile and TemporaryFolder leave of these names when their process is killed.
void remove_unfinished_files(const Path& folder, const std::vector<std::string>& names);

// An environment variable's value; empty if it is not set.
std::string environment(const char* name);

// $XDG_CACHE_HOME, else ~/.cache; empty if there is no home folder.
Path user_cache_folder();

}  // namespace tolka
