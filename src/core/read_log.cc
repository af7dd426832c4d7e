#include "core/read_log.h"

#include <filesystem>
#include <utility>

namespace tolka {
namespace {

thread_local ReadLog* innermost = nullptr;

}  // namespace

ReadLog::ReadLog() : outer_(std::exchange(innermost, this)) {}

ReadLog::~ReadLog() {
  innermost = outer_;
}

FileSet ReadLog::files() {
  return innermost != nullptr ? innermost->files_ : FileSet();
}

void ReadLog::note(const std::string& path) {
  std::error_code ignored;
  for (ReadLog* log = innermost; log != nullptr; log = log->outer_)
    log->files_.insert(path == "-" ? path : std::filesystem::absolute(path, ignored).string());
}

}  // namespace tolka
