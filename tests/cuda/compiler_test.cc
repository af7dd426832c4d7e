#include "cuda/compiler.h"

#include <set>

#include "cuda/sources.h"
#include "cuda/training_manifest.h"
#include "support/scratch.h"

namespace tolka::cuda {
namespace {

constexpr int kAnyDriver = 99000;

std::vector<Kernel> all_kernels(int architecture) {
  std::vector<Kernel> all = training_manifest(architecture);
  for (Kernel& kernel : manifest()) all.push_back(std::move(kernel));
  return all;
}

class Architecture : public ::testing::TestWithParam<int> {};

// The oldest that NVRTC 13 knows, the first with bfloat16, and the first with early launches.
INSTANTIATE_TEST_SUITE_P(, Architecture, ::testing::Values(75, 80, 90));

TEST_P(Architecture, EveryKernelCompiles) {
  std::optional<Compiler> compiler;
  try {
    compiler = Compiler::find(kAnyDriver, GetParam());
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  for (const Kernel& kernel : all_kernels(GetParam())) {
    EXPECT_NE(compiler->compile(kernel).find(kernel.name), std::string::npos) << kernel.signature();
  }
}

TEST(Manifest, NamesEveryKernelFile) {
  std::set<std::string> files;
  for (const SourceFile& file : embedded_sources()) {
    if (Path(file.path).extension() == ".cu") files.insert(Path(file.path).stem());
  }
  std::set<std::string> names;
  for (const Kernel& kernel : all_kernels(90)) names.insert(kernel.name);
  EXPECT_EQ(names, files);
}

TEST(Compiler, SaysWhatToInstallWhenThereIsNone) {
  const testing::ScratchFolder empty;
  const testing::ScopedVariable path("TOLKA_CUDA_PATH", empty.path().string());
  EXPECT_TRUE(testing::fails_with("install the CUDA runtime compiler, release 11.2 to 12.x",
                                  [] { Compiler::find(12040, 90); }));
}

}  // namespace
}  // namespace tolka::cuda
