// What the connections share. All of it belongs to one thread, which never waits for a model.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>
#include <set>

#include "serve/service.h"
#include "serve/workers.h"

namespace tolka::serve {

using Clock = std::chrono::steady_clock;
using ErrorCode = boost::system::error_code;
using Socket = boost::asio::ip::tcp::socket::rebind_executor<boost::asio::io_context::executor_type>::other;
using HttpRequest = boost::beast::http::request<boost::beast::http::string_body>;

class Connection;

class Network {
 public:
  Network(const Settings& settings, bool is_on_loopback)
      : settings(settings), service(settings, is_on_loopback) {}

  Metrics::Load load() const { return {static_cast<int>(connections.size()), requests_}; }
  // Why another request cannot be taken now, if so.
  std::optional<Reply> check_room(const Request& head) const;
  // Has a worker answer, and calls `done` on this thread, perhaps at once.
  void dispatch(const std::shared_ptr<Exchange>& exchange, std::function<void(Reply)> done);

  const Settings& settings;
  std::set<Connection*> connections;
  std::map<Index, Index> held_bytes;  // Of large bodies, by the limit of their route.
  bool is_draining = false;
  Service service;
  boost::asio::io_context context{1};

 private:
  int requests_ = 0;
  Workers workers_;  // They end first, as they use all of the above.
};

// Lives as long as an operation or a worker's answer is awaited for it.
class Connection {
 public:
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection();

  // The server takes no more requests.
  virtual void drain() = 0;
  // Closes at once, and cancels the work.
  void drop();

 protected:
  explicit Connection(Network& network);

  virtual Socket& socket() = 0;
  // `action` runs unless another deadline replaces this one.
  void set_deadline(Clock::duration time, std::function<void()> action);
  void drop_after(Clock::duration time);
  void clear_deadline();
  Clock::duration idle_time() const { return std::chrono::seconds(network_.settings.idle_seconds); }
  // Counts a body's bytes, in place of those counted before. False if all clients' together are too many.
  bool hold(size_t bytes, Index limit);

  Network& network_;
  std::shared_ptr<Exchange> exchange_;  // While a worker has it.

 private:
  boost::asio::steady_timer timer_;
  std::shared_ptr<std::function<void()>> deadline_action_;
  Index held_ = 0;
  Index held_limit_ = 0;
};

// With `is_surplus`, there are too many connections, and this one is only told so.
void serve_http(Network& network, Socket socket, bool is_surplus);
// `head` is that of the handshake, which has passed the screen.
void serve_websocket(Network& network, Socket socket, const HttpRequest& handshake, Request head);

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

constexpr const char* kBodiesAreFull = "too many large requests are under way; try again";

}  // namespace tolka::serve
