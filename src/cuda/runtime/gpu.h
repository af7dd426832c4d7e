#pragma once

#include <array>
#include <functional>

#include "core/tensor.h"
#include "cuda/runtime/card.h"

namespace tolka::cuda {

// One GPU's context and one stream on it: memory, copies, events and graphs.
class Gpu {
 public:
  explicit Gpu(int number);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  const Card& card() const { return card_; }
  const Owned<Context>& context() const { return context_; }
  Stream stream() const { return stream_.get(); }
  void attach_thread() const;

  // `handle` is destroyed with its last reference, on any thread, and the context lasts until then.
  template <typename Handle>
  Owned<Handle> own(Handle handle, Status (*destroy)(Handle)) const {
    return {handle, [context = context_, destroy](Handle owned) {
              driver().context_set(context.get());
              destroy(owned);
            }};
  }

  Memory allocate(Index bytes) const;
  // Host memory that kernels can write, at the same address.
  Memory allocate_mapped(Index bytes) const;
  Index free_bytes() const;
  void upload(void* target, const void* source, Index bytes);
  void download(void* target, const void* source, Index bytes) const;
  void clear(void* target, Index bytes) const;
  void wait() const;

  Owned<Stream> make_stream() const;
  Owned<Event> make_event() const;
  // Records, and does not run, what `body` puts on the stream.
  Owned<GraphExec> capture(const std::function<void()>& body) const;

 private:
  // Uploads pass through two pinned buffers in turn, so that they need not wait for the stream.
  struct Staging {
    Memory memory;
    Owned<Event> drained;
  };

  Card card_;
  Owned<Context> context_;
  Owned<Stream> stream_;
  std::array<Staging, 2> staging_;
  Index staged_bytes_ = 0;  // In the first buffer, which is the one being filled.
};

}  // namespace tolka::cuda
