#include "core/disk_cache.h"
#include "support/scratch.h"

namespace tolka {
namespace {

namespace fs = std::filesystem;

std::vector<Path> files_in(const Path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

TEST(AtomicFile, AppearsWholeOrNotAtAll) {
  const testing::ScratchFolder folder;
  const Path path = folder.write("file", "old");
  AtomicFile(path).write("abandoned");
  EXPECT_EQ(read_file(path, 100), "old");
  EXPECT_EQ(files_in(folder.path()).size(), 1U);
  AtomicFile file(path);
  file.write("new");
  file.commit();
  EXPECT_EQ(read_file(path, 100), "new");
}

TEST(ReadFile, RefusesWhatIsTooLargeOrNoFile) {
  const testing::ScratchFolder folder;
  const Path path = folder.write("file", "four");
  EXPECT_TRUE(testing::fails_with(path.string(), [&] { read_file(path, 3); }));
  EXPECT_TRUE(testing::fails_with(folder.path().string(), [&] { read_file(folder.path(), 100); }));
}

class Cache : public ::testing::Test {
 protected:
  testing::ScratchFolder folder;
  testing::ScopedVariable variable{"TOLKA_CACHE", folder.path().string()};
  DiskCache cache{"things", 10000};
};

TEST_F(Cache, ServesOnlyTheVersionThatWasStored) {
  EXPECT_FALSE(cache.find("name", "1"));
  cache.store("name", "1", "contents");
  EXPECT_EQ(cache.find("name", "1").value().bytes, "contents");
  EXPECT_FALSE(cache.find("name", "2"));
  EXPECT_FALSE(cache.find("other", "1"));
}

TEST_F(Cache, ADamagedEntryIsAMiss) {
  const std::string contents(300, 'x');
  cache.store("name", "1", contents);
  const Path entry = files_in(folder.path() / "things").at(0);
  const std::string whole = read_file(entry, 10000);
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] ^= 4;
    for (const std::string& damaged : {flipped, whole.substr(0, i)}) {
      std::ofstream(entry, std::ios::binary) << damaged;
      const auto found = cache.find("name", "1");
      ASSERT_TRUE(!found || found->bytes == contents) << "byte " << i;
    }
  }
}

TEST_F(Cache, StaysWithinItsSize) {
  for (int i = 0; i < 10; ++i) cache.store(std::to_string(i), "1", std::string(3000, 'x'));
  EXPECT_LE(files_in(folder.path() / "things").size(), 3U);
  EXPECT_TRUE(cache.find("9", "1"));
}

TEST_F(Cache, DoesWithoutAFolder) {
  folder.write("things", "a file in the folder's place");
  cache.store("name", "1", "contents");
  EXPECT_FALSE(cache.find("name", "1"));
}

}  // namespace
}  // namespace tolka
