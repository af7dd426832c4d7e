#include <fmt/ranges.h>

#include <cstdlib>

#include "core/error.h"
#include "doctor/diagnosis.h"

namespace tolka::doctor {
namespace {

using cuda::DriverFault;

Problem without_access(const System& system, const std::string& cause) {
  return {cause + "; this container was started without GPU access",
          "Start it again with that, which needs NVIDIA's container toolkit on the host",
          system.jetson ? "docker run --runtime nvidia IMAGE" : "docker run --gpus all IMAGE"};
}

Problem without_driver(const System& system, const std::string& cause) {
  if (system.container) return without_access(system, cause);
  return {cause,
          system.wsl ? "Install NVIDIA's driver in Windows, never in Linux, and then bring WSL up to date"
                     : "Install the driver, and restart",
          driver_install_command(system)};
}

Problem with_intruder(const cuda::Candidate& intruder, const std::string& cause) {
  if (intruder.origin != "LD_LIBRARY_PATH") {
    // Links may lead to it, which the loader's cache then drops.
    const std::string path = intruder.path;
    return {cause, "Move it out of the loader's way",
            fmt::format(
                "sudo mv {} {} && sudo ldconfig", shell_word(path),
                shell_word(intruder.path.parent_path() / ("unused-" + intruder.path.filename().string())))};
  }
  std::vector<std::string> others;
  for (const Path& folder : cuda::folders_in("LD_LIBRARY_PATH")) {
    std::error_code error;
    if (!std::filesystem::equivalent(folder / "libcuda.so.1", intruder.path, error)) others.push_back(folder);
  }
  return {cause, "Take its folder off the library path",
          others.empty() ? "unset LD_LIBRARY_PATH"
                         : "export LD_LIBRARY_PATH=" + shell_word(fmt::format("{}", fmt::join(others, ":")))};
}

Problem without_device(const System& system, const std::string& cause) {
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    return {fmt::format("{}; CUDA_VISIBLE_DEVICES is '{}'", cause, printable(visible)), "Remove the variable",
            "unset CUDA_VISIBLE_DEVICES"};
  }
  if (system.device_denied) {
    return {cause + "; you may not open the GPU's device files", "Join their group, and log in again",
            "sudo usermod --append --groups video \"$USER\""};
  }
  if (system.container) return without_access(system, cause);
  if (system.wsl) return without_driver(system, cause);
  if (system.kernel_module.empty() && !system.jetson) {
    return {cause + "; the kernel's module is not loaded",
            "Load it; Secure Boot refuses one that is not signed", "sudo modprobe nvidia"};
  }
  return {cause, "A driver that has lost its GPU, as after a suspension, needs a restart", "sudo reboot"};
}

Problem with_mismatch(const System& system, const cuda::Candidate& library, std::string cause) {
  if (library.path.parent_path().filename() == "compat") return with_intruder(library, cause);
  if (!system.kernel_module.empty()) cause += "; the module is " + system.kernel_module;
  if (system.container) {
    return {cause, "Remove the image's own driver, as the host brings the right one",
            "apt-get remove 'libnvidia-compute-*' libcuda1"};
  }
  return {cause, "The driver was updated after the machine started", "sudo reboot"};
}

}  // namespace

std::string driver_install_command(const System& system) {
  if (system.wsl) return "wsl.exe --update";
  if (system.jetson) return "sudo apt install --reinstall nvidia-l4t-cuda";
  if (system.is("ubuntu")) return "sudo ubuntu-drivers install";
  if (system.is("debian")) return "sudo apt install nvidia-driver libcuda1";
  if (system.is("rhel")) return "sudo dnf install nvidia-driver-cuda kmod-nvidia-open-dkms";
  if (system.is("fedora")) return "sudo dnf install akmod-nvidia xorg-x11-drv-nvidia-cuda";
  if (system.is("suse")) return "sudo zypper install-new-recommends";
  if (system.is("arch")) return "sudo pacman -S nvidia-open nvidia-utils";
  return "sudo sh NVIDIA-Linux-*.run";
}

void diagnose_driver(const Report& report, Problems& problems) {
  const cuda::DriverSearch& search = report.driver;
  const System& system = report.system;
  if (search.driver) {
    // Tolka has gone on to the next one, but other programs stop at the first.
    const cuda::Candidate& first = search.candidates.front();
    if (first.chosen) return;
    Problem& problem =
        problems.emplace_back(with_intruder(first, fmt::format("{} hides the driver from other programs: {}",
                                                               first.path.string(), first.reason)));
    problem.affects_tolka = false;
    return;
  }
  const std::string cause = search.cause();
  if (search.fault == DriverFault::kMissing) {
    if (system.has_gpu) problems.push_back(without_driver(system, cause));
    return;
  }
  const cuda::Candidate& culprit = search.candidates[search.culprit];
  switch (search.fault) {
    case DriverFault::kStub:
      problems.push_back(with_intruder(culprit, cause));
      if (system.has_gpu)
        problems.push_back(without_driver(system, "there is no real NVIDIA driver behind it"));
      break;
    case DriverFault::kCompatibility: problems.push_back(with_intruder(culprit, cause)); break;
    case DriverFault::kMismatch: problems.push_back(with_mismatch(system, culprit, cause)); break;
    case DriverFault::kNoDevice:
      if (system.has_gpu) problems.push_back(without_device(system, cause));
      break;
    case DriverFault::kNotReady:
      problems.push_back({cause, "Start it", "sudo systemctl enable --now nvidia-fabricmanager"});
      break;
    case DriverFault::kTooOld:
      problems.push_back({cause, "Install a newer one", driver_install_command(system)});
      break;
    case DriverFault::kPlaceholder:
    case DriverFault::kUnloadable: problems.push_back(without_driver(system, cause)); break;
    default: problems.push_back(without_device(system, cause));
  }
}

}  // namespace tolka::doctor
