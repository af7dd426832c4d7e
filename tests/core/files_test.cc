#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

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

// What a crash does to a file is not in its times, but a restart comes with it.
TEST_F(Cache, VerifiesALargeEntryOnlyAfterAChangeOrARestart) {
  const DiskCache large("large", 1 << 30);
  const std::string contents(17 << 20, 'x');
  large.store("name", "1", contents);
  const Path entry = files_in(folder.path() / "large").at(0);
  ASSERT_TRUE(large.find("name", "1").value().bytes == contents);
  EXPECT_FALSE(large.find("name", "2"));
  const Path stamp = Path(entry).replace_extension(".checked");
  const std::string stamped = read_file(stamp, 1000);
  const std::string boot = stamped.substr(0, stamped.find(' '));

  const fs::file_time_type written = fs::last_write_time(entry);
  std::fstream(entry).seekp(9 << 20) << 'y';
  fs::last_write_time(entry, written + std::chrono::seconds(1));  // The clock may be coarse.
  EXPECT_FALSE(large.find("name", "1"));
  std::ofstream(stamp) << boot << ' ' << MappedFile(entry).identity();
  EXPECT_TRUE(large.find("name", "1")) << "a stamp that holds spares the checksum";
  std::ofstream(stamp) << "an-earlier-boot " << MappedFile(entry).identity();
  EXPECT_FALSE(large.find("name", "1"));

  large.store("name", "1", contents);
  ASSERT_TRUE(large.find("name", "1"));
  fs::resize_file(entry, contents.size());
  EXPECT_FALSE(large.find("name", "1"));
}

TEST_F(Cache, RemovesTheDraftsOfKilledWritersOnly) {
  cache.store("name", "1", "contents");
  const Path entry = files_in(folder.path() / "things").at(0);
  const pid_t child = fork();
  if (child == 0) {
    const AtomicFile draft(entry);
    raise(SIGKILL);
  }
  waitpid(child, nullptr, 0);
  AtomicFile living(entry);
  folder.write("things/notes.1-a.tmp", "");
  ASSERT_EQ(files_in(entry.parent_path()).size(), 4U);

  EXPECT_TRUE(DiskCache("things", 10000).find("name", "1"));
  EXPECT_EQ(files_in(entry.parent_path()).size(), 3U);
  EXPECT_NO_THROW(living.commit());
}

TEST_F(Cache, StaysWithinItsSize) {
  for (int i = 0; i < 10; ++i) cache.store(std::to_string(i), "1", std::string(3000, 'x'));
  EXPECT_LE(files_in(folder.path() / "things").size(), 3U);
  EXPECT_TRUE(cache.find("9", "1"));
}

// Each writer stores, reads and evicts the same few entries.
TEST_F(Cache, ServesWholeEntriesToProcessesThatRace) {
  const auto contents = [](int name) { return std::string(3000, static_cast<char>('a' + name)); };
  std::vector<pid_t> children;
  for (int process = 0; process < 4; ++process) {
    children.push_back(fork());
    if (children.back() != 0) continue;
    int hits = 0;
    for (int i = 0; i < 40; ++i) {
      const int name = (i + process) % 5;
      cache.store(std::to_string(name), "1", contents(name));
      const auto found = cache.find(std::to_string(name), "1");
      if (found && found->bytes != contents(name)) _exit(1);
      hits += found ? 1 : 0;
    }
    _exit(hits > 0 ? 0 : 2);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
}

TEST_F(Cache, FallsBackOnAPrivateTemporaryFolder) {
  const testing::ScopedVariable temporary("TMPDIR", folder.path().string());
  folder.write("things", "a file in the folder's place");
  const DiskCache falling_back("things", 10000, DiskCache::Fallback::kTemporaryFolder);
  falling_back.store("name", "1", "contents");
  EXPECT_EQ(falling_back.find("name", "1").value().bytes, "contents");

  fs::permissions(falling_back.writable_folder(), fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(falling_back.find("name", "1"));
  EXPECT_EQ(falling_back.writable_folder(), Path());
}

TEST_F(Cache, DoesWithoutAFolder) {
  folder.write("things", "a file in the folder's place");
  cache.store("name", "1", "contents");
  EXPECT_FALSE(cache.find("name", "1"));
}

}  // namespace
}  // namespace tolka
