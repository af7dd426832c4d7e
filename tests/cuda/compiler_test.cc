// `make compat-kernels` does the same with many releases of NVRTC.

#include "cuda/runtime/compiler.h"

#include <map>
#include <set>

#include "cuda/all_kernels.h"
#include "cuda/runtime/places.h"
#include "cuda/sources.h"
#include "support/scratch.h"

namespace tolka::cuda {
namespace {

std::optional<Compiler> installed_compiler(int least_release) {
  for (const Candidate& candidate : find_files(library_places({}), Compiler::file_names())) {
    try {
      Compiler compiler(candidate.path);
      if (compiler.release() < least_release) continue;
      compiler.prepare();
      return compiler;
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

TEST(Compiler, CompilesEveryKernelForHopper) {
  const std::optional<Compiler> compiler = installed_compiler(release_of(12, 0));
  if (!compiler) GTEST_SKIP() << "there is no NVRTC 12 or later";
  const Target target{90, Target::Fit::kExactCubin, Tier::kHopper, true};
  for (const Kernel& kernel : all_kernels(target.tier))
    EXPECT_TRUE(is_cubin_of(compiler->compile(kernel, target), kernel)) << kernel.signature();
}

TEST(Manifest, NamesEveryKernelFile) {
  std::set<std::string> files;
  for (const SourceFile& file : embedded_sources()) {
    if (Path(file.path).extension() == ".cu") files.insert(Path(file.path).stem());
  }
  std::set<std::string> names;
  for (const Kernel& kernel : all_kernels(Tier::kHopper)) names.insert(kernel.name);
  EXPECT_EQ(names, files);
}

// The assembler checks what a kernel declares itself.
TEST(Manifest, GemmsFitTheSharedMemoryOfTheSmallestGpuInTheirTier) {
  const std::map<Tier, int> kilobytes{{Tier::kPortable, 48},
                                      {Tier::kVolta, 64},
                                      {Tier::kTuring, 64},
                                      {Tier::kAmpere, 99},
                                      {Tier::kHopper, 227}};
  for (const auto& [tier, limit] : kilobytes) {
    for (const int tile : {64, 128}) {
      for (const bool aligned : {false, true}) {
        const Kernel kernel =
            kernels::gemm(DType::kFloat16, DType::kFloat32, {tile, false, false, aligned, false}, tier);
        EXPECT_LE(kernel.shared_bytes, limit << 10) << kernel.signature();
      }
    }
  }
}

TEST(Manifest, SkinnyGemmsFitTheirTierAndHaveARing) {
  for (const auto& [tier, kilobytes] : {std::pair{Tier::kAmpere, 95}, {Tier::kHopper, 226}}) {
    for (const DType type : {DType::kBFloat16, DType::kInt8}) {
      for (Index inputs = 16; inputs <= 65536; inputs *= 2) {
        for (const Index outputs : {64, 4096, 6144, 262144}) {
          for (const Index rows : {1, 3, 8, 9, 32, 64}) {
            const bool normed = rows <= 4 && inputs <= (rows == 1 ? 8192 : 4096);
            const SkinnyShape shape =
                SkinnyShape::of(rows, {nullptr, nullptr, type, outputs, inputs, inputs}, normed, tier, 132);
            const Kernel kernel = kernels::skinny_gemm(DType::kBFloat16, type, DType::kFloat32, shape,
                                                       ops::Activation::kNone, false);
            EXPECT_TRUE(kernel.shared_bytes <= kilobytes << 10 && shape.stages >= 2 &&
                        shape.depth % (32 * shape.depth_warps()) == 0)
                << kernel.signature();
          }
        }
      }
    }
  }
}

TEST(Manifest, SkinnyGemmsOfGroupsFitAndGiveEachWarpWholeRuns) {
  for (const GroupLayout& groups : {GroupLayout{4, 32, false}, {6, 16, true}, {8, 16, true}}) {
    for (const Index inputs : {32, 576, 4096, 8192, 28672}) {
      for (const Index outputs : {64, 4096, 262144}) {
        for (const Index rows : {1, 3, 8, 9, 32}) {
          const bool normed = rows <= 4 && inputs <= (rows == 1 ? 8192 : 4096);
          const SkinnyShape shape =
              SkinnyShape::of(rows, {nullptr, nullptr, DType::kInt8, outputs, inputs, inputs}, normed,
                              Tier::kAmpere, 132, groups);
          EXPECT_TRUE(shape.shared_bytes(1) <= 95 << 10 && shape.stages >= 2 &&
                      shape.depth % kUnitInputs == 0 && shape.depth % (kRunInputs * shape.depth_warps()) == 0)
              << rows << " by " << inputs << " by " << outputs;
        }
      }
    }
  }
}

TEST(Manifest, HoppersLinearLayersFitAndHaveNoIdleTileOrSplit) {
  for (const DType type : {DType::kBFloat16, DType::kInt8, DType::kFloat8}) {
    for (const Index inputs : {16, 272, 4096, 28672}) {
      for (const Index outputs : {64, 4096, 49152}) {
        for (const Index rows : {33, 64, 65, 128, 384, 4096}) {
          const LinearShape shape =
              LinearShape::of(rows, {nullptr, nullptr, type, outputs, inputs, inputs}, 66);
          const Kernel kernel = kernels::hopper_linear(DType::kBFloat16, type, DType::kBFloat16, shape.rows,
                                                       ops::Activation::kNone, false);
          EXPECT_TRUE(kernel.shared_bytes <= 227 << 10 && shape.rows < rows + 64 &&
                      shape.splits <= ceil_div(inputs, LinearTiles::depth(code(type))))
              << kernel.signature() << " for " << rows << " x " << inputs << " x " << outputs;
        }
      }
    }
  }
}

}  // namespace
}  // namespace tolka::cuda
