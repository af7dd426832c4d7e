#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>

#include <functional>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "core/ascii.h"
#include "core/error.h"
#include "core/files.h"

namespace tolka::testing {

struct MockRequest {
  std::string method;
  std::string path;
  std::map<std::string, std::string> headers;  // Names are in lower case.
};

struct MockReply {
  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
  size_t cut_after = std::string::npos;  // Bytes of the body that are sent.
  bool hang = false;                     // Whether to keep the connection open and silent afterwards.
  bool with_length = true;
};

// A port on the loopback interface that is reserved, and refuses connections until it is listened on.
class LoopbackPort {
 public:
  LoopbackPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof(address);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    require(bind(socket_.get(), generic, size) == 0 && getsockname(socket_.get(), generic, &size) == 0,
            "cannot bind a port");
    url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  }

  int descriptor() const { return socket_.get(); }
  const std::string& url() const { return url_; }

 private:
  Descriptor socket_;
  std::string url_;
};

// An HTTP server that answers one request at a time and keeps them all.
class MockServer {
 public:
  using Handler = std::function<MockReply(const MockRequest&)>;

  explicit MockServer(Handler handler) : handler_(std::move(handler)) {
    require(listen(port_.descriptor(), 16) == 0, "cannot listen");
    thread_ = std::thread([this] { serve(); });
  }
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer() {
    shutdown(port_.descriptor(), SHUT_RDWR);
    thread_.join();
  }

  const std::string& url() const { return port_.url(); }

  void set_handler(Handler handler) {
    const std::lock_guard lock(mutex_);
    handler_ = std::move(handler);
  }

  // The requests since the last call.
  std::vector<MockRequest> take_requests() {
    const std::lock_guard lock(mutex_);
    std::vector<MockRequest> taken;
    taken.swap(requests_);
    return taken;
  }

 private:
  void serve() {
    while (true) {
      const Descriptor connection(accept(port_.descriptor(), nullptr, nullptr));
      if (connection.get() < 0) return;
      const MockRequest request = receive(connection.get());
      send_reply(connection.get(), request, answer(request));
    }
  }

  MockReply answer(const MockRequest& request) {
    const std::lock_guard lock(mutex_);
    requests_.push_back(request);
    return handler_(request);
  }

  static MockRequest receive(int connection) {
    std::string text;
    for (char c = 0; !ends_with(text, "\r\n\r\n") && recv(connection, &c, 1, 0) == 1;) text += c;
    std::istringstream lines(text);
    MockRequest request;
    lines >> request.method >> request.path;
    for (std::string line; std::getline(lines, line);) {
      const size_t colon = line.find(':');
      if (colon == std::string::npos) continue;
      request.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    return request;
  }

  static void send_reply(int connection, const MockRequest& request, const MockReply& reply) {
    std::string text = fmt::format("HTTP/1.1 {} Mock\r\nConnection: close\r\n", reply.status);
    if (reply.with_length) text += fmt::format("Content-Length: {}\r\n", reply.body.size());
    for (const auto& [name, value] : reply.headers) text += fmt::format("{}: {}\r\n", name, value);
    text += "\r\n";
    if (request.method != "HEAD") text += reply.body.substr(0, reply.cut_after);
    send(connection, text.data(), text.size(), MSG_NOSIGNAL);
    char ignored = 0;
    if (reply.hang) recv(connection, &ignored, 1, 0);  // Returns when the client gives up.
  }

  LoopbackPort port_;
  std::mutex mutex_;
  Handler handler_;
  std::vector<MockRequest> requests_;
  std::thread thread_;
};

}  // namespace tolka::testing
