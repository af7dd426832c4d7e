#include "formats/hub_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "core/error.h"
#include "formats/ascii.h"

namespace tolka::formats {
namespace {

namespace fs = std::filesystem;

constexpr size_t kCommitDigits = 40;
constexpr size_t kMaxEtagBytes = 128;
constexpr Index kMaxRefBytes = 100;

[[noreturn]] void fail_in_cache(const Path& path, int code) {
  const bool full = code == ENOSPC || code == EDQUOT;
  fail("cannot write to {}: {}; {}", path.string(), system_message(code),
       full ? "free some space, or set HF_HOME to a folder on another disk"
            : "set HF_HOME to a folder where you can create files and symbolic links");
}

void create_folders(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail_in_cache(folder, error.value());
}

Descriptor open_for_writing(const Path& path) {
  create_folders(path.parent_path());
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (file.get() < 0) fail_in_cache(path, errno);
  return file;
}

bool is_file(const Path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::string folder_name(std::string model) {
  return "models--" + model.replace(model.find('/'), 1, "--");
}

}  // namespace

bool is_commit_hash(std::string_view text) {
  return text.size() == kCommitDigits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_etag(std::string_view text) {
  return !text.empty() && text.size() <= kMaxEtagBytes &&
         std::all_of(text.begin(), text.end(), [](char c) { return is_word_character(c) || c == '-'; });
}

HubCache::HubCache(const Path& root, const std::string& model)
    : folder_(root / folder_name(model)), locks_(root / ".locks" / folder_name(model)) {}

std::optional<std::string> HubCache::main_commit() const {
  try {
    std::string commit(trim(read_file(folder_ / "refs" / "main", kMaxRefBytes)));
    if (is_commit_hash(commit)) return commit;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void HubCache::set_main_commit(const std::string& commit) const {
  create_folders(snapshot(commit));
  if (main_commit() == commit) return;
  create_folders(folder_ / "refs");
  AtomicFile ref(folder_ / "refs" / "main");
  ref.write(commit);
  ref.commit();
}

bool HubCache::has_file(const std::string& commit, const std::string& file) const {
  return is_file(snapshot(commit) / file);
}

void HubCache::add_file(const std::string& commit, const std::string& file, const std::string& etag) const {
  const Path link = snapshot(commit) / file;
  create_folders(link.parent_path());
  const Path target = blob(etag).lexically_relative(link.parent_path());
  if (symlink(target.c_str(), link.c_str()) == 0) return;
  if (errno != EEXIST) fail_in_cache(link, errno);
  if (is_file(link)) return;  // Another process was first.
  if (unlink(link.c_str()) != 0 || symlink(target.c_str(), link.c_str()) != 0) fail_in_cache(link, errno);
}

bool HubCache::known_absent(const std::string& commit, const std::string& file) const {
  return is_file(folder_ / ".no_exist" / commit / file);
}

void HubCache::record_absent(const std::string& commit, const std::string& file) const {
  try {
    open_for_writing(folder_ / ".no_exist" / commit / file);
  } catch (const Error&) {
    return;  // The record only saves a request, and a read-only cache must stay usable.
  }
}

Descriptor HubCache::lock_blob(const std::string& etag) const {
  const Path path = locks_ / (etag + ".lock");
  while (true) {
    Descriptor file = open_for_writing(path);
    if (flock(file.get(), LOCK_EX) != 0) {
      if (errno == EINTR) continue;
      return file;  // Some network file systems have no locks.
    }
    // A holder may delete the file as it lets go, and a lock on a deleted file keeps nobody out.
    struct stat status {};
    if (fstat(file.get(), &status) != 0 || status.st_nlink > 0) return file;
  }
}

PartialBlob::PartialBlob(Path blob)
    : blob_(std::move(blob)),
      path_(blob_.string() + ".incomplete"),
      file_(open_for_writing(path_)),
      size_(lseek(file_.get(), 0, SEEK_END)) {
  if (size_ < 0) fail_to_write();
}

void PartialBlob::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file_.get(), bytes.data(), bytes.size(), size_);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_to_write();
    size_ += written;
    bytes.remove_prefix(written);
  }
}

void PartialBlob::clear() {
  if (size_ > 0 && ftruncate(file_.get(), 0) != 0) fail_to_write();
  size_ = 0;
}

void PartialBlob::commit() {
  if (fsync(file_.get()) != 0 || rename(path_.c_str(), blob_.c_str()) != 0) fail_to_write();
}

void PartialBlob::fail_to_write() const {
  fail_in_cache(path_, errno);
}

}  // namespace tolka::formats
