#include "text/input_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "core/error.h"
#include "core/read_log.h"

namespace tolka::text {

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "standard input" : path), chunk_(kChunkBytes) {
  // O_NONBLOCK moves the wait for a named pipe's writer to poll(), where it can be interrupted.
  file_ = Descriptor(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                                 : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (file_.get() < 0 || fstat(file_.get(), &status) != 0) {
    fail("cannot open {}: {}", name_, system_message(errno));
  }
  require(!S_ISDIR(status.st_mode), "{} is a folder; name a file", name_);
  ReadLog::note(path);
  if (S_ISREG(status.st_mode)) size_ = status.st_size - lseek(file_.get(), 0, SEEK_CUR);
  wakeup_ = Descriptor(eventfd(0, EFD_CLOEXEC));
  if (wakeup_.get() < 0) fail("cannot open {}: {}", name_, system_message(errno));
}

double InputFile::share_fetched() const {
  const Index size = size_.value_or(0);
  return fetched_ >= size ? 1 : static_cast<double>(fetched_) / static_cast<double>(size);
}

void InputFile::interrupt() {
  interrupted_ = true;
  eventfd_write(wakeup_.get(), 1);
}

bool InputFile::produce(std::string& output) {
  std::array<pollfd, 2> watched{{{file_.get(), POLLIN, 0}, {wakeup_.get(), POLLIN, 0}}};
  const bool ready = poll(watched.data(), watched.size(), -1) > 0;
  if (interrupted_) return false;
  const ssize_t count = ready ? read(file_.get(), chunk_.data(), chunk_.size()) : -1;
  if (count < 0) {
    if (errno == EINTR || errno == EAGAIN) return true;
    fail("cannot read: {}", system_message(errno));
  }
  output.append(chunk_.data(), count);
  fetched_ += count;
  return count > 0;
}

}  // namespace tolka::text
