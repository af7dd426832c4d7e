#include "serve/pool.h"

#include <malloc.h>

#include <limits>

namespace tolka::serve {
namespace {

// Lets go of a lock for a scope.
class Unlocked {
 public:
  explicit Unlocked(std::unique_lock<std::mutex>& lock) : lock_(lock) { lock_.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock_.lock(); }

 private:
  std::unique_lock<std::mutex>& lock_;
};

Index megabytes(Index bytes) {
  return ceil_div(bytes, kMegabyte);
}

}  // namespace

Pool::Lease::Lease(Pool& pool, const Listing& model, const Exchange& exchange)
    : pool_(pool), index_(model.index), engine_(pool.acquire(model, exchange)) {}

Pool::Lease::~Lease() {
  const std::lock_guard lock(pool_.mutex_);
  Slot& slot = pool_.slots_[index_];
  slot.usage.tokens += tokens_;
  if (--slot.usage.requests == 0 && !slot.is_open) pool_.changed_.notify_all();
}

size_t Pool::Lease::share() const {
  const std::lock_guard lock(pool_.mutex_);
  return ceil_div(2 * engine_->replicas.batch_size(), pool_.slots_[index_].usage.requests);
}

Pool::Pool(const Catalog& catalog, const Settings& settings)
    : catalog_(catalog), settings_(settings), options_(settings.load), slots_(catalog.models().size()) {
  options_.on_download = nullptr;  // The catalog has fetched all.
  options_.on_wait = nullptr;
  // The devices are settled once, so that a full GPU never sends a model to the CPU. Each holds every model
  // that is loaded, so the smallest sets the budget.
  Index available = std::numeric_limits<Index>::max();
  const std::vector<std::string> names = api::split_devices(options_.device);
  for (const std::string& name : names) {
    LoadOptions one = options_;
    one.device = name;
    const api::Device device = api::open_device(one, /*prefers_bfloat16=*/false, DType::kFloat32);
    if (!device.remark.empty()) settings.note("not the GPU, as " + device.remark);
    is_on_gpu_ = device.backend->traits().asynchronous;
    available =
        std::min(available, device.backend->available_bytes() / std::count(names.begin(), names.end(), name));
  }
  if (options_.device == "auto") options_.device = is_on_gpu_ ? "cuda" : "cpu";
  budget_ = settings.memory_megabytes > 0 ? settings.memory_megabytes * kMegabyte : available / 4 * 3;
  for (const Listing& model : catalog.models()) bytes_of(model);
  Lock lock(mutex_);
  load(catalog.models().front(), lock);
}

std::vector<Pool::Usage> Pool::usage() const {
  const std::lock_guard lock(mutex_);
  std::vector<Usage> all;
  all.reserve(slots_.size());
  for (const Slot& slot : slots_) all.push_back(slot.usage);
  return all;
}

// Throws if that is more than the whole budget.
Index Pool::bytes_of(const Listing& model) const {
  const Index weights = api::weight_bytes(model.config, model.stored_type, options_.precision, is_on_gpu_);
  const Index bytes = weights + slots_[model.index].cache_bytes;
  require(
      bytes <= budget_,
      "{} needs {} MB{}, but the models may take {} MB; raise --memory, or lower --precision or --batch-size",
      model.name, megabytes(bytes), bytes > weights ? " with its cache" : "", megabytes(budget_));
  return bytes;
}

Engine* Pool::acquire(const Listing& model, const Exchange& exchange) {
  Lock lock(mutex_);
  Slot& slot = slots_[model.index];
  if (!slot.is_open) {
    loaders_.push_back(&exchange);
    std::exception_ptr error;
    try {
      // A client's leaving is not announced.
      while (!slot.is_open && loaders_.front() != &exchange && !exchange.is_over)
        changed_.wait_for(lock, std::chrono::milliseconds(200));
      exchange.stop_if_over();
      if (!slot.is_open) load(model, lock);
    } catch (const Refusal&) {
      error = std::current_exception();
    } catch (const std::exception& cause) {
      // The cause may name files, which are not the client's to know.
      settings_.warn(fmt::format("cannot load {}: {}", model.name, cause.what()));
      error = std::make_exception_ptr(
          Refusal(kUnavailable, model.name + " cannot be loaded; the server's log tells why"));
    }
    loaders_.erase(std::find(loaders_.begin(), loaders_.end(), &exchange));
    changed_.notify_all();
    if (error) std::rethrow_exception(error);
  }
  ++slot.usage.requests;
  slot.last_use = ++clock_;
  return slot.engine.get();
}

void Pool::make_room(const Listing& model, Lock& lock) {
  while (true) {
    Index needed = bytes_of(model);
    Slot* victim = nullptr;
    const auto rank = [](const Slot& slot) { return std::pair(slot.usage.requests > 0, slot.last_use); };
    for (Slot& slot : slots_) {
      needed += slot.usage.bytes;
      if (slot.is_open && (victim == nullptr || rank(slot) < rank(*victim))) victim = &slot;
    }
    if (needed <= budget_ || victim == nullptr) return;
    victim->is_open = false;
    changed_.wait(lock, [&] { return victim->usage.requests == 0; });
    victim->usage.bytes = 0;
    const Unlocked unlocked(lock);
    victim->engine = nullptr;
    malloc_trim(0);
    settings_.note("unloaded " + catalog_.models()[victim - slots_.data()].name);
  }
}

// Only the first of the loaders calls this.
void Pool::load(const Listing& model, Lock& lock) {
  Slot& slot = slots_[model.index];
  make_room(model, lock);
  std::unique_ptr<Engine> engine;
  {
    const Unlocked unlocked(lock);
    formats::StoredModel stored = api::read_with_pooling(model.source, options_, model.pooling);
    require(api::use_of(stored) == model.kind, "{} is no longer {}", model.source, api::noun_of(model.kind));
    engine = std::make_unique<Engine>(std::move(stored), options_, model.source);
  }
  slot.cache_bytes = engine->replicas.cache_bytes();
  make_room(model, lock);
  slot.usage.bytes = bytes_of(model);
  ++slot.usage.loads;
  slot.engine = std::move(engine);
  slot.is_open = true;
  settings_.note(fmt::format("loaded {} ({} MB) on {}", model.name, megabytes(slot.usage.bytes),
                             slot.engine->description()));
}

}  // namespace tolka::serve
