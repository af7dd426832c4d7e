#include "cuda/runtime/blas_search.h"

#include <algorithm>
#include <cstdlib>

#include "core/error.h"

namespace tolka::cuda {
namespace {

constexpr std::string_view kStem = "libcublasLt.so.";
// Release 10 takes other arguments under the same names, and would not complain of ours.
constexpr int kOldestMajor = 11;

// 0 if its name does not tell.
int major_by_name(const Candidate& candidate) {
  const std::string name = candidate.path.filename();
  return name.rfind(kStem, 0) == 0 ? static_cast<int>(std::strtol(name.c_str() + kStem.size(), nullptr, 10))
                                   : 0;
}

void check_major(int major, const Platform& platform) {
  require(major >= kOldestMajor, "it is older than release {}", kOldestMajor);
  check_driver_serves(platform.driver_release, release_of(major, 0));
}

Library open_blas(Candidate& candidate, const Platform& platform) {
  if (const int major = major_by_name(candidate); major > 0) check_major(major, platform);
  const Library library = Library::open(candidate.path);
  size_t (*get_release)() = nullptr;
  int (*create)(void**) = nullptr;
  int (*destroy)(void*) = nullptr;
  library.get("cublasLtGetCudartVersion", get_release);
  library.get("cublasLtCreate", create);
  library.get("cublasLtDestroy", destroy);
  candidate.release = static_cast<int>(get_release());
  check_major(major_of(candidate.release), platform);
  // One that is older than the GPU would have the driver compile its PTX, for many minutes.
  require(has_code_for(candidate.release, platform.capability), "it has no code for sm_{}",
          platform.capability);
  void* handle = nullptr;
  const int status = create(&handle);
  require(status == 0, "it does not start (status {})", status);
  destroy(handle);
  return library;
}

}  // namespace

std::vector<std::string> blas_file_names() {
  std::vector<std::string> names;
  for (int major = 16; major >= 10; --major) names.push_back(fmt::format("{}{}", kStem, major));
  return names;
}

BlasSearch find_blas(const Host& host, const Platform& platform, const Settings& settings) {
  BlasSearch search{find_files(library_places(host), blas_file_names()), std::nullopt};
  if (!places_are_overridden()) {
    std::stable_sort(
        search.candidates.begin(), search.candidates.end(),
        [](const Candidate& a, const Candidate& b) { return major_by_name(a) > major_by_name(b); });
  }
  for (Candidate& candidate : search.candidates) {
    try {
      require(settings.uses_blas, "TOLKA_CUBLASLT is off");
      require(!search.library, "another one comes first");
      search.library = open_blas(candidate, platform);
      candidate.chosen = true;
    } catch (const Error& error) {
      candidate.reason = error.what();
    }
  }
  return search;
}

}  // namespace tolka::cuda
