#pragma once

#include "serve/exchange.h"
#include "serve/settings.h"

namespace tolka::serve {

// Decides who may call.
class Guard {
 public:
  // Throws an OptionError for an origin that is none.
  Guard(const Settings& settings, bool is_on_loopback);

  // Refuses a page of another origin, also one that has pointed its own name at the loopback address.
  void check_origin(const Request& request) const;
  // What lets an allowed page read the reply.
  Headers sharing_headers(const Request& request) const;
  // The key is a bearer token, or else `field`. The statuses are those of the route's API.
  void check_key(const Request& request, const std::string& field, Status if_missing, Status if_wrong) const;

 private:
  bool allows(const std::string& origin) const;

  std::vector<std::string> keys_;
  std::vector<std::string> origins_;
  bool checks_host_;
};

}  // namespace tolka::serve
