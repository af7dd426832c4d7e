#include "core/destination.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <optional>

#include "core/error.h"

namespace tolka {
namespace {

namespace fs = std::filesystem;

// N for /dev/fd/N and /proc/self/fd/N. Opening those anew would lose the offset and the mode of appending.
std::optional<int> descriptor_named(const Path& path) {
  std::error_code ignored;
  if (path.parent_path() != "/dev/fd" && !fs::equivalent(path.parent_path(), "/proc/self/fd", ignored))
    return std::nullopt;
  const std::string name = path.filename();
  int number = -1;
  const char* end = name.data() + name.size();
  return std::from_chars(name.data(), end, number).ptr == end ? number : -1;
}

// Unlike fs::canonical(), this stops at a descriptor's name, and follows a link to a file that is not there.
Path follow_links(Path path) {
  constexpr int kMostLinks = 40;  // As in Linux.
  std::error_code error;
  for (int links = 0; links < kMostLinks && !descriptor_named(path); ++links) {
    const Path next = fs::read_symlink(path, error);
    if (error) break;
    path = path.parent_path() / next;
  }
  return path;
}

bool is_among(const struct stat& output, const FileSet& files) {
  return S_ISREG(output.st_mode) && std::any_of(files.begin(), files.end(), [&](const std::string& file) {
           struct stat status {};
           const int result = file == "-" ? fstat(STDIN_FILENO, &status) : stat(file.c_str(), &status);
           return result == 0 && status.st_dev == output.st_dev && status.st_ino == output.st_ino;
         });
}

// STEM.partial, or else STEM.partial.2 and so on, since an earlier run's may be worth keeping.
Descriptor create_partial(const Path& stem, mode_t mode, Path& path) {
  for (int number = 1;; ++number) {
    path = stem.string() + ".partial" + (number > 1 ? fmt::format(".{}", number) : "");
    Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (file.get() >= 0 || errno != EEXIST) return file;
  }
}

bool has_access_list(const Path& path) {
  return getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
}

}  // namespace

bool is_among(const Path& path, const FileSet& files) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && is_among(status, files);
}

Destination::Destination(const Path& path, std::string name) : name_(std::move(name)) {
  const Path target = follow_links(path);
  if (const std::optional<int> number = descriptor_named(target)) {
    file_ = Descriptor(fcntl(*number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (file_.get() < 0) fail_to_write();
    return;
  }
  Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (file.get() < 0) {
    const Path folder = target.has_parent_path() ? target.parent_path() : ".";
    if (errno != ENOENT || !target.has_filename() || eaccess(folder.c_str(), W_OK | X_OK) != 0)
      fail_to_write();
    target_ = target;
    return;
  }
  struct stat status {};
  if (fstat(file.get(), &status) != 0) fail_to_write();
  if (S_ISREG(status.st_mode)) target_ = target;
  if (!S_ISREG(status.st_mode) || status.st_size == 0) file_ = std::move(file);
}

Destination::~Destination() {
  if (created_ && !has_begun_) unlink(target_.c_str());
}

void Destination::fail_to_write() const {
  fail("cannot write to {}: {}", name_, system_message(errno));
}

void Destination::create() {
  if (file_.get() >= 0) return;
  file_ = Descriptor(open(target_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  created_ = file_.get() >= 0;
  if (!created_ && errno != EEXIST) fail_to_write();
}

void Destination::refuse_if_among(const FileSet& inputs) const {
  struct stat status {};
  const int result = target_.empty() ? fstat(file_.get(), &status) : stat(target_.c_str(), &status);
  require(result != 0 || !is_among(status, inputs),
          "{} is also an input, and writing would destroy it; choose another output file", name_);
}

bool Destination::is_terminal() const {
  return isatty(file_.get()) != 0;
}

void Destination::open_draft() {
  struct stat old {};
  const bool has_old = stat(target_.c_str(), &old) == 0;
  Path draft;
  file_ = create_partial(target_, has_old ? 0600 : 0666, draft);
  if (file_.get() >= 0) {
    // A renamed draft must be all that the old file was: its owner, its permissions and all its names.
    can_rename_ = !has_old || (old.st_nlink == 1 && !has_access_list(target_) && !has_access_list(draft) &&
                               fchown(file_.get(), old.st_uid, old.st_gid) == 0 &&
                               fchmod(file_.get(), old.st_mode & ACCESSPERMS) == 0);
  } else {
    // The folder may be closed to us though the file is not, or the name too long.
    const int cause = errno;
    std::error_code error;
    const Path folder = fs::temp_directory_path(error);
    if (!error) file_ = create_partial(folder / fmt::format("tolka-{}", getpid()), 0600, draft);
    require(file_.get() >= 0, "cannot write a draft of {} beside it or in TMPDIR: {}", name_,
            system_message(cause));
  }
  draft_ = draft;
}

void Destination::begin() {
  if (file_.get() < 0) open_draft();
  has_begun_ = true;
}

void Destination::write(std::string_view bytes) {
  begin();
  write_all(file_.get(), bytes, draft_.empty() ? name_ : draft_.string());
}

void Destination::replace_with_draft() {
  // Renaming also fails for a file that is mounted by itself, as in a container.
  if (can_rename_ && rename(draft_.c_str(), target_.c_str()) == 0) return;
  const MappedFile draft(draft_);
  Descriptor target(open(target_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (target.get() < 0) fail_to_write();
  write_all(target.get(), draft.bytes(), name_);
  if (fsync(target.get()) != 0) fail_to_write();
  unlink(draft_.c_str());
}

void Destination::commit() {
  begin();
  // Some file systems report a failed write only now.
  if ((!draft_.empty() && fsync(file_.get()) != 0) || close(file_.release()) != 0) fail_to_write();
  if (!draft_.empty()) replace_with_draft();
  draft_.clear();
  created_ = has_begun_ = false;
}

std::string Destination::describe_partial() const {
  if (!has_begun_ || target_.empty()) return "";
  return fmt::format("the output so far is in {}", draft_.empty() ? name_ : draft_.string());
}

}  // namespace tolka
