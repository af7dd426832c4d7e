#include "cuda/runtime/places.h"

#include <dlfcn.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

namespace tolka::cuda {
namespace {

namespace fs = std::filesystem;

using Patterns = std::initializer_list<Path>;

void add(std::vector<Place>& places, const std::string& origin, const std::vector<Path>& bases,
         Patterns patterns) {
  for (const Path& base : bases) {
    for (const Path& pattern : patterns) {
      for (Path& folder : expand(base, pattern)) places.push_back({std::move(folder), origin});
    }
  }
}

// The folders above the bin/ of each `program` on the path.
std::vector<Path> prefixes_of(const char* program) {
  std::vector<Path> prefixes;
  for (const Path& folder : folders_in("PATH")) {
    std::error_code error;
    if (fs::exists(folder / program, error)) prefixes.push_back((folder / "..").lexically_normal());
  }
  return prefixes;
}

void add_system_folders(std::vector<Place>& places, const Host& host) {
  for (const Path& list : expand(host.root, "etc/ld.so.conf.d/*.conf")) {
    std::ifstream lines(list);
    for (std::string line; lines >> line;) {
      if (line[0] == '/') add(places, "the system", {host.root}, {line.substr(1)});
      std::getline(lines, line);
    }
  }
  add(places, "the system", {host.root},
      {"usr/lib/" + host.processor + "-linux-gnu", "usr/lib64", "usr/lib", "usr/local/lib"});
}

// The wheels for CUDA 11 and 12 have a folder for each library, and those for 13 share one.
void add_wheels_in(std::vector<Place>& places, const Path& site) {
  add(places, "pip", {site},
      {"nvidia/cu[0-9]*/lib", "nvidia/cuda_nvrtc/lib", "nvidia/cublas/lib", "nvidia/nccl/lib"});
}

void add_wheels(std::vector<Place>& places, const Host& host) {
  std::vector<Place> sites;
  const Path installed = "lib*/python3*/*-packages";
  add(sites, "", folders_in("PYTHONPATH"), {""});
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    add(sites, "", folders_in(variable), {installed});
  add(sites, "", prefixes_of("python3"), {installed});
  add(sites, "", folders_in("HOME"),
      {".local/share/tolka/*", ".local" / installed, ".pyenv/versions/*" / installed});
  add(sites, "", {host.root}, {"usr/local" / installed, "usr" / installed});
  for (const Place& site : sites) add_wheels_in(places, site.folder);
}

void add_own_folder(std::vector<Place>& places) {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(&add_own_folder), &info) == 0) return;
  // The loader knows a program only by the name that it was called with.
  const bool is_library = std::strstr(Path(info.dli_fname).filename().c_str(), ".so") != nullptr;
  std::error_code error;
  const Path own = fs::canonical(is_library ? info.dli_fname : "/proc/self/exe", error);
  if (error) return;
  add(places, "beside Tolka", {own.parent_path().parent_path()}, {"lib"});
  add_wheels_in(places, own.parent_path().parent_path());  // If Tolka is itself a Python package.
}

}  // namespace

std::vector<Path> folders_in(const char* variable) {
  std::vector<Path> folders;
  std::istringstream list(environment(variable));
  for (std::string folder; std::getline(list, folder, ':');) {
    if (Path(folder).is_absolute()) folders.emplace_back(folder);
  }
  return folders;
}

std::vector<Path> expand(const Path& base, const Path& pattern) {
  std::error_code error;
  if (!fs::exists(base, error)) return {};
  if (pattern.empty()) return {base};
  const std::string first = *pattern.begin();
  const Path rest = Path(pattern.string().substr(first.size())).relative_path();
  if (first.find_first_of("*[") == std::string::npos) return expand(base / first, rest);

  std::vector<Path> matches;
  for (fs::directory_iterator entry(base, error), end; !error && entry != end; entry.increment(error)) {
    if (fnmatch(first.c_str(), entry->path().filename().c_str(), 0) == 0) matches.push_back(entry->path());
  }
  std::sort(matches.begin(), matches.end(),
            [](const Path& a, const Path& b) { return strverscmp(a.c_str(), b.c_str()) > 0; });
  std::vector<Path> found;
  for (const Path& match : matches) {
    for (Path& path : expand(match, rest)) found.push_back(std::move(path));
  }
  return found;
}

std::vector<Place> toolkit_roots(const Host& host) {
  std::vector<Place> roots;
  add(roots, "nvcc's toolkit", prefixes_of("nvcc"), {""});
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) add(roots, variable, folders_in(variable), {""});
  add(roots, "conda", folders_in("CONDA_PREFIX"), {""});
  add(roots, "a toolkit", {host.root}, {"usr/local/cuda", "usr/local/cuda-*", "opt/cuda*"});
  return roots;
}

std::vector<Place> driver_places(const Host& host) {
  std::vector<Place> places;
  add(places, "LD_LIBRARY_PATH", folders_in("LD_LIBRARY_PATH"), {""});
  add(places, "WSL", {host.root}, {"usr/lib/wsl/lib"});
  add_system_folders(places, host);
  const Path system = host.root / "usr/lib" / (host.processor + "-linux-gnu");
  add(places, "the system", {system}, {"nvidia/current"});
  if (host.processor == "aarch64") add(places, "JetPack", {system}, {"tegra", "nvidia"});
  add(places, "the system", {host.root}, {"usr/local/nvidia/lib64", "run/opengl-driver/lib"});
  return places;
}

bool places_are_overridden() {
  return !environment("TOLKA_CUDA_PATH").empty();
}

std::vector<Place> library_places(const Host& host) {
  std::vector<Place> places;
  if (places_are_overridden()) {
    std::istringstream list(environment("TOLKA_CUDA_PATH"));
    for (std::string folder; std::getline(list, folder, ':');)
      add(places, "TOLKA_CUDA_PATH", {folder}, {"", "lib64", "lib"});
    return places;
  }
  add(places, "LD_LIBRARY_PATH", folders_in("LD_LIBRARY_PATH"), {""});
  const std::string targets =
      host.processor == "aarch64" ? "targets/[as]*-linux/lib" : "targets/x86_64-linux/lib";
  for (const Place& root : toolkit_roots(host))
    add(places, root.origin, {root.folder}, {"lib64", targets, "lib"});
  add_wheels(places, host);
  if (host.is_real()) add_own_folder(places);
  add_system_folders(places, host);
  return places;
}

std::vector<Candidate> find_files(const std::vector<Place>& places, const std::vector<std::string>& names) {
  std::vector<Candidate> found;
  std::set<Path> seen;
  for (size_t place = 0; place < places.size(); ++place) {
    for (const std::string& name : names) {
      std::error_code error;
      const Path path = fs::canonical(places[place].folder / name, error);
      if (!error && seen.insert(path).second)
        found.push_back({path, places[place].origin, static_cast<int>(place)});
    }
  }
  return found;
}

}  // namespace tolka::cuda
