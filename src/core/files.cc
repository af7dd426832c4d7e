#include "core/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <random>
#include <utility>

#include "core/drafts.h"
#include "core/error.h"
#include "core/read_log.h"

namespace tolka {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(fd_, other.fd_);
  return *this;
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

int Descriptor::release() {
  return std::exchange(fd_, -1);
}

MappedFile::MappedFile(Path path) : path_(std::move(path)) {
  // O_NONBLOCK, so that a pipe in a file's place is refused and not waited for.
  const Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) {
    fail("cannot open {}: {}", path_.string(), system_message(errno));
  }
  require(S_ISREG(status.st_mode), "{} is not a regular file", path_.string());
  ReadLog::note(path_);
  identity_ = fmt::format("{}:{}:{}.{}:{}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                          status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  if (status.st_size == 0) return;
  void* data = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (data == MAP_FAILED) {
    if (errno == ENOMEM) fail("not enough memory to map {} ({} MB)", path_.string(), status.st_size >> 20);
    fail("cannot map {}: {}", path_.string(), system_message(errno));
  }
  data_ = static_cast<char*>(data);
  size_ = status.st_size;
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) munmap(data_, size_);
}

void MappedFile::release_pages() const {
  if (data_ != nullptr) madvise(data_, size_, MADV_DONTNEED);
}

std::string read_file(const Path& path, Index max_bytes) {
  const MappedFile file(path);
  require(static_cast<Index>(file.bytes().size()) <= max_bytes, "{} has {} bytes, but the limit is {}",
          path.string(), file.bytes().size(), max_bytes);
  return std::string(file.bytes());
}

void write_all(int fd, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno != EINTR) {
      fail("cannot write to {}: {}", name, system_message(errno));
    }
  }
}

AtomicFile::AtomicFile(Path path)
    : path_(std::move(path)),
      temporary_(fmt::format("{}.{}-{:x}.tmp", path_.string(), getpid(), std::random_device()())),
      file_(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (file_.get() < 0) fail("cannot create {}: {}", path_.string(), system_message(errno));
  try_lock(file_);  // Tells others that the draft is not abandoned.
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  write_all(file_.get(), bytes, path_.string());
}

void AtomicFile::commit() {
  if (fsync(file_.get()) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail("cannot write to {}: {}", path_.string(), system_message(errno));
  }
  temporary_.clear();
}

void remove_unfinished_files(const Path& folder, const std::vector<std::string>& names) {
  std::error_code ignored;
  for (const Path& file : std::vector<Path>(std::filesystem::directory_iterator(folder, ignored), {})) {
    const std::string name = drafted_name(file);
    if (!name.empty() && std::count(names.begin(), names.end(), name) > 0)
      std::filesystem::remove_all(file, ignored);
  }
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Path user_cache_folder() {
  if (const std::string cache = environment("XDG_CACHE_HOME"); !cache.empty()) return cache;
  const std::string home = environment("HOME");
  return home.empty() ? Path() : Path(home) / ".cache";
}

}  // namespace tolka
