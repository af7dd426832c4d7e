#include <nlohmann/json.hpp>

#include "doctor/machine.h"

namespace tolka::testing {
namespace {

using Driver = Machine;
using cuda::DriverFault;

TEST_F(Driver, AMachineWithoutAGpuHasNoProblem) {
  write(".dockerenv", "");
  examine();
  EXPECT_TRUE(says("GPU: none"));
  EXPECT_TRUE(diagnose(report).empty());
}

TEST_F(Driver, CudaSoftwareWithoutACardIsNoProblem) {
  write(".dockerenv", "");
  add_toolkit(12040);
  examine();
  EXPECT_TRUE(says("If the host has an NVIDIA card, start this container with: docker run --gpus all"));
  EXPECT_TRUE(diagnose(report).empty());

  write("sys/bus/pci/devices/0000:00:02.0/vendor", "0x8086\n");
  write(Path(kSystem) / "libcuda.so.1", "");
  add_gcc("100.1.0");
  examine();
  EXPECT_FALSE(says("docker"));
  EXPECT_TRUE(says("empty placeholder"));
  EXPECT_TRUE(diagnose(report).empty());

  add_gpu_hardware();
  examine();
  EXPECT_EQ(commands(), Commands{"docker run --gpus all IMAGE"});
}

TEST_F(Driver, MissingBesideAGpuIsInstalledTheDistributionsWay) {
  add_gpu_hardware();
  examine();
  EXPECT_EQ(commands(), Commands{"sudo ubuntu-drivers install"});
  write("etc/os-release", "ID=debian\n");
  examine();
  EXPECT_EQ(commands(), Commands{"sudo apt install nvidia-driver libcuda1"});
}

TEST_F(Driver, TheToolkitsStubIsNamed) {
  add_driver("usr/local/cuda/lib64/stubs", 0, {}, "status 34");
  set("LD_LIBRARY_PATH", at("usr/local/cuda/lib64/stubs").string() + ":/opt/it's here");
  examine();
  EXPECT_EQ(report.driver.fault, DriverFault::kStub);
  EXPECT_TRUE(says("stubs/libcuda.so.1 cannot be used: it is the CUDA toolkit's stub"));
  EXPECT_EQ(commands(), Commands{"export LD_LIBRARY_PATH='/opt/it'\\''s here'"});
}

TEST_F(Driver, BehindTheStubIsFound) {
  add_driver("stubs", 0, {}, "status 34");
  set("LD_LIBRARY_PATH", at("stubs"));
  add_driver(kSystem, 12040, {80});
  add_toolkit(12040);
  examine();
  EXPECT_EQ(choice(), "NVRTC 12.4, sm_80, ampere, cuBLASLt 12.4");
  EXPECT_TRUE(says("/stubs/libcuda.so.1 hides the driver from other programs"));
  EXPECT_EQ(commands(), Commands{});
  EXPECT_EQ(commands(false), Commands{"unset LD_LIBRARY_PATH"});
}

TEST_F(Driver, AnEmptyPlaceholderInAJetsonImage) {
  host.processor = "aarch64";
  write(".dockerenv", "");
  write("etc/nv_tegra_release", "# R35");
  write("usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1", "");
  write("usr/local/cuda/lib64/libnvrtc.so.11.2", "");
  examine();
  EXPECT_EQ(report.driver.fault, DriverFault::kPlaceholder);
  EXPECT_TRUE(says("tegra/libcuda.so.1 cannot be used: it is an empty placeholder"));
  EXPECT_TRUE(says("libnvrtc.so.11.2 (from a toolkit)\n    not used: it is an empty placeholder"));
  EXPECT_EQ(commands(), Commands{"docker run --runtime nvidia IMAGE"});
}

TEST_F(Driver, AMismatchWithTheKernelNeedsARestart) {
  add_driver(kSystem, 12040, {80}, "status 803");
  write("proc/driver/nvidia/version",
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug 19 01:15:15 UTC 2023\n");
  examine();
  EXPECT_EQ(report.driver.fault, DriverFault::kMismatch);
  EXPECT_TRUE(
      says("it and the kernel's module are of different releases (error 803); the module is 535.104.05"));
  EXPECT_EQ(commands(), Commands{"sudo reboot"});
}

TEST_F(Driver, AForwardCompatibilityPackageIsPassedOver) {
  write("etc/ld.so.conf.d/00-compat.conf", "# From the image\n/usr/local/cuda/compat\n");
  add_driver("usr/local/cuda/compat", 12040, {86}, "status 804");
  add_driver(kSystem, 12000, {86});
  examine();
  EXPECT_EQ(report.driver.driver.value().version, 12000);
  EXPECT_EQ(commands(false), Commands{"sudo mv /usr/local/cuda/compat/libcuda.so.1 "
                                      "/usr/local/cuda/compat/unused-libcuda.so.1 && sudo ldconfig"});
}

TEST_F(Driver, ThatFindsNoGpu) {
  add_gpu_hardware();
  add_driver(kSystem, 12040, {}, "status 100");
  examine();
  EXPECT_EQ(commands(), Commands{"sudo modprobe nvidia"});
  set("CUDA_VISIBLE_DEVICES", "");
  examine();
  EXPECT_EQ(commands(), Commands{"unset CUDA_VISIBLE_DEVICES"});
}

TEST_F(Driver, TooOld) {
  add_driver(kSystem, 9020, {61});
  examine();
  EXPECT_TRUE(says("it is too old; Tolka needs one for CUDA 10.1"));
  EXPECT_EQ(commands(), Commands{"sudo ubuntu-drivers install"});
}

TEST_F(Driver, OfWslGoesBeforeOneInstalledInLinux) {
  write("proc/sys/kernel/osrelease", "5.15.153.1-microsoft-standard-WSL2");
  add_driver(kSystem, 12020, {}, "status 100");
  add_driver("usr/lib/wsl/lib", 12060, {89});
  examine();
  EXPECT_TRUE(says("under WSL"));
  EXPECT_TRUE(says("/usr/lib/wsl/lib/libcuda.so.1 (from WSL)\n    chosen"));
}

TEST_F(Driver, ACardThatIsTooOldDoesNotHideTheNext) {
  add_driver(kSystem, 12040, {52, 86});
  add_toolkit(12040);
  examine();
  EXPECT_TRUE(says("Not usable: the GPU-52 is sm_52, but Tolka needs sm_60 or later"));
  EXPECT_EQ(choice(1), "NVRTC 12.4, sm_86, ampere, cuBLASLt 12.4");
}

TEST_F(Driver, ABusyCardIsReported) {
  add_driver(kSystem, 12040, {80}, "context_status 46");
  examine();
  EXPECT_TRUE(says("cuda:0 cannot be opened: the GPU failed to create a context: simulated (CUDA error 46)"));
}

TEST_F(Driver, OddPathsStayTextInBothForms) {
  const Path folder = "odd\x1b[2J\xff";
  add_driver(folder, 12040, {80});
  set("LD_LIBRARY_PATH", at(folder));
  examine();
  EXPECT_EQ(as_text(report).find('\x1b'), std::string::npos);
  const auto json = nlohmann::json::parse(as_json(report));
  EXPECT_EQ(json["gpus"][0]["capability"], 80);
  EXPECT_EQ(json["problems"].size(), diagnose(report).size());
}

}  // namespace
}  // namespace tolka::testing
