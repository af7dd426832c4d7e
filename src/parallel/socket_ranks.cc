#include "parallel/socket_ranks.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "core/error.h"
#include "core/thread_pool.h"

namespace tolka::parallel {
namespace {

// Calls move(done) until `size` bytes have moved.
template <typename Move>
bool move_all(size_t size, const Move& move) {
  for (size_t done = 0; done < size;) {
    const ssize_t moved = move(done);
    if (moved == 0 || (moved < 0 && errno != EINTR)) return false;
    if (moved > 0) done += moved;
  }
  return true;
}

std::string fate_of(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!WIFSIGNALED(status)) return "has failed";
  return fmt::format("was ended by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

class SocketRanks : public Ranks {
 public:
  // `children` is by rank, if the ranks are forked.
  SocketRanks(std::vector<Descriptor> sockets, int rank, std::vector<pid_t> children)
      : Ranks(rank, static_cast<int>(sockets.size())),
        sockets_(std::move(sockets)),
        children_(std::move(children)),
        alarm_(eventfd(0, EFD_CLOEXEC)) {
    if (alarm_.get() < 0) fail("cannot watch the other ranks: {}", system_message(errno));
    watcher_ = start_thread([this] { watch(); });
  }
  SocketRanks(const SocketRanks&) = delete;
  SocketRanks& operator=(const SocketRanks&) = delete;
  // The sockets close with the process, so that it has shown its error before the others react.
  ~SocketRanks() override {
    stop_watching();
    for (Descriptor& socket : sockets_) socket.release();
  }

  const char* name() const override { return "sockets"; }

  void send(int to, std::string_view bytes) override {
    const auto size = static_cast<uint32_t>(bytes.size());
    write(to, &size, sizeof size);
    write(to, bytes.data(), size);
  }

  std::string receive(int from) override {
    uint32_t size = 0;
    read(from, &size, sizeof size);
    std::string bytes(size, '\0');
    read(from, bytes.data(), size);
    return bytes;
  }

  void reduce_scatter(float* values, Index count) override {
    const size_t bytes = count * sizeof(float);
    if (rank() > 0) {
      write(0, values, size() * bytes);
      return read(0, values + rank() * count, bytes);
    }
    addends_.resize(size() * count);
    for (int other = 1; other < size(); ++other) {
      read(other, addends_.data(), size() * bytes);
      for (size_t i = 0; i < addends_.size(); ++i) values[i] += addends_[i];
    }
    for (int other = 1; other < size(); ++other) write(other, values + other * count, bytes);
  }

  void all_gather(float* values, Index count) override {
    const size_t bytes = count * sizeof(float);
    if (rank() > 0) {
      write(0, values + rank() * count, bytes);
      return read(0, values, size() * bytes);
    }
    for (int other = 1; other < size(); ++other) read(other, values + other * count, bytes);
    for (int other = 1; other < size(); ++other) write(other, values, size() * bytes);
  }

  // None ends before all have stopped watching.
  void leave() override {
    stop_watching();
    if (rank() > 0) {
      send(0, "");
      receive(0);
      return;
    }
    for (int other = 1; other < size(); ++other) receive(other);
    for (int other = 1; other < size(); ++other) send(other, "");
    for (size_t other = 1; other < children_.size(); ++other) fate_of(children_[other]);
  }

 private:
  void write(int to, const void* bytes, size_t size) {
    if (!send_all(sockets_[to].get(), bytes, size)) lose(to);
  }

  void read(int from, void* bytes, size_t size) {
    if (!receive_all(sockets_[from].get(), bytes, size)) lose(from);
  }

  // The other threads may be in a wait on a GPU that will never end.
  void watch() {
    std::vector<pollfd> watched;
    watched.reserve(sockets_.size() + 1);
    for (const Descriptor& socket : sockets_) watched.push_back({socket.get(), POLLRDHUP, 0});
    watched.push_back({alarm_.get(), POLLIN, 0});
    while (watched.back().revents == 0) {
      if (poll(watched.data(), watched.size(), -1) <= 0) continue;
      for (int other = 0; other < size(); ++other) {
        if (watched[other].revents != 0) lose(other);
      }
    }
  }

  void stop_watching() {
    if (!watcher_.joinable()) return;
    eventfd_write(alarm_.get(), 1);
    watcher_.join();
  }

  // A forked rank says nothing of rank 0, whose end the user sees anyway.
  [[noreturn]] void lose(int other) {
    const std::lock_guard lock(losing_);
    if (children_.empty() || other > 0) {
      const std::string fate =
          children_.empty() ? "has ended, or cannot be reached" : fate_of(children_[other]);
      std::fprintf(stderr, "tolka: error: rank %d %s; the last checkpoint stays as it is\n", other,
                   fate.c_str());
    }
    _exit(1);
  }

  std::vector<Descriptor> sockets_;
  std::vector<pid_t> children_;
  std::vector<float> addends_;
  Descriptor alarm_;
  std::mutex losing_;
  std::thread watcher_;
};

}  // namespace

bool send_all(int socket, const void* bytes, size_t size) {
  return move_all(size, [&](size_t done) {
    return send(socket, static_cast<const char*>(bytes) + done, size - done, MSG_NOSIGNAL);
  });
}

bool receive_all(int socket, void* bytes, size_t size) {
  return move_all(
      size, [&](size_t done) { return recv(socket, static_cast<char*>(bytes) + done, size - done, 0); });
}

std::unique_ptr<Ranks> ranks_over(std::vector<Descriptor> sockets, int rank) {
  return std::make_unique<SocketRanks>(std::move(sockets), rank, std::vector<pid_t>());
}

std::unique_ptr<Ranks> fork_ranks(int count) {
  std::vector<Descriptor> sockets(count);
  std::vector<pid_t> children(count);
  std::fflush(nullptr);
  for (int rank = 1; rank < count; ++rank) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0 || (children[rank] = fork()) < 0)
      fail("cannot start rank {}: {}", rank, system_message(errno));
    sockets[rank] = Descriptor(ends[0]);
    Descriptor far_end(ends[1]);
    if (children[rank] > 0) continue;
    sockets = std::vector<Descriptor>(count);
    sockets[0] = std::move(far_end);
    return std::make_unique<SocketRanks>(std::move(sockets), rank, std::move(children));
  }
  return std::make_unique<SocketRanks>(std::move(sockets), 0, std::move(children));
}

}  // namespace tolka::parallel
