#include "doctor/nvcc.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "core/process.h"
#include "core/temporary_folder.h"
#include "cuda/runtime/target.h"

namespace tolka::doctor {
namespace {

constexpr std::chrono::seconds kPatience(60);

// What follows `words`, for reading numbers from.
std::istringstream after(const std::string& text, const std::string& words) {
  const size_t found = text.find(words);
  return std::istringstream(found == std::string::npos ? "" : text.substr(found + words.size()));
}

std::string telling_line(const std::string& output) {
  std::string first;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("error") != std::string::npos || line.find("fatal") != std::string::npos) return line;
    if (first.empty()) first = line;
  }
  return first.empty() ? "it gives no reason" : first;
}

void try_compiling(Nvcc& nvcc) {
  const TemporaryFolder folder(std::filesystem::temp_directory_path() / "tolka-doctor");
  const Path source = folder.path() / "trial.cu";
  std::ofstream(source) << "__global__ void trial(float* x) { *x = expf(*x); }\n";
  const Finished done = run_program({nvcc.path, "-c", source, "-o", folder.path() / "trial.o"}, kPatience);
  if (done.succeeded) return;
  nvcc.failure = telling_line(done.output);
  nvcc.refuses_host_compiler = done.output.find("unsupported GNU version") != std::string::npos ||
                               done.output.find("unsupported clang version") != std::string::npos;
  after(done.output, "gcc versions later than ") >> nvcc.newest_gcc;
}

// It is asked, since it may be a script in front of a toolkit elsewhere.
Path find_libdevice(const Path& nvcc) {
  std::string told;
  std::getline(
      after(run_program({nvcc, "--dryrun", "-c", "trial.cu"}, kPatience).output, "NVVMIR_LIBRARY_DIR="),
      told);
  for (const Path& folder : {Path(told), nvcc.parent_path().parent_path() / "nvvm/libdevice"}) {
    const std::vector<Path> found = cuda::expand(folder, "libdevice*.bc");
    if (!found.empty()) return found[0].lexically_normal();
  }
  return {};
}

Nvcc examine_nvcc(const Path& path, bool first_on_path) {
  Nvcc nvcc;
  nvcc.path = path;
  nvcc.first_on_path = first_on_path;
  nvcc.libdevice = find_libdevice(path);
  int major = 0;
  int minor = 0;
  char dot = 0;
  if (after(run_program({path, "--version"}, kPatience).output, "release ") >> major >> dot >> minor)
    nvcc.release = cuda::release_of(std::clamp(major, 0, 999), std::clamp(minor, 0, 99));
  try {
    try_compiling(nvcc);
  } catch (const std::runtime_error& error) {
    nvcc.failure = error.what();
  }
  return nvcc;
}

}  // namespace

std::vector<Nvcc> find_nvccs(const cuda::Host& host) {
  std::vector<cuda::Place> places;
  for (const Path& folder : cuda::folders_in("PATH")) places.push_back({folder, "PATH"});
  const auto on_path = static_cast<int>(places.size());
  for (const cuda::Place& root : cuda::toolkit_roots(host))
    places.push_back({root.folder / "bin", root.origin});
  places.push_back({host.root / "usr/bin", "the system"});
  std::vector<Nvcc> nvccs;
  for (const cuda::Candidate& found : cuda::find_files(places, {"nvcc"})) {
    // ccache stands in for compilers by links of their names.
    if (found.path.filename() == "nvcc")
      nvccs.push_back(examine_nvcc(found.path, nvccs.empty() && found.place < on_path));
  }
  return nvccs;
}

std::string host_compiler() {
  const Finished done = run_program({"gcc", "-dumpfullversion", "-dumpversion"}, kPatience);
  return done.succeeded ? "GCC " + done.output.substr(0, done.output.find('\n')) : "";
}

}  // namespace tolka::doctor
