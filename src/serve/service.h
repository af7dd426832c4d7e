#pragma once

#include <optional>

#include "serve/downloads.h"
#include "serve/guard.h"
#include "serve/metrics.h"

namespace tolka::serve {

// All that the server does, apart from moving bytes. Only answer() is for other threads than the network's.
class Service {
 public:
  Service(const Settings& settings, bool is_on_loopback);

  // Looks at a request's head. Gives the reply if that is a refusal, or needs no work. A WebSocket's key is
  // checked here.
  std::optional<Reply> screen(const Request& head, const Metrics::Load& load) const;
  Index max_body_bytes(const Request& head) const;
  // For a request that has passed screen(). It waits for the models, and throws nothing.
  Reply answer(Exchange& exchange);
  // In the form of the route's API.
  static Reply refusal(const Request& head, int status, const std::string& message);

  // For every reply.
  Headers common_headers(const Request& head) const;
  void count(const Request& head, int status, double seconds);

 private:
  void check_key(const Request& request, const std::string& field) const;

  const Settings& settings_;
  Guard guard_;
  Catalog catalog_;
  Pool pool_;
  Downloads downloads_;
  Metrics metrics_;
};

}  // namespace tolka::serve
