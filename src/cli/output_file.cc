#include "cli/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "core/error.h"

namespace tolka::cli {
namespace {

bool is_same_file(const struct stat& output, const std::string& input) {
  struct stat status {};
  const int result = input == "-" ? fstat(STDIN_FILENO, &status) : stat(input.c_str(), &status);
  return result == 0 && status.st_dev == output.st_dev && status.st_ino == output.st_ino;
}

// Text files in a model's folder, such as test sets and their translations, are no part of the model.
bool holds_as_model_file(const struct stat& output, const std::string& folder) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    for (const char* extension : {".json", ".safetensors", ".bin", ".spm", ".model"}) {
      if (entry.path().extension() == extension && is_same_file(output, entry.path())) return true;
    }
  }
  return false;
}

}  // namespace

OutputFile::OutputFile(const std::string& path, const std::vector<std::string>& inputs)
    : name_(path == "-" ? "standard output" : path),
      file_(path == "-" ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
  struct stat status {};
  if (file_.get() < 0 || fstat(file_.get(), &status) != 0)
    fail("cannot write to {}: {}", name_, system_message(errno));
  if (!S_ISREG(status.st_mode)) return;
  for (const std::string& input : inputs) {
    require(!is_same_file(status, input) && !holds_as_model_file(status, input),
            "{} is also an input of this command, and writing would destroy it; choose another output file",
            name_);
  }
  must_truncate_ = path != "-";
}

bool OutputFile::is_terminal() const {
  return isatty(file_.get()) != 0;
}

void OutputFile::write_line(std::string_view line) {
  constexpr size_t kBufferBytes = 64 << 10;
  buffer_.append(line).push_back('\n');
  if (buffer_.size() >= kBufferBytes) flush();
}

void OutputFile::truncate_once() {
  if (must_truncate_ && ftruncate(file_.get(), 0) != 0)
    fail("cannot write to {}: {}", name_, system_message(errno));
  must_truncate_ = false;
}

void OutputFile::flush() {
  if (buffer_.empty()) return;
  truncate_once();
  write_all(file_.get(), std::exchange(buffer_, {}), name_);
}

void OutputFile::close() {
  truncate_once();
  flush();
  if (::close(file_.release()) != 0) fail("cannot write to {}: {}", name_, system_message(errno));
}

}  // namespace tolka::cli
