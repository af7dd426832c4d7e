#include "parallel/rendezvous.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <random>
#include <thread>

#include "core/error.h"
#include "parallel/socket_ranks.h"

namespace tolka::parallel {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::minutes kPatience{5};
constexpr int kGreetingSeconds = 5;

// Where rank 0 listens. An empty host stands for all of its addresses, and port 0 for any that is free.
struct Address {
  std::string host;
  std::string port = "0";
  uint64_t password = 0x746f6c6b61;
};

// Rank 0 answers with the same.
struct Greeting {
  uint64_t password;
  int rank;
  int size;
};

// The port is llm.c's.
Address parse_address(const std::string& text) {
  const size_t colon = text.rfind(':');
  return {text.substr(0, colon), colon == std::string::npos ? "12345" : text.substr(colon + 1)};
}

Path file_in(const Path& folder) {
  return folder / fmt::format("ranks{}.meeting", environment("SLURM_JOB_ID"));
}

template <typename Value>
void set(const Descriptor& socket, int level, int option, Value value) {
  setsockopt(socket.get(), level, option, &value, sizeof value);
}

// 0 is none.
void limit_waits(const Descriptor& socket, int seconds) {
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) set(socket, SOL_SOCKET, option, timeval{seconds, 0});
}

// A machine that falls silent is given up after about a minute.
Descriptor kept_alive(Descriptor socket) {
  limit_waits(socket, 0);
  set(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set(socket, IPPROTO_TCP, TCP_KEEPIDLE, 20);
  set(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(socket, IPPROTO_TCP, TCP_KEEPCNT, 4);
  return socket;
}

// One that listens, or one that is connected. Throws with the reason alone.
Descriptor open_socket(const Address& address, bool listens) {
  addrinfo hints{};
  hints.ai_family = AF_INET;
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = listens ? AI_PASSIVE : 0;
  addrinfo* found = nullptr;
  const int status = getaddrinfo(address.host.empty() ? nullptr : address.host.c_str(), address.port.c_str(),
                                 &hints, &found);
  if (status != 0) throw Error(gai_strerror(status));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  set(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  limit_waits(socket, kGreetingSeconds);
  const bool is_open = listens ? bind(socket.get(), found->ai_addr, found->ai_addrlen) == 0 &&
                                     listen(socket.get(), SOMAXCONN) == 0
                               : connect(socket.get(), found->ai_addr, found->ai_addrlen) == 0;
  if (!is_open) throw Error(system_message(errno));
  return socket;
}

void announce(const Descriptor& listener, uint64_t password, const Path& folder) {
  sockaddr_in own{};
  socklen_t size = sizeof own;
  getsockname(listener.get(), reinterpret_cast<sockaddr*>(&own), &size);
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  AtomicFile file(file_in(folder));
  file.write(fmt::format("{} {} {}\n", host_name(), ntohs(own.sin_port), password));
  file.commit();
}

// Strangers, and ranks of another run, are turned away.
void admit(const Descriptor& listener, uint64_t password, std::vector<Descriptor>& sockets) {
  const Clock::time_point deadline = Clock::now() + kPatience;
  const int size = static_cast<int>(sockets.size());
  for (int missing = size - 1; missing > 0;) {
    require(Clock::now() < deadline, "{} of the {} ranks have not come after {} minutes", missing, size,
            kPatience.count());
    Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket.get() < 0) continue;
    limit_waits(socket, kGreetingSeconds);
    Greeting greeting{};
    if (!receive_all(socket.get(), &greeting, sizeof greeting) || greeting.password != password) continue;
    require(greeting.size == size && greeting.rank > 0 && greeting.rank < size &&
                sockets[greeting.rank].get() < 0,
            "a process calls itself rank {} of {}, but there are {} ranks, each with a number of its own",
            greeting.rank, greeting.size, size);
    if (!send_all(socket.get(), &greeting, sizeof greeting)) continue;
    sockets[greeting.rank] = kept_alive(std::move(socket));
    --missing;
  }
}

void host(const Rendezvous& rendezvous, std::vector<Descriptor>& sockets) {
  const bool announces = rendezvous.address.empty();
  Address address = announces ? Address() : parse_address(rendezvous.address);
  Descriptor listener;
  try {
    listener = open_socket(address, /*listens=*/true);
  } catch (const Error& error) {
    fail("rank 0 cannot listen on {}:{}: {}", printable(address.host), printable(address.port), error.what());
  }
  if (announces) {
    std::random_device random;
    address.password = std::uniform_int_distribution<uint64_t>()(random);
    announce(listener, address.password, rendezvous.folder);
  }
  admit(listener, address.password, sockets);
  std::error_code ignored;
  if (announces) std::filesystem::remove(file_in(rendezvous.folder), ignored);
}

Descriptor call_once(const Rendezvous& rendezvous, int rank, int size) {
  Address address = parse_address(rendezvous.address);
  if (rendezvous.address.empty()) {
    std::ifstream file(file_in(rendezvous.folder));
    require(static_cast<bool>(file >> address.host >> address.port >> address.password),
            "it has left no address in {}", rendezvous.folder.string());
    if (address.host == host_name()) address.host = "127.0.0.1";
  }
  Descriptor socket = open_socket(address, /*listens=*/false);
  // Rank 0 may be held up by each stranger in front of this call.
  limit_waits(socket, 12 * kGreetingSeconds);
  Greeting greeting{address.password, rank, size};
  require(send_all(socket.get(), &greeting, sizeof greeting) &&
              receive_all(socket.get(), &greeting, sizeof greeting) && greeting.password == address.password,
          "it refuses this rank");
  return kept_alive(std::move(socket));
}

// The address may be missing yet, or be that of an earlier run.
Descriptor call(const Rendezvous& rendezvous, int rank, int size) {
  for (const Clock::time_point deadline = Clock::now() + kPatience;;) {
    try {
      return call_once(rendezvous, rank, size);
    } catch (const Error& error) {
      require(Clock::now() < deadline, "rank {} cannot reach rank 0: {}", rank, error.what());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

}  // namespace

std::unique_ptr<Ranks> meet(const Rendezvous& rendezvous, int rank, int size) {
  std::vector<Descriptor> sockets(size);
  if (rank == 0) {
    host(rendezvous, sockets);
  } else {
    sockets[0] = call(rendezvous, rank, size);
  }
  return ranks_over(std::move(sockets), rank);
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace tolka::parallel
