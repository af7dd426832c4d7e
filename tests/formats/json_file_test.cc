#include "formats/json_file.h"

#include "support/scratch.h"

namespace tolka::formats {
namespace {

using testing::fails_with;

class JsonFile : public ::testing::Test {
 protected:
  nlohmann::json read(std::string_view text) const { return read_json(folder_.write("config.json", text)); }
  ::testing::AssertionResult refused(std::string_view text, const std::string& words) const {
    return fails_with(words, [&] { read(text); });
  }

  testing::ScratchFolder folder_;
};

TEST_F(JsonFile, IsReadWithOrWithoutByteOrderMark) {
  EXPECT_EQ(read(R"({"width": 512})").at("width").get<int>(), 512);
  EXPECT_EQ(read("\xef\xbb\xbf{\"width\": 512}\r\n").at("width").get<int>(), 512);
}

TEST_F(JsonFile, ErrorsNameTheFileAndLine) {
  EXPECT_TRUE(refused("{\n\"a\": oops}", "config.json: invalid JSON (parse error at line 2"));
  EXPECT_TRUE(refused(R"({"a": 1e999})", "config.json: invalid JSON"));
  EXPECT_TRUE(refused(R"({"a": [1,)", "truncated"));
  EXPECT_TRUE(refused(R"({"a": "b)", "truncated"));
}

TEST_F(JsonFile, PlaceholdersAreExplained) {
  EXPECT_TRUE(refused("", "config.json is empty"));
  EXPECT_TRUE(refused("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"));
  EXPECT_TRUE(refused("<html></html>", "HTML page"));
}

TEST_F(JsonFile, DepthIsLimitedButBracketsInStringsDoNotCount) {
  EXPECT_TRUE(read(std::string(64, '[') + std::string(64, ']')).is_array());
  EXPECT_TRUE(refused(std::string(65, '[') + std::string(65, ']'), "more than 64 levels"));
  EXPECT_TRUE(refused(R"(["\\",)" + std::string(1 << 20, '['), "more than 64 levels"));
  EXPECT_TRUE(read(R"("\")" + std::string(100, '[') + '"').is_string());
}

TEST_F(JsonFile, SizeIsLimited) {
  const Path file = folder_.write("large.json", "{}");
  std::filesystem::resize_file(file, (64 << 20) + 1);
  EXPECT_TRUE(fails_with("the limit for JSON is 64 MB", [&] { read_json(file); }));
}

}  // namespace
}  // namespace tolka::formats
