#include "cuda/runtime/gpu.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"

namespace tolka::cuda {
namespace {

constexpr Index kStagingBytes = 4 << 20;

}  // namespace

Gpu::Gpu(int number) : card_(Card::describe(driver(), number)), context_(card_.enter(driver())) {
  stream_ = make_stream();
  for (Staging& staging : staging_) staging = {allocate_mapped(kStagingBytes), make_event()};
}

Gpu::~Gpu() {
  driver().stream_wait(stream());
}

void Gpu::attach_thread() const {
  check(driver().context_set(context_.get()), "attach a thread");
}

Memory Gpu::allocate(Index bytes) const {
  void* data = nullptr;
  const size_t size = std::max<Index>(bytes, 1);
  check(driver().memory_allocate(&data, size),
        fmt::format("allocate {} MB", ceil_div(bytes, 1 << 20)).c_str());
  Memory memory = own(data, driver().memory_free);
  clear(data, static_cast<Index>(size));
  return memory;
}

Memory Gpu::allocate_mapped(Index bytes) const {
  void* data = nullptr;
  check(driver().host_allocate(&data, bytes, kHostMemoryMapped), "pin host memory");
  return own(std::memset(data, 0, bytes), driver().host_free);
}

Index Gpu::free_bytes() const {
  size_t free = 0;
  size_t total = 0;
  check(driver().memory_info(&free, &total), "report its memory");
  return static_cast<Index>(free);
}

void Gpu::upload(void* target, const void* source, Index bytes) {
  for (Index done = 0; done < bytes;) {
    const Index size = std::min(bytes - done, kStagingBytes);
    if (staged_bytes_ + size > kStagingBytes) {
      check(driver().event_record(staging_[0].drained.get(), stream()), "record an event");
      std::swap(staging_[0], staging_[1]);
      check(driver().event_wait(staging_[0].drained.get()), "finish its work");
      staged_bytes_ = 0;
    }
    char* staged = static_cast<char*>(staging_[0].memory.get()) + staged_bytes_;
    std::memcpy(staged, static_cast<const char*>(source) + done, size);
    check(driver().copy_to_device(static_cast<char*>(target) + done, staged, size, stream()), "take a copy");
    staged_bytes_ += round_up(size, 256);
    done += size;
  }
}

void Gpu::download(void* target, const void* source, Index bytes) const {
  if (bytes > 0) check(driver().copy_to_host(target, source, bytes, stream()), "return a copy");
  wait();
}

void Gpu::clear(void* target, Index bytes) const {
  check(driver().memory_set(target, 0, bytes, stream()), "clear memory");
}

void Gpu::wait() const {
  check(driver().stream_wait(stream()), "finish its work");
}

Owned<Stream> Gpu::make_stream() const {
  Stream stream = nullptr;
  check(driver().stream_create(&stream, kStreamNonBlocking), "create a stream");
  return own(stream, driver().stream_destroy);
}

Owned<Event> Gpu::make_event() const {
  Event event = nullptr;
  check(driver().event_create(&event, kEventWithoutTiming), "create an event");
  return own(event, driver().event_destroy);
}

Owned<GraphExec> Gpu::capture(const std::function<void()>& body) const {
  const Driver& d = driver();
  check(d.capture_begin(stream(), kCaptureRelaxed), "begin a graph");
  std::exception_ptr error;
  try {
    body();
  } catch (...) {
    error = std::current_exception();  // The stream has to leave capture first.
  }
  Graph graph = nullptr;
  const Status ended = d.capture_end(stream(), &graph);
  const Owned<Graph> owned = graph != nullptr ? own(graph, d.graph_destroy) : nullptr;
  if (error) std::rethrow_exception(error);
  check(ended, "record a graph");
  GraphExec executable = nullptr;
  check(d.graph_instantiate != nullptr
            ? d.graph_instantiate(&executable, graph, 0)
            : d.graph_instantiate_with_log(&executable, graph, nullptr, nullptr, 0),
        "build a graph");
  return own(executable, d.graph_exec_destroy);
}

}  // namespace tolka::cuda
