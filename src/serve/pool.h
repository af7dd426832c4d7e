#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "api/jobs.h"
#include "api/translation/engine.h"
#include "serve/catalog.h"
#include "serve/exchange.h"

namespace tolka::serve {

using api::Engine;

// Loads models as they are asked for. To stay within its budget it unloads the one that was used longest ago,
// after the requests that it has begun.
class Pool {
 public:
  struct Usage {
    Index bytes = 0;  // 0 unless it is loaded.
    Index loads = 0;
    Index tokens = 0;
    int requests = 0;  // Under way.
  };

  // Keeps a model loaded. A thread holds one at a time, and so can never wait for itself.
  class Lease {
   public:
    Lease(Pool& pool, const Listing& model, const Exchange& exchange);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    Engine& engine() const { return *engine_; }
    // How many of its parts a request should have under way. Together the requests keep the batch full, and
    // leave a newcomer only a short wait.
    size_t share() const;
    void count(Index tokens) { tokens_ += tokens; }

   private:
    Pool& pool_;
    size_t index_;
    Engine* engine_;
    Index tokens_ = 0;
  };

  // Loads the first model, so that a wrong device or precision is refused at the start.
  Pool(const Catalog& catalog, const Settings& settings);

  // In the catalog's order.
  std::vector<Usage> usage() const;

 private:
  struct Slot {
    std::unique_ptr<Engine> engine;
    bool is_open = false;   // To new requests.
    Index cache_bytes = 0;  // Known once it has been loaded.
    Index last_use = 0;
    Usage usage;
  };
  using Lock = std::unique_lock<std::mutex>;

  Engine* acquire(const Listing& model, const Exchange& exchange);
  void load(const Listing& model, Lock& lock);
  void make_room(const Listing& model, Lock& lock);
  Index bytes_of(const Listing& model) const;

  const Catalog& catalog_;
  const Settings& settings_;
  LoadOptions options_;
  Index budget_ = 0;
  bool is_on_gpu_ = false;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Slot> slots_;
  std::deque<const Exchange*> loaders_;  // They take turns.
  Index clock_ = 0;
};

// Runs start(i) for each of `count` parts, with the lease's share of them under way. Gives, in order, what
// keep(i, result) makes of each.
template <typename Start, typename Keep>
auto gather(Pool::Lease& lease, const Exchange& exchange, size_t count, const Start& start,
            const Keep& keep) {
  using Future = decltype(start(0));
  std::vector<decltype(keep(0, start(0).get()))> results(count);
  std::list<std::pair<size_t, Future>> running;
  for (size_t next = 0; next < count || !running.empty();) {
    exchange.stop_if_over();
    for (const size_t share = lease.share(); next < count && running.size() < share; ++next)
      running.emplace_back(next, start(next));
    // The oldest may be the slowest, and the room that others leave should not wait for it.
    running.front().second.wait_for(std::chrono::milliseconds(next < count ? 10 : 200));
    running.remove_if([&](std::pair<size_t, Future>& part) {
      if (part.second.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
      exchange.stop_if_over();
      auto result = result_of(part.second);
      lease.count(result.token_count);
      results[part.first] = keep(part.first, std::move(result));
      return true;
    });
  }
  return results;
}

template <typename Start>
auto gather(Pool::Lease& lease, const Exchange& exchange, size_t count, const Start& start) {
  return gather(lease, exchange, count, start, [](size_t /*part*/, auto result) { return result; });
}

}  // namespace tolka::serve
