#include "doctor/system.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace tolka::doctor {
namespace {

// The files in /proc and /sys have no size, and cannot be mapped.
std::string text_of(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string setting_of(const std::string& text, const std::string& key) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.rfind(key + "=", 0) != 0) continue;
    line.erase(std::remove(line.begin(), line.end(), '"'), line.end());
    return line.substr(key.size() + 1);
  }
  return "";
}

// The first word of digits and dots.
std::string version_in(const std::string& text) {
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (word.find_first_not_of("0123456789.") == std::string::npos) return word;
  }
  return "";
}

bool is_nvidia_display(const Path& device) {
  return text_of(device / "vendor").rfind("0x10de", 0) == 0 &&
         text_of(device / "class").rfind("0x03", 0) == 0;
}

}  // namespace

System System::of(const cuda::Host& host) {
  const auto has = [&](const char* pattern) { return !cuda::expand(host.root, pattern).empty(); };
  const std::string release = text_of(host.root / "etc/os-release");
  System system;
  system.name = setting_of(release, "PRETTY_NAME");
  if (system.name.empty()) system.name = "Linux";
  system.family = setting_of(release, "ID") + " " + setting_of(release, "ID_LIKE");
  system.kernel_module = version_in(text_of(host.root / "proc/driver/nvidia/version"));
  system.container = has(".dockerenv") || has("run/.containerenv") || has(".singularity.d") ||
                     has("run/secrets/kubernetes.io");
  system.wsl = text_of(host.root / "proc/sys/kernel/osrelease").find("microsoft") != std::string::npos;
  system.jetson = has("etc/nv_tegra_release") || has("sys/module/nvgpu");
  const std::vector<Path> devices = cuda::expand(host.root, "sys/bus/pci/devices/*");
  system.has_gpu = system.jetson || !system.kernel_module.empty() || has("dev/nvidiactl") ||
                   (system.wsl && has("usr/lib/wsl/lib/libcuda.so*")) ||
                   std::any_of(devices.begin(), devices.end(), is_nvidia_display);
  system.lacks_gpu = !system.has_gpu && !system.wsl && !devices.empty();
  const Path device = host.root / "dev" / (system.jetson ? "nvmap" : system.wsl ? "dxg" : "nvidiactl");
  system.device_denied = access(device.c_str(), F_OK) == 0 && access(device.c_str(), R_OK | W_OK) != 0;
  return system;
}

}  // namespace tolka::doctor
