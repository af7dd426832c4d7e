// What passes between the network and the routes.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "core/error.h"
#include "decode/request.h"

namespace tolka::serve {

enum Status {
  kOk = 200,
  kNoContent = 204,
  kBadRequest = 400,
  kUnauthorized = 401,
  kForbidden = 403,
  kNotFound = 404,
  kWrongMethod = 405,
  kTimedOut = 408,
  kTooLarge = 413,
  kTooMany = 429,
  kHeadTooLarge = 431,
  kClientLeft = 499,  // Only in the metrics.
  kFailed = 500,
  kNotBuilt = 501,
  kUnavailable = 503,
};

// Stands for the method of a WebSocket's handshake and of its messages. No real method has a space.
constexpr const char* kWebSocket = "Web Socket";

struct Request {
  std::string method;
  std::string path;
  std::string query;
  std::map<std::string, std::string> headers;  // By their names in lower case.
  std::string body;

  std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Reply {
  int status = kOk;
  std::string type;
  std::string body;
  Headers headers = {};
};

// Any other Error that a route throws is a bad request.
class Refusal : public Error {
 public:
  Refusal(Status status, const std::string& message) : Error(message), status(status) {}

  Status status;
};

template <typename... Args>
[[noreturn]] void refuse(Status status, fmt::string_view format, const Args&... args) {
  throw Refusal(status, fmt::vformat(format, fmt::make_format_args(args...)));
}

// One request while a worker answers it. The models' callbacks may hold it a little longer.
struct Exchange : std::enable_shared_from_this<Exchange> {
  Request request;
  std::atomic<bool> is_over{false};  // The client has left, or has its answer.
  // From any thread: sends part of an event stream. After that, only the reply's body is sent.
  std::function<void(std::string)> stream;
  std::atomic<bool> has_streamed{false};

  void send_event(const std::string& data) {
    has_streamed = true;
    stream("data: " + data + "\n\n");
  }
  std::function<bool()> cancellation() {
    return [self = shared_from_this()] { return self->is_over.load(); };
  }
  void stop_if_over() const {
    if (is_over) refuse(kClientLeft, "the client has left");
  }
};

// Once a model has taken a request, a failure is no longer the client's fault.
template <typename Result>
Result result_of(std::future<Result>& future) {
  try {
    return future.get();
  } catch (const decode::KvCacheTooSmall&) {
    throw;
  } catch (const Error& error) {
    throw Refusal(kFailed, error.what());
  }
}

}  // namespace tolka::serve
