#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/files.h"

namespace tolka::hub {

// A request that got no complete answer.
class NetworkError : public Error {
 public:
  explicit NetworkError(const std::string& message, bool transient = false)
      : Error(message), transient_(transient) {}

  // Whether the same request might succeed a moment later.
  bool transient() const { return transient_; }

 private:
  bool transient_;
};

struct HttpResponse {
  int status = 0;
  std::map<std::string, std::string> headers;  // Names are in lower case.

  bool ok() const { return status >= 200 && status < 300; }
  // Empty if there is no such header.
  std::string header(const std::string& name) const;
  // The seconds that RateLimit or Retry-After asks the client to wait.
  std::optional<Index> retry_after() const;
};

// Requests over http and https. Redirects are followed here and not by libcurl, whose older releases pass
// credentials on to another port or scheme.
class HttpClient {
 public:
  struct Options {
    std::string endpoint;  // A URL. Only its scheme, host and port are sent the token.
    std::string token;
    Index stall_seconds = 0;
  };
  using RedirectFilter = std::function<bool(const HttpResponse& redirect)>;
  using BodySink = std::function<void(const HttpResponse& response, std::string_view bytes)>;

  explicit HttpClient(Options options);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  // The endpoint's scheme, host and port, which unlike its URL can hold no secret.
  const std::string& origin() const { return origin_; }

  // Paths are relative to the endpoint. A redirect is returned if `follow` declines it.
  HttpResponse head(const std::string& path, const RedirectFilter& follow);
  // Asks for the bytes from `first_byte` on. `sink` is given only the body of a successful response.
  HttpResponse get(const std::string& path, Index first_byte, const BodySink& sink);

 private:
  struct Request;

  HttpResponse send(const std::string& path, const Request& request, const RedirectFilter& follow);
  HttpResponse send_once(const std::string& url, const Request& request);

  Options options_;
  std::string origin_;
  void* curl_ = nullptr;
};

// The file of trusted certificates that the environment names, else the first of `usual` that exists, else
// an empty path.
Path find_ca_bundle(const std::vector<Path>& usual);

}  // namespace tolka::hub
