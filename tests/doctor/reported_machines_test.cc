// The machines on which Marian, CTranslate2 and llm.c have been reported not to build.

#include "doctor/machine.h"

namespace tolka::testing {
namespace {

using Reported = Machine;

TEST_F(Reported, JetsonAgxOrinWithCuda114) {
  host.processor = "aarch64";
  write("etc/nv_tegra_release", "# R35");
  add_driver("usr/lib/aarch64-linux-gnu/tegra", 11040, {87});
  add_nvrtc("usr/local/cuda-11.4/targets/aarch64-linux/lib", 11040);
  add_blas("usr/local/cuda-11.4/targets/aarch64-linux/lib", 11040);
  add_nvcc("usr/local/cuda-11.4", 11040, 10);
  examine();
  EXPECT_EQ(choice(), "NVRTC 11.4, sm_87, ampere, cuBLASLt 11.4");
  EXPECT_TRUE(says("on a Jetson"));
  EXPECT_TRUE(says("/usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1 (from JetPack)\n    chosen"));
  EXPECT_TRUE(says("accepts GCC 9.4.0; suits the driver; knows every GPU; has libdevice"));
  EXPECT_TRUE(diagnose(report).empty());
}

class PascalAndTuring : public Machine {
 protected:
  PascalAndTuring() {
    add_gpu_hardware();
    add_nvcc("usr", 10010, 9);
    add_nvrtc(kSystem, 10010);
    add_blas(kSystem, 10010);
    add_toolkit(11020);
  }

  const Commands switch_toolkit{
      "export CUDA_HOME=/usr/local/cuda-11.2 PATH=/usr/local/cuda-11.2/bin:\"$PATH\""};
};

TEST_F(PascalAndTuring, WithAnOldNvccBesideCuda112) {
  add_driver(kSystem, 11020, {61, 75});
  examine();
  EXPECT_EQ(choice(0), "NVRTC 11.2, sm_61, portable, cuBLASLt 11.2");
  EXPECT_EQ(choice(1), "NVRTC 11.2, sm_75, turing, cuBLASLt 11.2");
  EXPECT_TRUE(says("not used: it gives compute_61, and 11.2 gives sm_61"));
  EXPECT_TRUE(says("not used: it reaches only the volta tier"));
  EXPECT_TRUE(says("Precisions: float16, bfloat16, float32, int8"));
  EXPECT_TRUE(says("Precisions: float16 (tensor cores), bfloat16, float32"));
  EXPECT_TRUE(says("nvcc 10.1 (/usr/bin/nvcc) comes first on PATH and hides nvcc 11.2"));
  EXPECT_EQ(commands(), Commands{});
  EXPECT_EQ(commands(false), switch_toolkit);
}

TEST_F(PascalAndTuring, InAContainerWithoutGpuAccess) {
  write(".dockerenv", "");
  examine();
  EXPECT_EQ(report.driver.fault, cuda::DriverFault::kMissing);
  EXPECT_TRUE(says("this container was started without GPU access"));
  EXPECT_TRUE(says("NVRTC for CUDA 11.2: /usr/local/cuda-11.2/lib64/libnvrtc.so.11.2 (from a toolkit)"));
  EXPECT_EQ(commands(), Commands{"docker run --gpus all IMAGE"});
  EXPECT_EQ(commands(false), switch_toolkit);
}

TEST_F(Reported, Cuda116FromTheDistribution) {
  add_driver(Path(kSystem) / "nvidia/current", 11060, {86});
  add_nvrtc(kSystem, 11060);
  add_blas(kSystem, 11060);
  add_nvcc("usr", 11060, 11);
  examine();
  EXPECT_EQ(choice(), "NVRTC 11.6, sm_86, ampere, cuBLASLt 11.6");
  EXPECT_TRUE(says("/usr/lib/x86_64-linux-gnu/libcublasLt.so.11 (from the system)\n    chosen"));
  EXPECT_TRUE(diagnose(report).empty());
}

TEST_F(Reported, NewGccWithCuda121) {
  add_driver(kSystem, 12010, {86});
  add_toolkit(12010, 12);
  add_gcc("12.2.0");
  examine();
  EXPECT_TRUE(says("accepts GCC 12.2.0"));
  EXPECT_TRUE(diagnose(report).empty());

  add_gcc("13.1.1");
  examine();
  EXPECT_EQ(choice(), "NVRTC 12.1, sm_86, ampere, cuBLASLt 12.1");
  EXPECT_TRUE(says("refuses the host compiler, GCC 13.1.1; it takes GCC 12 at most"));
  EXPECT_EQ(commands(), Commands{});
  EXPECT_EQ(
      commands(false),
      Commands{"sudo apt install g++-12 && export CUDAHOSTCXX=g++-12 NVCC_PREPEND_FLAGS='-ccbin g++-12'"});
}

TEST_F(Reported, Cuda101WithAnOldCardAndNoLibdevice) {
  add_driver(kSystem, 10010, {61});
  add_toolkit(10010);
  std::filesystem::remove_all(at("usr/local/cuda-10.1/nvvm"));
  examine();
  EXPECT_EQ(choice(), "NVRTC 10.1, compute_61, portable, own products");
  EXPECT_TRUE(says("Kernels: the portable tier, as PTX for compute_61"));
  EXPECT_TRUE(says("not used: it is older than release 11"));
  EXPECT_TRUE(says("nvcc 10.1 (/usr/local/cuda-10.1/bin/nvcc) has no libdevice"));
  EXPECT_EQ(commands(), Commands{});
  EXPECT_EQ(commands(false), Commands{"sudo apt install --reinstall cuda-toolkit-10-1"});
}

TEST_F(Reported, Rtx4090WithCuda112) {
  add_driver(kSystem, 12000, {89});
  add_toolkit(11020);
  examine();
  EXPECT_EQ(choice(), "NVRTC 11.2, sm_86, ampere, cuBLASLt 11.2");
  EXPECT_TRUE(says("bfloat16 (tensor cores)"));
  EXPECT_TRUE(says("does not know sm_89, and can build only for sm_86"));
  EXPECT_EQ(commands(), Commands{});
  EXPECT_EQ(commands(false), Commands{"conda install --channel conda-forge cuda-toolkit=12.0"});
}

TEST_F(Reported, Rtx4090WithCuda118) {
  add_driver(kSystem, 12000, {89});
  add_toolkit(11080);
  examine();
  EXPECT_EQ(choice(), "NVRTC 11.8, sm_89, ampere, cuBLASLt 11.8");
  EXPECT_TRUE(diagnose(report).empty());
}

TEST_F(Reported, Rtx4090WithCuda121) {
  add_driver(kSystem, 12020, {89});
  add_toolkit(12010);
  examine();
  EXPECT_EQ(choice(), "NVRTC 12.1, sm_89, ampere, cuBLASLt 12.1");
  EXPECT_TRUE(diagnose(report).empty());
}

TEST_F(Reported, Rtx4090WithCuda123And124) {
  add_driver(kSystem, 12030, {89});
  add_toolkit(12030);
  add_toolkit(12040);
  examine();
  EXPECT_EQ(choice(), "NVRTC 12.3, sm_89, ampere, cuBLASLt 12.4");
  EXPECT_TRUE(says("not used: it is newer than the driver, and 12.3 is not"));
  EXPECT_TRUE(says("the PTX of nvcc 12.4 (/usr/local/cuda-12.4/bin/nvcc) is newer than the driver"));
  EXPECT_EQ(commands(), Commands{});
  EXPECT_EQ(commands(false), Commands{"export CUDAARCHS=89-real"});

  std::filesystem::remove_all(at("usr/local/cuda-12.3"));
  examine();
  EXPECT_EQ(choice(), "NVRTC 12.4, sm_89, ampere, cuBLASLt 12.4");
}

TEST_F(Reported, Cuda130) {
  add_driver(kSystem, 13000, {90, 120});
  add_toolkit(13000);
  examine();
  EXPECT_EQ(choice(0), "NVRTC 13.0, sm_90a, hopper, cuBLASLt 13.0");
  EXPECT_EQ(choice(1), "NVRTC 13.0, sm_120, ampere, cuBLASLt 13.0");
  EXPECT_TRUE(says("Kernels: the hopper tier, as a cubin for sm_90a"));
  EXPECT_TRUE(diagnose(report).empty());
}

TEST_F(Reported, Cuda130WithACardThatItDropped) {
  add_driver(kSystem, 13000, {61});
  add_toolkit(13000);
  examine();
  EXPECT_EQ(choice(), "none");
  EXPECT_TRUE(says("it no longer compiles for sm_61"));
  const std::string pip = "python3 -m pip install --no-deps --upgrade --target ~/.local/share/tolka/";
  EXPECT_EQ(commands(), (Commands{pip + "nvidia-cuda-nvrtc-12 nvidia-cuda-nvrtc-cu12",
                                  pip + "nvidia-cublas-12 nvidia-cublas-cu12"}));

  add_nvrtc("home/.local/share/tolka/nvidia-cuda-nvrtc-12/nvidia/cuda_nvrtc/lib", 12090);
  add_blas("home/.local/share/tolka/nvidia-cublas-12/nvidia/cublas/lib", 12090);
  examine();
  EXPECT_EQ(choice(), "NVRTC 12.9, sm_61, portable, cuBLASLt 12.9");
  EXPECT_EQ(commands(), Commands{});
}

}  // namespace
}  // namespace tolka::testing
