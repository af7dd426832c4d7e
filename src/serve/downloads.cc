#include "serve/downloads.h"

#include <sys/random.h>

#include <array>

#include "core/thread_pool.h"

namespace tolka::serve {
namespace {

// With its bookkeeping, so that empty files count too.
Index cost_of(size_t bytes) {
  constexpr Index kOverhead = 1 << 10;
  return static_cast<Index>(bytes) + kOverhead;
}

std::string random_id() {
  std::array<std::uint64_t, 2> bits{};
  if (getrandom(bits.data(), sizeof bits, 0) != sizeof bits)
    refuse(kFailed, "the system gives no random numbers");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

}  // namespace

Downloads::Downloads(std::chrono::seconds lifetime, Index max_bytes)
    : lifetime_(lifetime), max_bytes_(max_bytes), thread_(start_thread([this] { drop_in_time(); })) {}

Downloads::~Downloads() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Downloads::check_room(size_t bytes) const {
  const std::lock_guard lock(mutex_);
  if (bytes_ > 0 && bytes_ + cost_of(bytes) > max_bytes_)
    refuse(kTooMany, "the server holds too many translated files; each goes after {} seconds",
           lifetime_.count());
}

std::string Downloads::add(File file) {
  std::string id = random_id();
  const std::lock_guard lock(mutex_);
  bytes_ += cost_of(file.contents.size());
  files_.emplace(id, std::make_shared<const File>(std::move(file)));
  deadlines_.emplace_back(Clock::now() + lifetime_, id);
  changed_.notify_one();
  return id;
}

std::shared_ptr<const Downloads::File> Downloads::find(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto found = files_.find(id);
  return found == files_.end() ? nullptr : found->second;
}

void Downloads::drop_in_time() {
  std::unique_lock lock(mutex_);
  while (!is_stopping_) {
    if (deadlines_.empty()) {
      changed_.wait(lock);
    } else if (const Clock::time_point next = deadlines_.front().first; Clock::now() < next) {
      changed_.wait_until(lock, next);
    } else {
      bytes_ -= cost_of(files_.extract(deadlines_.front().second).mapped()->contents.size());
      deadlines_.pop_front();
    }
  }
}

}  // namespace tolka::serve
