#include "hub/partial_blob.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>

#include "core/ascii.h"
#include "core/error.h"
#include "hub/cache.h"
#include "hub/checksum.h"

namespace tolka::hub {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOwnMark = ".tolka-";
constexpr const char* kEnding = ".incomplete";

// Ours, and the one that older releases of huggingface_hub leave. Its newer ones remove their own.
std::map<Path, std::uintmax_t> partial_files_of(const Path& blob) {
  std::map<Path, std::uintmax_t> sizes;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(blob.parent_path(), error)) {
    const std::string path = entry.path();
    if (path != blob.string() + kEnding && !starts_with(path, blob.string() + kOwnMark)) continue;
    const std::uintmax_t size = entry.file_size(error);
    if (!error) sizes[path] = size;
  }
  return sizes;
}

Path new_path_for(const Path& blob) {
  std::random_device random;
  return fmt::format("{}{}{:08x}{:08x}{}", blob.string(), kOwnMark, random(), random(), kEnding);
}

}  // namespace

PartialBlob::PartialBlob(Path blob, bool resumes)
    : blob_(std::move(blob)),
      others_(partial_files_of(blob_)),
      path_(new_path_for(blob_)),
      file_(open_in_cache(path_)) {
  const auto is_shorter = [](const auto& a, const auto& b) { return a.second < b.second; };
  try {
    if (resumes && !others_.empty())
      copy_from(std::max_element(others_.begin(), others_.end(), is_shorter)->first);
  } catch (const Error&) {
    clear();  // With no room for a copy, there may still be room for the file alone.
  }
  remove_abandoned_files(std::chrono::minutes(1));
}

PartialBlob::~PartialBlob() {
  if (size_ == 0) unlink(path_.c_str());
}

void PartialBlob::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file_.get(), bytes.data(), bytes.size(), size_);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_in_cache(path_, errno);
    size_ += written;
    bytes.remove_prefix(written);
  }
}

void PartialBlob::clear() {
  if (size_ > 0 && ftruncate(file_.get(), 0) != 0) fail_in_cache(path_, errno);
  size_ = 0;
}

bool PartialBlob::commit() {
  if (fsync(file_.get()) != 0) fail_in_cache(path_, errno);
  remove_abandoned_files(std::chrono::seconds(0));
  // Another process may have taken this one for abandoned.
  if (!fs::exists(path_) || !matches_etag(path_, blob_.filename().string())) {
    clear();
    return false;
  }
  if (rename(path_.c_str(), blob_.c_str()) != 0) fail_in_cache(path_, errno);
  return true;
}

// Not mapped, as its owner may shorten it meanwhile.
void PartialBlob::copy_from(const Path& file) {
  const Descriptor source(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string buffer(1 << 20, '\0');
  for (ssize_t count = 0; (count = read(source.get(), buffer.data(), buffer.size())) > 0;)
    append({buffer.data(), static_cast<size_t>(count)});
}

void PartialBlob::remove_abandoned_files(std::chrono::seconds least_idle) const {
  std::error_code ignored;
  // The file server's clock may not be this machine's.
  const fs::file_time_type now = fs::last_write_time(path_, ignored);
  for (const auto& [path, size] : others_) {
    if (fs::file_size(path, ignored) == size && fs::last_write_time(path, ignored) + least_idle <= now)
      fs::remove(path, ignored);
  }
}

}  // namespace tolka::hub
