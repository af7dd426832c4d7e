#pragma once

#include <array>
#include <map>
#include <string>

#include "serve/pool.h"

namespace tolka::serve {

// For the network's thread.
class Metrics {
 public:
  struct Load {
    int connections = 0;
    int requests = 0;
  };

  // `route` is from a fixed list, never a client's text.
  void count(const std::string& route, int status, double seconds);
  // In Prometheus's text form.
  std::string text(const Load& load, const Catalog& catalog, const Pool& pool) const;

 private:
  static constexpr std::array<double, 13> kBounds{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5,
                                                  1,     2.5,  5,     10,   30,  120};

  struct Route {
    std::map<int, Index> statuses;
    std::array<Index, kBounds.size()> within{};
    Index count = 0;
    double seconds = 0;
  };

  std::map<std::string, Route> routes_;
};

}  // namespace tolka::serve
