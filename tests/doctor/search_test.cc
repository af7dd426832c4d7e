// Where NVRTC and cuBLASLt are found, and which is taken.

#include "doctor/machine.h"

namespace tolka::testing {
namespace {

using Search = Machine;

TEST_F(Search, LooksWhereverCudaIsInstalled) {
  add_driver(kSystem, 13000, {80});
  set("CUDA_HOME", at("software/cuda"));
  set("CONDA_PREFIX", at("conda"));
  set("VIRTUAL_ENV", at("venv [1]"));
  set("PYTHONPATH", at("packages"));
  set("LD_LIBRARY_PATH", "relative::" + at("libraries").string());
  write("etc/ld.so.conf.d/cuda.conf", "/opt/listed\n");
  const std::pair<const char*, const char*> places[] = {
      {"software/cuda/lib64", "CUDA_HOME"},
      {"conda/lib", "conda"},
      {"conda/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib", "pip"},
      {"venv [1]/lib/python3.11/site-packages/nvidia/cu13/lib", "pip"},
      {"packages/nvidia/cu13/lib", "pip"},
      {"home/.local/lib/python3.10/site-packages/nvidia/cuda_nvrtc/lib", "pip"},
      {"usr/local/lib/python3.10/dist-packages/nvidia/cuda_nvrtc/lib", "pip"},
      {"libraries", "LD_LIBRARY_PATH"},
      {"opt/cuda/targets/x86_64-linux/lib", "a toolkit"},
      {"opt/listed", "the system"},
      {"usr/lib64", "the system"}};
  for (const auto& [folder, origin] : places) add_nvrtc(folder, 12040);
  add_nvrtc("software/cuda/lib64/stubs", 12040);
  examine();
  EXPECT_EQ(report.gpus.at(0).libraries.nvrtc.size(), std::size(places));
  for (const auto& [folder, origin] : places)
    EXPECT_TRUE(says(fmt::format(": /{}/libnvrtc.so.12 (from {})", folder, origin)));
}

TEST_F(Search, ListsALinkedToolkitOnce) {
  add_driver(kSystem, 12040, {80});
  add_toolkit(12040);
  std::filesystem::create_symlink("cuda-12.4", at("usr/local/cuda"));
  examine();
  EXPECT_EQ(report.gpus.at(0).libraries.nvrtc.size(), 1U);
  EXPECT_EQ(report.nvccs.size(), 1U);
}

TEST_F(Search, TheOverrideGivesThePlacesAndTheirOrder) {
  add_driver(kSystem, 13000, {90});
  for (const int release : {11080, 12040, 13000}) add_toolkit(release);
  set("TOLKA_CUDA_PATH", at("usr/local/cuda-11.8").string() + ":" + at("usr/local/cuda-12.4/lib64").string());
  examine();
  EXPECT_EQ(choice(), "NVRTC 11.8, sm_90, ampere, cuBLASLt 11.8");
  EXPECT_TRUE(says("not used: it comes later in TOLKA_CUDA_PATH"));
  EXPECT_TRUE(says("with NVRTC 11.8, the GPU-90 runs the ampere tier, and not the faster hopper tier"));
  EXPECT_EQ(commands(), Commands{"unset TOLKA_CUDA_PATH"});
}

TEST_F(Search, PassesOverWhatIsNewerThanTheDriver) {
  add_driver(kSystem, 12020, {86});
  add_toolkit(13000);
  add_toolkit(11080);
  examine();
  EXPECT_EQ(choice(), "NVRTC 11.8, sm_86, ampere, cuBLASLt 11.8");
  EXPECT_TRUE(says(
      "libnvrtc.so.13 (from a toolkit)\n    not used: it is newer than the driver, which is for CUDA 12.2"));
  EXPECT_TRUE(says("libcublasLt.so.13 (from a toolkit)\n    not used: it is newer than the driver"));
  EXPECT_TRUE(says("what nvcc 13.0 (/usr/local/cuda-13.0/bin/nvcc) builds will not run"));
}

TEST_F(Search, PassesOverLibrariesThatFailTheirTrial) {
  add_driver(kSystem, 13000, {86});
  add_nvrtc("usr/local/cuda-13.0/lib64", 13000, "status 7");
  add_blas("usr/local/cuda-13.0/lib64", 13000, "status 1");
  add_nvrtc("usr/local/cuda-12.9/lib64", 12090);
  std::filesystem::remove(at("usr/local/cuda-12.9/lib64/libnvrtc-builtins.so.12.9"));
  write("usr/local/cuda-12.8/lib64/libnvrtc.so.12",
        "not a library, though long enough to have a library's header....");
  add_toolkit(12010);
  examine();
  EXPECT_EQ(choice(), "NVRTC 12.1, sm_86, ampere, cuBLASLt 12.1");
  EXPECT_TRUE(says("(error 7): nvrtc: error: failed to open libnvrtc-builtins.so\n"));
  EXPECT_TRUE(says("not used: libnvrtc-builtins.so.12.9 is missing beside it"));
  EXPECT_TRUE(says("not used: it does not load (invalid ELF header)"));
  EXPECT_TRUE(says("not used: it does not start (status 1)"));
}

TEST_F(Search, ATrialThatPassedDoesNotVouchForAChangedLibrary) {
  add_driver(kSystem, 12040, {86});
  add_nvrtc("usr/lib", 12040);
  examine();
  ASSERT_NE(choice(), "none");
  std::filesystem::remove_all(at("usr/lib/libnvrtc.so.12"));
  std::filesystem::remove_all(at("usr/lib/libnvrtc-builtins.so.12.4"));
  add_nvrtc("usr/lib64", 12040, "status 7");
  examine();
  EXPECT_EQ(choice(), "none");
}

TEST_F(Search, FallsFromTheExactCubinToTheSameMajorsToPtx) {
  add_driver(kSystem, 12040, {89});
  add_nvrtc(kSystem, 12040);
  const std::pair<const char*, const char*> steps[] = {
      {"refused 89", "NVRTC 12.4, sm_86, ampere, own products"},
      {"refused 89 86", "NVRTC 12.4, compute_89, ampere, own products"},
      {"refused 89 86\njit_status 221", "none"}};
  for (const auto& [refusals, expected] : steps) {
    write(Path(kSystem) / "libcuda.so.1.fake", std::string("release 12040\ngpus 89\n") + refusals);
    examine();
    EXPECT_EQ(choice(), expected);
  }
  EXPECT_TRUE(says("the driver refuses its code for sm_89: simulated (CUDA error 200)"));
}

TEST_F(Search, KeepsJetsonsAndOtherGpusCubinsApart) {
  add_driver(kSystem, 12000, {89, 87});
  add_toolkit(11060);
  examine();
  EXPECT_EQ(choice(0), "NVRTC 11.6, sm_86, ampere, cuBLASLt 11.6");
  std::filesystem::remove_all(at("usr/local"));
  add_toolkit(11030);
  examine();
  EXPECT_EQ(choice(1), "NVRTC 11.3, compute_86, ampere, own products");
}

TEST_F(Search, AGpuNewerThanEverythingRunsPtx) {
  add_driver(kSystem, 13000, {120});
  add_toolkit(12010);
  examine();
  EXPECT_EQ(choice(), "NVRTC 12.1, compute_90, ampere, own products");
  EXPECT_TRUE(says("not used: it has no code for sm_120"));
  EXPECT_EQ(commands(), Commands{"python3 -m pip install --no-deps --upgrade --target "
                                 "~/.local/share/tolka/nvidia-cublas-13 'nvidia-cublas==13.*'"});
}

TEST_F(Search, SettingsLowerTheTierAndTurnOffCublasLt) {
  add_driver(kSystem, 13000, {90, 75});
  add_toolkit(13000);
  set("TOLKA_CUBLASLT", "off");
  for (const std::string tier : {"portable", "volta", "turing", "ampere"}) {
    set("TOLKA_CUDA_TIER", tier);
    examine();
    EXPECT_EQ(choice(0), "NVRTC 13.0, sm_90, " + tier + ", own products");
    EXPECT_FALSE(report.gpus[0].target.value().early_launch);
    EXPECT_TRUE(diagnose(report).empty());
  }
  EXPECT_EQ(choice(1), "NVRTC 13.0, sm_75, turing, own products");
  set("TOLKA_CUDA_TIER", "fast");
  examine();
  EXPECT_TRUE(says("TOLKA_CUDA_TIER is 'fast', but must be portable, volta, turing, ampere or hopper"));
}

// Whatever the mix, a choice is one that the simulated driver has loaded; this asks that there be one.
TEST_F(Search, EveryReleaseServesEveryGpuThatItHasNotDropped) {
  const std::vector<int> gpus{60, 61, 70, 75, 80, 86, 89, 90, 100, 120};
  add_driver(kSystem, 13000, gpus);
  for (const int release : {10010, 10020, 11000, 11010, 11020, 11060, 11080, 12010, 12090, 13000}) {
    std::filesystem::remove_all(at("usr/local"));
    add_nvrtc("usr/local/cuda-" + cuda::release_name(release) + "/lib64", release);
    examine();
    for (size_t i = 0; i < gpus.size(); ++i)
      EXPECT_EQ(report.gpus.at(i).target.has_value(), release < 13000 || gpus[i] >= 75)
          << release << " " << gpus[i];
  }
}

}  // namespace
}  // namespace tolka::testing
