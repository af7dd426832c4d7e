#include "cuda/runtime/driver_search.h"

#include <algorithm>

#include "core/error.h"
#include "cuda/runtime/target.h"

namespace tolka::cuda {
namespace {

constexpr const char* kDriverName = "libcuda.so.1";

struct Outcome {
  DriverFault fault;
  std::string reason;
};

// A driver that fails to start may fail to give its error's text too.
Outcome outcome_of(Status status) {
  switch (status) {
    case 0: return {DriverFault::kNone, ""};
    case 34: return {DriverFault::kStub, "it is the CUDA toolkit's stub, which serves only for linking"};
    case 100: return {DriverFault::kNoDevice, "it finds no GPU"};
    case 802: return {DriverFault::kNotReady, "it waits for the fabric manager (error 802)"};
    case 803:
      return {DriverFault::kMismatch, "it and the kernel's module are of different releases (error 803)"};
    case 804:
      return {DriverFault::kCompatibility,
              "it is a forward-compatibility package, which this GPU does not support (error 804)"};
    default: return {DriverFault::kOther, fmt::format("it does not start (error {})", status)};
  }
}

Outcome start(const Library& library, Candidate& candidate, std::optional<Driver>& driver) {
  Status (*initialize)(unsigned) = nullptr;
  Status (*get_version)(int*) = nullptr;
  library.get("cuInit", initialize);
  library.get("cuDriverGetVersion", get_version);
  const Status status = initialize(0);
  get_version(&candidate.release);
  if (status != 0) return outcome_of(status);
  if (candidate.release < kOldestRelease)
    return {DriverFault::kTooOld, "it is too old; Tolka needs one for CUDA " + release_name(kOldestRelease)};
  driver = Driver::bind(library, candidate.release);
  return outcome_of(status);
}

Outcome try_candidate(std::optional<Library> library, Candidate& candidate, std::optional<Driver>& driver) {
  try {
    if (!library) library = Library::open(candidate.path);
    Outcome outcome = start(*library, candidate, driver);
    // cuBLASLt asks the loader for the driver by its name, and must not be given this one.
    if (outcome.fault == DriverFault::kStub || outcome.fault == DriverFault::kMismatch ||
        outcome.fault == DriverFault::kCompatibility) {
      library->close();
    }
    return outcome;
  } catch (const Error& error) {
    std::error_code ignored;
    const bool empty = std::filesystem::file_size(candidate.path, ignored) == 0;
    return {empty ? DriverFault::kPlaceholder : DriverFault::kUnloadable, error.what()};
  }
}

bool is_no_driver(DriverFault fault) {
  return fault == DriverFault::kMissing || fault == DriverFault::kPlaceholder || fault == DriverFault::kStub;
}

}  // namespace

std::string DriverSearch::cause() const {
  if (fault == DriverFault::kMissing) return fmt::format("no NVIDIA driver ({}) was found", kDriverName);
  const Candidate& candidate = candidates[culprit];
  return fmt::format("the NVIDIA driver {} cannot be used: {}", candidate.path.string(), candidate.reason);
}

DriverSearch find_driver(const Host& host) {
  std::vector<Place> places = driver_places(host);
  const std::optional<Library> loaded = host.is_real() ? Library::search(kDriverName) : std::nullopt;
  if (loaded) {
    const Path folder = loaded->path().parent_path();
    const auto same = std::find_if(places.begin(), places.end(), [&](const Place& place) {
      std::error_code error;
      return std::filesystem::equivalent(place.folder, folder, error);
    });
    places.insert(places.begin(), {folder, same != places.end() ? same->origin : "the loader"});
  }

  DriverSearch search;
  search.candidates = find_files(places, {kDriverName});
  bool settled = false;
  for (size_t i = 0; i < search.candidates.size(); ++i) {
    Candidate& candidate = search.candidates[i];
    if (settled) {
      candidate.reason = "another driver comes first";
      continue;
    }
    const Outcome outcome =
        try_candidate(candidate.place == 0 ? loaded : std::nullopt, candidate, search.driver);
    candidate.reason = outcome.reason;
    candidate.chosen = search.driver.has_value();
    settled = candidate.chosen || outcome.fault == DriverFault::kNoDevice;
    if (settled || i == 0 || (is_no_driver(search.fault) && !is_no_driver(outcome.fault))) {
      search.fault = outcome.fault;
      search.culprit = i;
    }
  }
  return search;
}

}  // namespace tolka::cuda
