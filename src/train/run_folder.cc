#include "train/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "core/error.h"

namespace tolka::train {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLockFile = "train.lock";
constexpr const char* kWrittenFiles[] = {"checkpoint.safetensors", "model.safetensors", "config.json",
                                         "metrics.jsonl",          "source.spm",        "target.spm",
                                         "spiece.model",           "vocab.json",        "target_vocab.json",
                                         "tokenizer.json",         "merges.txt"};

}  // namespace

RunFolder::RunFolder(Path path) : path_(std::move(path)) {
  std::error_code error;
  fs::create_directories(path_, error);
  require(!error, "cannot create {}: {}", path_.string(), error.message());
  // A run that was killed before its first checkpoint leaves its lock file, and never any weights.
  const bool is_ours = has_checkpoint() || (fs::exists(path_ / kLockFile) && !has_model());
  for (const char* name : kWrittenFiles) {
    require(
        is_ours || !fs::exists(path_ / name),
        "{} has a {}, which training would overwrite, and no checkpoint to go on from; choose another folder",
        path_.string(), name);
  }
  lock_ = Descriptor(open((path_ / kLockFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (lock_.get() < 0) fail("cannot write to {}: {}", path_.string(), system_message(errno));
  // Some network file systems have no locks. Training there goes unguarded.
  require(flock(lock_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK,
          "another process is training in {}; end it, or choose another folder", path_.string());
  remove_unfinished_files(path_, {std::begin(kWrittenFiles), std::end(kWrittenFiles)});
}

}  // namespace tolka::train
