#include "cpu/packing.h"

#include "cpu/open.h"
#include "support/backends.h"
#include "support/scratch.h"

namespace tolka::cpu {
namespace {

// Loads a file of floats as a matrix, and unpacks its last row.
std::vector<float> last_row(const Path& path, Index rows, Index cols) {
  const auto file = std::make_shared<const MappedFile>(path);
  ops::Weights weights;
  open_backend(DType::kInt8, 2)
      ->load({{{{DType::kFloat32, {rows, cols}, {cols, 1}, file->bytes().data(), file}}, {}, &weights}});
  std::vector<float> row(cols);
  unpack_row(weights, rows - 1, row.data());
  return row;
}

TEST(PackedWeights, AreCachedUntilTheFileChanges) {
  const testing::ScratchFolder folder;
  const testing::ScopedVariable cache("TOLKA_CACHE", (folder.path() / "cache").string());
  std::mt19937 random(1);
  for (int version = 0; version < 2; ++version) {
    const testing::Matrix matrix = testing::random_matrix(70, 45, 1, random);
    AtomicFile file(folder.path() / "weights");
    file.write({matrix.stored().data, matrix.values.size() * sizeof(float)});
    file.commit();
    const std::vector<float> packed = last_row(folder.path() / "weights", 70, 45);
    EXPECT_TRUE(testing::are_close(packed, {matrix.values.end() - 45, matrix.values.end()}, 0.02));
    EXPECT_FALSE(std::filesystem::is_empty(folder.path() / "cache" / "weights"));
    EXPECT_EQ(last_row(folder.path() / "weights", 70, 45), packed);
  }
}

}  // namespace
}  // namespace tolka::cpu
