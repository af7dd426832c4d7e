#include "corpus/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "core/error.h"

namespace tolka::corpus {

void read_at(int fd, Index offset, Index count, char* bytes, const std::string& name) {
  for (Index done = 0; done < count;) {
    const ssize_t got = pread(fd, bytes + done, count - done, offset + done);
    require(got != 0, "{} ends before byte {}; it was changed while in use", name, offset + count);
    if (got > 0) {
      done += got;
    } else if (errno != EINTR) {
      fail("cannot read {}: {}", name, system_message(errno));
    }
  }
}

ScratchFile::ScratchFile(const Path& folder) {
  const Path place = folder.empty() ? "." : folder;
  name_ = "a temporary file in " + place.string();
  std::string path = place / ".tolka-XXXXXX";
  file_ = Descriptor(mkostemp(path.data(), O_CLOEXEC));
  if (file_.get() < 0) fail("cannot create {}: {}", name_, system_message(errno));
  unlink(path.c_str());
}

void ScratchFile::append(std::string_view bytes) {
  constexpr size_t kBufferBytes = 256 << 10;
  buffer_ += bytes;
  size_ += static_cast<Index>(bytes.size());
  if (buffer_.size() >= kBufferBytes) flush();
}

void ScratchFile::flush() {
  try {
    write_all(file_.get(), buffer_, name_);
  } catch (const Error& error) {
    fail("{}; it has {} MB so far. Make room there, or choose a folder on another disk", error.what(),
         size_ >> 20);
  }
  buffer_.clear();
}

void ScratchFile::read(Index offset, Index count, char* bytes) const {
  read_at(file_.get(), offset, count, bytes, name_);
}

void ScratchFile::expect(Index offset, Index count) const {
  posix_fadvise(file_.get(), offset, count, POSIX_FADV_WILLNEED);
}

}  // namespace tolka::corpus
