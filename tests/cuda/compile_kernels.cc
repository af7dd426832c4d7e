// Usage: compile_kernels NVRTC_FOLDER PTXAS ARCHITECTURE...
// Compiles every kernel to a cubin, in the tier that would be chosen, for each architecture that the NVRTC
// knows.

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "core/process.h"
#include "core/temporary_folder.h"
#include "cuda/all_kernels.h"
#include "cuda/runtime/compiler.h"
#include "cuda/runtime/places.h"

namespace tolka::cuda {
namespace {

// NVRTC checks no inline assembly when it makes PTX.
std::string assembled(const std::string& ptx, const std::string& ptxas, int architecture) {
  const TemporaryFolder folder(std::filesystem::temp_directory_path() / "tolka-ptx");
  const Path source = folder.path() / "kernel.ptx";
  const Path cubin = folder.path() / "kernel.cubin";
  std::ofstream(source) << ptx.c_str();
  const Finished done = run_program({ptxas, fmt::format("-arch=sm_{}", architecture), "-o", cubin, source},
                                    std::chrono::minutes(10));
  require(done.succeeded, "{}", done.output);
  return read_file(cubin, Index{1} << 30);
}

int count_failures(const Compiler& compiler, const Target& target, const std::string& ptxas) {
  const std::vector<Kernel> kernels = all_kernels(target.tier);
  int failures = 0;
  for (const Kernel& kernel : kernels) {
    try {
      std::string image = compiler.compile(kernel, target);
      if (target.fit == Target::Fit::kPtx) image = assembled(image, ptxas, target.architecture);
      require(is_cubin_of(image, kernel), "the result is no cubin of it");
    } catch (const Error& error) {
      fmt::print("{}: {}\n", kernel.signature(), error.what());
      ++failures;
    }
  }
  fmt::print("{}: {} kernels, {} failed\n", compiler.identity(target), kernels.size(), failures);
  std::fflush(stdout);
  return failures;
}

int run(const std::vector<std::string>& arguments) {
  require(arguments.size() > 2, "usage: compile_kernels NVRTC_FOLDER PTXAS ARCHITECTURE...");
  const std::vector<Candidate> found = find_files({{arguments[0], ""}}, Compiler::file_names());
  require(!found.empty(), "there is no NVRTC in {}", arguments[0]);
  Compiler compiler(found[0].path);
  compiler.prepare();
  const std::vector<int> known = compiler.architectures();
  for (const int expected : known_architectures(compiler.release())) {
    require(std::count(known.begin(), known.end(), expected) == 1,
            "{} does not list sm_{}, though our table does", release_name(compiler.release()), expected);
  }
  int failures = 0;
  int tried = 0;
  for (size_t i = 2; i < arguments.size(); ++i) {
    const int architecture = std::stoi(arguments[i]);
    if (std::count(known.begin(), known.end(), architecture) == 0) continue;
    const Platform platform{compiler.release(), architecture};
    failures += count_failures(compiler, targets_for(platform, compiler.release(), known, Tier::kHopper)[0],
                               arguments[1]);
    ++tried;
  }
  require(tried > 0, "NVRTC {} knows none of these architectures", release_name(compiler.release()));
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace tolka::cuda

int main(int argc, char** argv) {
  try {
    return tolka::cuda::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
