#include "cuda/runtime/compiler_search.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/error.h"
#include "core/thread_pool.h"
#include "cuda/sources.h"

namespace tolka::cuda {
namespace {

struct Option {
  size_t candidate;
  Target target;
};

std::string why_worse(const Option& option, const Option& best, const std::vector<Candidate>& candidates,
                      int driver_release) {
  const Candidate& chosen = candidates[best.candidate];
  const Candidate& other = candidates[option.candidate];
  const std::string release = release_name(chosen.release);
  if (places_are_overridden() && chosen.place < other.place) return "it comes later in TOLKA_CUDA_PATH";
  if (option.target.tier < best.target.tier)
    return fmt::format("it reaches only the {} tier", name_of(option.target.tier));
  if (option.target.fit > best.target.fit)
    return fmt::format("it gives {}, and {} gives {}", option.target.name(), release, best.target.name());
  if (other.release > driver_release && chosen.release <= driver_release)
    return fmt::format("it is newer than the driver, and {} is not", release);
  return other.release < chosen.release ? release + " is newer" : "the same release was found first";
}

}  // namespace

DiskCache kernel_cache() {
  return {"kernels", Index{256} << 20, DiskCache::Fallback::kTemporaryFolder};
}

Toolchain::Toolchain(Compiler& compiler, const Target& target, const Driver& driver)
    : compiler_(compiler), target_(target) {
  for (const SourceFile& file : embedded_sources())
    sources_version_ += fmt::format("{:x} ", checksum(file.text));
  // The trial's entry stands for these very files, so that it is compiled again once they change.
  const std::string image = image_of(kernels::begin_step(), compiler.prepare());
  Module module = nullptr;
  const Status status = driver.module_load(&module, image.c_str());
  require(status == 0, "the driver refuses its code for {}: {}", target.name(), driver.describe(status));
  driver.module_unload(module);
}

std::string Toolchain::image_of(const Kernel& kernel, const std::string& files) const {
  // Releases that share the cache have entries of their own, or each would replace the other's.
  const std::string name =
      fmt::format("{}{}, {}{}", sources_version_, compiler_.identity(target_), kernel.signature(), files);
  if (const auto entry = cache_.find(name, {})) return std::string(entry->bytes);
  std::string image = compiler_.compile(kernel, target_);
  cache_.store(name, {}, image);
  return image;
}

std::vector<std::string> Toolchain::images_of(const std::vector<Kernel>& kernels) const {
  constexpr int kMostThreads = 8;  // Each takes some 100 MB.
  std::vector<std::string> images(kernels.size());
  std::vector<std::exception_ptr> errors(kernels.size());
  std::atomic<size_t> next{0};
  ThreadPool pool(std::clamp(static_cast<int>(kernels.size()), 1, std::min(usable_cores(), kMostThreads)));
  pool.run(pool.size(), 1, [&](Index /*first*/, Index /*last*/, int /*thread*/) {
    for (size_t i = next++; i < kernels.size(); i = next++) {
      try {
        images[i] = image_of(kernels[i]);
      } catch (...) {
        errors[i] = std::current_exception();
      }
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return images;
}

CompilerSearch find_compiler(const Host& host, const Driver& driver, int capability,
                             const Settings& settings) {
  CompilerSearch search{find_files(library_places(host), Compiler::file_names()), std::nullopt};
  std::vector<Candidate>& candidates = search.candidates;
  std::map<size_t, Compiler> compilers;
  std::vector<Option> options;
  for (size_t i = 0; i < candidates.size(); ++i) {
    try {
      const Compiler& compiler = compilers.emplace(i, candidates[i].path).first->second;
      candidates[i].release = compiler.release();
      require(compiler.release() >= kOldestRelease, "it is older than {}", release_name(kOldestRelease));
      for (const Target& target : targets_for({driver.version, capability}, compiler.release(),
                                              compiler.architectures(), settings.highest_tier)) {
        options.push_back({i, target});
      }
    } catch (const Error& error) {
      candidates[i].reason = error.what();
    }
  }
  const auto rank = [&, by_place = places_are_overridden()](const Option& option) {
    const Candidate& candidate = candidates[option.candidate];
    return std::tuple(by_place ? candidate.place : 0, -code(option.target.tier), option.target.fit,
                      candidate.release > driver.version, -candidate.release, option.candidate);
  };
  std::sort(options.begin(), options.end(),
            [&](const Option& a, const Option& b) { return rank(a) < rank(b); });

  const Option* best = nullptr;
  for (const Option& option : options) {
    Candidate& candidate = candidates[option.candidate];
    if (best != nullptr) {
      if (!candidate.chosen && candidate.reason.empty())
        candidate.reason = why_worse(option, *best, candidates, driver.version);
      continue;
    }
    Compiler& compiler = compilers.at(option.candidate);
    try {
      search.toolchain.emplace(compiler, option.target, driver);
      best = &option;
      candidate.chosen = true;
      candidate.reason.clear();
    } catch (const Error& error) {
      compiler.unprepare();
      const std::string words = error.what();
      if (candidate.reason.empty()) candidate.reason = words.substr(0, words.find('\n'));
    }
  }
  return search;
}

}  // namespace tolka::cuda
