#include "doctor/machine.h"

#include <fmt/ranges.h>

#include <map>

namespace tolka::testing {
namespace {

namespace fs = std::filesystem;
using cuda::release_name;

// What the real libraries accept.
std::string architectures_of(int release) {
  const std::map<int, const char*> since{{9000, "50 52 60 61 62 70 72"},
                                         {10000, "50 52 60 61 62 70 72 75"},
                                         {11000, "50 52 60 61 62 70 72 75 80"},
                                         {11010, "50 52 60 61 62 70 72 75 80 86"},
                                         {11040, "50 52 60 61 62 70 72 75 80 86 87"},
                                         {11080, "50 52 60 61 62 70 72 75 80 86 87 89 90"},
                                         {12080, "50 52 60 61 62 70 72 75 80 86 87 89 90 100 101 120"},
                                         {13000, "75 80 86 87 88 89 90 100 103 110 120 121"}};
  return std::prev(since.upper_bound(release))->second;
}

}  // namespace

Machine::Machine() {
  host.root = fs::canonical(folder_.path());
  host.processor = "x86_64";
  for (const char* name : {"TOLKA_CUDA_PATH", "TOLKA_CUDA_TIER", "TOLKA_CUBLASLT", "CUDA_VISIBLE_DEVICES",
                           "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH",
                           "LD_LIBRARY_PATH", "PATH", "HOME", "TOLKA_CACHE", "TOLKA_CPU_ISA"}) {
    variables_.emplace_back(name, std::nullopt);
  }
  set("PATH", at("usr/bin"));
  set("HOME", at("home"));
  set("TOLKA_CACHE", at("cache"));
  write("etc/os-release", "PRETTY_NAME=\"Ubuntu 22.04\"\nID=ubuntu\nID_LIKE=debian\n");
  add_gcc("9.4.0");
}

void Machine::write(const Path& path, const std::string& text) const {
  fs::create_directories(at(path).parent_path());
  std::ofstream(at(path)) << text;
}

// The constructor's own settings restore it.
void Machine::set(const char* variable, const std::string& value) {
  setenv(variable, value.c_str(), 1);
}

void Machine::add_library(const Path& path, const std::string& settings) const {
  write(path.string() + ".fake", settings);
  fs::copy_file(FAKE_CUDA, at(path));
}

void Machine::add_script(const Path& path, const std::string& text) const {
  write(path, "#!/bin/sh\n" + text);
  fs::permissions(at(path), fs::perms::owner_all);
}

void Machine::add_driver(const Path& folder, int release, const std::vector<int>& gpus,
                         const std::string& extra) const {
  add_library(folder / "libcuda.so.1",
              fmt::format("release {}\ngpus {}\n{}", release, fmt::join(gpus, " "), extra));
}

void Machine::add_nvrtc(const Path& folder, int release, const std::string& extra) const {
  const std::string version =
      release >= 12000 ? std::to_string(release / 1000) : release_name(std::min(release, 11020));
  add_library(folder / ("libnvrtc.so." + version),
              fmt::format("release {}\narchitectures {}\n{}", release, architectures_of(release), extra));
  add_library(folder / ("libnvrtc-builtins.so." + release_name(release)), "");
}

void Machine::add_blas(const Path& folder, int release, const std::string& extra) const {
  add_library(folder / fmt::format("libcublasLt.so.{}", release / 1000),
              fmt::format("release {}\n{}", release, extra));
}

void Machine::add_nvcc(const Path& root, int release, int newest_gcc) const {
  const Path libdevice =
      root / (root == "usr" ? "lib/nvidia-cuda-toolkit" : "nvvm") / "libdevice/libdevice.10.bc";
  write(libdevice, "");
  add_script(root / "bin/nvcc", fmt::format(R"(
case $1 in
  --version) echo "Cuda compilation tools, release {0}, V{0}.105"; exit;;
  --dryrun) echo '#$ NVVMIR_LIBRARY_DIR={3}'; exit;;
esac
version=$(gcc -dumpversion)
if [ "${{version%%.*}}" -gt {1} ]; then
  echo "host_config.h:132:2: error: #error -- unsupported GNU version! gcc versions later than {1} are not supported!"
  exit 1
fi
[ -f '{2}' ] || {{ echo "nvcc fatal   : Could not open libdevice"; exit 1; }}
)",
                                            release_name(release), newest_gcc, at(libdevice).string(),
                                            at(libdevice).parent_path().string()));
}

void Machine::add_toolkit(int release, int newest_gcc) const {
  const Path root = "usr/local/cuda-" + release_name(release);
  add_nvrtc(root / "lib64", release);
  add_blas(root / "lib64", release);
  add_nvcc(root, release, newest_gcc);
}

void Machine::add_gcc(const std::string& version) const {
  add_script("usr/bin/gcc", "echo " + version);
}

void Machine::add_gpu_hardware() const {
  write("sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n");
  write("sys/bus/pci/devices/0000:01:00.0/class", "0x030000\n");
}

void Machine::examine() {
  report = doctor::examine(host);
}

std::string Machine::without_root(std::string text) const {
  const std::string root = host.root;
  for (size_t found = 0; (found = text.find(root, found)) != std::string::npos;)
    text.erase(found, root.size());
  return text;
}

std::string Machine::choice(int gpu) const {
  const doctor::GpuReport& found = report.gpus.at(gpu);
  if (!found.target) return "none";
  const cuda::Candidate* blas = doctor::chosen_of(found.libraries.blas);
  return fmt::format("NVRTC {}, {}, {}, {}", release_name(doctor::chosen_of(found.libraries.nvrtc)->release),
                     found.target->name(), name_of(found.target->tier),
                     blas != nullptr ? "cuBLASLt " + release_name(blas->release) : "own products");
}

::testing::AssertionResult Machine::says(const std::string& words) const {
  const std::string text = without_root(as_text(report));
  if (text.find(words) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "the doctor says:\n" << text;
}

std::vector<std::string> Machine::commands(bool affects_tolka) const {
  std::vector<std::string> found;
  for (const doctor::Problem& problem : diagnose(report)) {
    EXPECT_FALSE(problem.cause.empty() || problem.remedy.empty());
    if (problem.affects_tolka == affects_tolka) found.push_back(without_root(problem.command));
  }
  return found;
}

}  // namespace tolka::testing
