#include "serve/network.h"

#include <sys/resource.h>

#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <utility>

#include "serve/server.h"

namespace tolka::serve {
namespace {

namespace asio = boost::asio;
using Endpoint = asio::ip::tcp::endpoint;

// Beyond the limit on connections, this many are told so. Any more are closed without a word.
constexpr int kMaxSurplus = 256;

Endpoint endpoint_of(const Settings& settings) {
  asio::io_context context;
  ErrorCode error;
  const auto found = asio::ip::tcp::resolver(context).resolve(
      settings.host, std::to_string(settings.port), asio::ip::tcp::resolver::numeric_service, error);
  require<OptionError>(!error && !found.empty(), "--host is '{}', which is no address: {}",
                       printable(settings.host), error.message());
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry.endpoint();
  }
  return found.begin()->endpoint();
}

std::string address_of(const Endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return fmt::format("http://{}:{}", endpoint.address().is_v6() ? "[" + host + "]" : host, endpoint.port());
}

// Returns the connections that there are descriptors for.
int allow_connections(int wanted) {
  constexpr rlim_t kOtherFiles = kMaxSurplus + 128;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return wanted;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, wanted + kOtherFiles));
  setrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(
      std::clamp<rlim_t>(limit.rlim_cur - std::min(limit.rlim_cur, kOtherFiles), 1, wanted));
}

class Listener {
 public:
  Listener(Network& network, const Endpoint& endpoint)
      : network_(network),
        max_connections_(allow_connections(network.settings.max_connections)),
        acceptor_(network.context),
        pause_(network.context),
        signals_(network.context, SIGTERM, SIGINT) {
    if (max_connections_ < network.settings.max_connections)
      network.settings.warn(
          fmt::format("the limit on open files (ulimit -n) allows only {} connections", max_connections_));
    try {
      acceptor_ = asio::ip::tcp::acceptor(network.context, endpoint);
    } catch (const boost::system::system_error& error) {
      fail("cannot listen on {}: {}; choose another --port or --host", address_of(endpoint),
           error.code().message());
    }
    accept();
    await_signal();
  }

  std::string address() const { return address_of(acceptor_.local_endpoint()); }

 private:
  void accept() {
    acceptor_.async_accept(network_.context.get_executor(), [this](const ErrorCode& error, Socket socket) {
      if (network_.is_draining) return;
      if (error) {
        // Most likely the descriptors have run out, and trying again at once would only spin.
        pause_.expires_after(std::chrono::milliseconds(50));
        return pause_.async_wait([this](const ErrorCode&) { accept(); });
      }
      accept();
      const int surplus = network_.load().connections - max_connections_;
      if (surplus < kMaxSurplus) serve_http(network_, std::move(socket), surplus >= 0);
    });
  }

  void await_signal() {
    signals_.async_wait([this](const ErrorCode& error, int /*signal*/) {
      if (error) return;
      const bool is_second = std::exchange(network_.is_draining, true);
      if (!is_second && network_.load().requests > 0)
        network_.settings.note(
            fmt::format("finishing {} requests; another signal drops them", network_.load().requests));
      acceptor_.close();
      for (Connection* connection : network_.connections)
        is_second ? connection->drop() : connection->drain();
      await_signal();
    });
  }

  Network& network_;
  int max_connections_;
  asio::ip::tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  asio::signal_set signals_;
};

}  // namespace

std::optional<Reply> Network::check_room(const Request& head) const {
  if (requests_ < settings.max_requests) return std::nullopt;
  return Service::refusal(
      head, kTooMany, fmt::format("the server has its limit of {} requests under way; try again", requests_));
}

void Network::dispatch(const std::shared_ptr<Exchange>& exchange, std::function<void(Reply)> done) {
  if (std::optional<Reply> refusal = check_room(exchange->request)) return done(std::move(*refusal));
  // The callback holds its connection, which only this thread may let go of.
  auto callback = std::make_shared<std::function<void(Reply)>>(std::move(done));
  try {
    workers_.run([this, exchange, callback] {
      Reply reply = service.answer(*exchange);
      if (exchange->is_over.exchange(true)) reply.status = kClientLeft;
      asio::post(context, [this, callback, reply = std::move(reply)]() mutable {
        --requests_;
        std::exchange(*callback, nullptr)(std::move(reply));
      });
    });
  } catch (const Error&) {
    return (*callback)(
        Service::refusal(exchange->request, kTooMany, "the server can start no more threads; try again"));
  }
  ++requests_;
}

Connection::Connection(Network& network) : network_(network), timer_(network.context) {
  network.connections.insert(this);
}

Connection::~Connection() {
  hold(0, 0);
  network_.connections.erase(this);
}

void Connection::drop() {
  if (exchange_) exchange_->is_over = true;
  clear_deadline();
  ErrorCode ignored;
  socket().close(ignored);
}

void Connection::set_deadline(Clock::duration time, std::function<void()> action) {
  deadline_action_ = std::make_shared<std::function<void()>>(std::move(action));
  timer_.expires_after(time);
  // A wait that has already ended is not cancelled, but then finds its action gone.
  timer_.async_wait([weak = std::weak_ptr(deadline_action_)](const ErrorCode&) {
    if (const auto action = weak.lock()) (*action)();
  });
}

void Connection::drop_after(Clock::duration time) {
  set_deadline(time, [this] { drop(); });
}

void Connection::clear_deadline() {
  deadline_action_ = nullptr;
}

bool Connection::hold(size_t bytes, Index limit) {
  constexpr Index kFreeBytes = 64 << 10;
  constexpr Index kLargestBodies = 16;
  if (held_ > 0) network_.held_bytes[held_limit_] -= std::exchange(held_, 0);
  const Index wanted = static_cast<Index>(bytes) - kFreeBytes;
  if (wanted <= 0) return true;
  Index& all = network_.held_bytes[limit];
  if (all + wanted > kLargestBodies * limit) return false;
  all += held_ = wanted;
  held_limit_ = limit;
  return true;
}

void run_server(const Settings& settings, const std::function<void(const std::string&)>& on_ready) {
  const Endpoint endpoint = endpoint_of(settings);
  const bool is_on_loopback = endpoint.address().is_loopback();
  if (!is_on_loopback && settings.keys.empty())
    settings.warn(fmt::format(
        "whoever can reach {} can use this server, as it has no API key; see --api-key-file", settings.host));
  std::signal(SIGPIPE, SIG_IGN);  // Whoever reads the log may go away.
  Network network(settings, is_on_loopback);
  const Listener listener(network, endpoint);
  on_ready(listener.address());
  while (!network.is_draining || !network.connections.empty()) {
    try {
      network.context.run_one();
    } catch (const std::bad_alloc&) {
      settings.warn("a connection was dropped for lack of memory");
    }
  }
}

}  // namespace tolka::serve
