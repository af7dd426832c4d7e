#include "core/drafts.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

namespace tolka {

std::string drafted_name(const Path& path) {
  const std::string tag = path.stem().extension();
  const size_t dash = tag.find_first_not_of("0123456789", 1);
  const bool is_draft = path.extension() == ".tmp" && dash > 1 && dash < tag.size() && tag[dash] == '-' &&
                        tag.find_first_not_of("0123456789abcdef", dash + 1) == std::string::npos;
  return is_draft ? path.stem().stem().string() : "";
}

bool try_lock(const Descriptor& file) {
  return flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void remove_abandoned_drafts(const Path& folder, const std::function<bool(const Path&)>& is_ours) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = drafted_name(entry->path());
    if (name.empty() || !is_ours(name)) continue;
    const Descriptor draft(open(entry->path().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    // A shared lock, since NFS gives an exclusive one only to a writer.
    if (flock(draft.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) continue;
    std::error_code ignored;
    std::filesystem::remove_all(entry->path(), ignored);
  }
}

}  // namespace tolka
