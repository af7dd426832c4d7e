#include "cuda/nccl.h"

#include "core/error.h"
#include "cuda/backend.h"
#include "cuda/runtime/places.h"

namespace tolka::cuda {
namespace {

using Communicator = struct CommunicatorTag*;

constexpr int kFloat32 = 7;
constexpr int kSum = 0;

struct Nccl {
  explicit Nccl(const Library& library) {
    library.get("ncclGetVersion", get_version);
    library.get("ncclGetErrorString", error_string);
    library.get("ncclGetUniqueId", new_id);
    library.get("ncclCommInitRank", connect);
    library.get("ncclCommAbort", disconnect);
    library.get("ncclAllReduce", all_reduce);
    library.get("ncclReduceScatter", reduce_scatter);
    library.get("ncclAllGather", all_gather);
  }

  void check(int status, const char* action) const {
    if (status == 0) return;
    fail("NCCL failed to {}: {}; NCCL_DEBUG=WARN tells more, and TOLKA_NCCL=off does without it", action,
         error_string(status));
  }

  int (*get_version)(int*) = nullptr;
  const char* (*error_string)(int) = nullptr;
  int (*new_id)(NcclId*) = nullptr;
  int (*connect)(Communicator*, int, NcclId, int) = nullptr;
  int (*disconnect)(Communicator) = nullptr;
  int (*all_reduce)(const void*, void*, size_t, int, int, Communicator, Stream) = nullptr;
  int (*reduce_scatter)(const void*, void*, size_t, int, int, Communicator, Stream) = nullptr;
  int (*all_gather)(const void*, void*, size_t, int, Communicator, Stream) = nullptr;
};

std::optional<Nccl> find_nccl() {
  for (const Candidate& candidate : find_files(library_places({}), {"libnccl.so.2"})) {
    try {
      return Nccl(Library::open(candidate.path));
    } catch (const Error&) {
      continue;  // It may be for another processor, or be too old.
    }
  }
  return std::nullopt;
}

const std::optional<Nccl>& found_nccl() {
  static const std::optional<Nccl> found = find_nccl();
  return found;
}

const Nccl& nccl() {
  const std::optional<Nccl>& found = found_nccl();
  if (!found) fail("there is no libnccl.so.2 where CUDA's libraries are looked for; install NCCL");
  return *found;
}

// They run on a second stream, which events tie to the back end's.
class NcclCollectives : public ops::Collectives {
 public:
  NcclCollectives(const Gpu& gpu, const NcclId& id, int rank, int size)
      : gpu_(gpu), rank_(rank), size_(size), stream_(gpu.make_stream()), event_(gpu.make_event()) {
    gpu.attach_thread();
    Communicator communicator = nullptr;
    nccl().check(nccl().connect(&communicator, size, id, rank), "connect the GPUs");
    // Unlike the orderly call, this one does not wait for ranks that may have failed.
    communicator_ = gpu.own(communicator, nccl().disconnect);
  }

  std::string name() const override {
    int version = 0;
    nccl().get_version(&version);
    const int major = version < 10000 ? 1000 : 10000;
    return fmt::format("NCCL {}.{}", version / major, version % major / 100);
  }

  void all_reduce(const Tensor& values) override {
    order(gpu_.stream(), stream_.get());
    nccl().check(nccl().all_reduce(values.data, values.data, values.rows, kFloat32, kSum, communicator_.get(),
                                   stream_.get()),
                 "sum the gradients");
  }

  void reduce_scatter(const Tensor& values) override {
    order(gpu_.stream(), stream_.get());
    const Index count = values.rows / size_;
    nccl().check(nccl().reduce_scatter(values.data, values.row(rank_ * count), count, kFloat32, kSum,
                                       communicator_.get(), stream_.get()),
                 "sum the gradients");
  }

  void all_gather(const Tensor& values) override {
    order(gpu_.stream(), stream_.get());
    const Index count = values.rows / size_;
    nccl().check(nccl().all_gather(values.row(rank_ * count), values.data, count, kFloat32,
                                   communicator_.get(), stream_.get()),
                 "gather the weights");
  }

  void finish() override { order(stream_.get(), gpu_.stream()); }

 private:
  // A wait is for the event as it stands at the call, so one event serves all.
  void order(Stream first, Stream second) const {
    check(driver().event_record(event_.get(), first), "record an event");
    check(driver().stream_follow(second, event_.get(), 0), "order its streams");
  }

  const Gpu& gpu_;
  int rank_;
  int size_;
  Owned<Stream> stream_;
  Owned<Event> event_;
  Owned<Communicator> communicator_;
};

}  // namespace

bool has_nccl() {
  return found_nccl().has_value();
}

NcclId new_nccl_id() {
  NcclId id{};
  nccl().check(nccl().new_id(&id), "start");
  return id;
}

std::unique_ptr<ops::Collectives> nccl_collectives(ops::Backend& backend, const NcclId& id, int rank,
                                                   int size) {
  return std::make_unique<NcclCollectives>(dynamic_cast<CudaBackend&>(backend).gpu(), id, rank, size);
}

}  // namespace tolka::cuda
