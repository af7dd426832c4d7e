#include "hub/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "core/ascii.h"
#include "core/error.h"
#include "hub/names.h"

namespace tolka::hub {
namespace {

namespace fs = std::filesystem;

constexpr Index kMaxRefBytes = 100;

void create_folders(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail_in_cache(folder, error.value());
}

bool is_file(const Path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::string folder_name(std::string model) {
  return "models--" + model.replace(model.find('/'), 1, "--");
}

}  // namespace

HubCache::HubCache(const Path& root, const std::string& model)
    : folder_(root / folder_name(model)), locks_(root / ".locks" / folder_name(model)) {}

std::optional<std::string> HubCache::commit_of(const std::string& revision) const {
  if (is_commit_hash(revision)) return revision;
  try {
    std::string commit(trim(read_file(folder_ / "refs" / revision, kMaxRefBytes)));
    if (is_commit_hash(commit)) return commit;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void HubCache::set_commit(const std::string& revision, const std::string& commit) const {
  create_folders(snapshot(commit));
  if (commit_of(revision) == commit) return;
  const Path path = folder_ / "refs" / revision;
  create_folders(path.parent_path());
  AtomicFile ref(path);
  ref.write(commit);
  ref.commit();
}

bool HubCache::has_file(const std::string& commit, const std::string& file) const {
  return is_file(snapshot(commit) / file);
}

std::vector<std::string> HubCache::files(const std::string& commit) const {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(snapshot(commit), ignored)) {
    std::string name = entry.path().lexically_relative(snapshot(commit));
    if (is_plain_path(name) && is_file(entry.path())) names.push_back(std::move(name));
  }
  return names;
}

std::string HubCache::any_file(const std::string& commit) const {
  const std::vector<std::string> names = files(commit);
  return names.empty() ? "" : names.front();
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
    open_in_cache(folder_ / ".no_exist" / commit / file);
  } catch (const Error&) {
    return;  // The record only saves a request, and a read-only cache must stay usable.
  }
}

Descriptor HubCache::lock_blob(const std::string& etag) const {
  const Path path = locks_ / (etag + ".lock");
  while (true) {
    Descriptor file = open_in_cache(path);
    if (flock(file.get(), LOCK_EX) != 0) {
      if (errno == EINTR) continue;
      return file;  // Some network file systems have no locks.
    }
    // A holder may delete the file as it lets go, and a lock on a deleted file keeps nobody out.
    struct stat status {};
    if (fstat(file.get(), &status) != 0 || status.st_nlink > 0) return file;
  }
}

Descriptor open_in_cache(const Path& path) {
  create_folders(path.parent_path());
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (file.get() < 0) fail_in_cache(path, errno);
  return file;
}

void fail_in_cache(const Path& path, int code) {
  const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
  fail("cannot write to {}: {}; {}", path.string(), system_message(code),
       full ? "free some space, or set HF_HOME to a folder on another disk"
            : "set HF_HOME to a folder where you can create files and symbolic links");
}

}  // namespace tolka::hub
