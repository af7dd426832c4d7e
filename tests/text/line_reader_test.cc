#include "text/line_reader.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <future>
#include <random>

#include "support/scratch.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

using namespace std::string_literals;
using testing::fails_with;
using testing::ScratchFolder;
using Lines = std::vector<std::string>;

std::string gzip(std::string text, int flush = Z_FINISH) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()) + 16, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, flush);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

// `text` in UTF-16 or UTF-32.
std::string widen(std::string_view text, int unit_bytes, bool big_endian) {
  std::string bytes;
  const auto put = [&](char32_t unit) {
    for (int i = 0; i < unit_bytes; ++i) {
      bytes += static_cast<char>(unit >> 8 * (big_endian ? unit_bytes - 1 - i : i));
    }
  };
  for (size_t position = 0; position < text.size();) {
    const Character c = character_at(text, position);
    position += c.size;
    if (unit_bytes == 2 && c.code > 0xFFFF) {
      put(0xD800 + ((c.code - 0x10000) >> 10));
      put(0xDC00 + (c.code & 0x3FF));
    } else {
      put(c.code);
    }
  }
  return bytes;
}

std::string join(const Lines& lines, const std::string& line_end) {
  std::string text;
  for (const std::string& line : lines) text += line + line_end;
  return text;
}

Lines drain(LineReader& reader) {
  Lines lines;
  for (std::string line; reader.next(line);) lines.push_back(line);
  return lines;
}

Lines lines_of(const std::string& bytes, const std::string& encoding = "") {
  const ScratchFolder folder;
  LineReader reader(folder.write("input.txt", bytes), encoding);
  return drain(reader);
}

::testing::AssertionResult refused(const std::string& bytes, const std::string& words,
                                   const std::string& encoding = "") {
  return fails_with(words, [&] { lines_of(bytes, encoding); });
}

class Pipe {
 public:
  Pipe() {
    int ends[2] = {-1, -1};
    require(pipe(ends) == 0, "cannot make a pipe");
    out_ = Descriptor(ends[0]);
    in_ = Descriptor(ends[1]);
  }

  int read_end() const { return out_.get(); }
  std::string path() const { return "/dev/fd/" + std::to_string(out_.get()); }
  void write(std::string_view bytes) const { write_all(in_.get(), bytes, "the pipe"); }
  void close() { in_ = Descriptor(); }
  bool is_empty() const {
    int count = 0;
    return ioctl(out_.get(), FIONREAD, &count) != 0 || count == 0;
  }

 private:
  Descriptor out_;
  Descriptor in_;
};

// The next line, or nothing if the reader waits for more input.
std::optional<std::string> next_without_more_input(LineReader& reader) {
  std::string line;
  auto pending = std::async(std::launch::async, [&] { return reader.next(line); });
  if (pending.wait_for(std::chrono::seconds(30)) != std::future_status::ready) reader.interrupt();
  if (!pending.get()) return std::nullopt;
  return line;
}

TEST(LineReader, EveryWayOfSavingGivesTheSameLines) {
  const Lines lines = {"Grüße aus Köln", "", " 上一行 🙂\t", "last"};
  const std::string clean = join(lines, "\n");
  const std::string windows = "\uFEFF" + join(lines, "\r\n");
  const Lines forms = {
      clean,
      windows,
      windows + "\x1a",
      clean.substr(0, clean.size() - 1),
      clean.substr(0, clean.size() - 1) + "\x1a",
      join(lines, "\r\r\n"),
      join(lines, "\r"),
      join(lines, "\n\uFEFF"),
      widen(windows, 2, false),
      widen(windows, 2, false) + "\x1a",
      widen(windows, 2, true),
      widen(windows, 4, false),
      widen(windows, 4, true),
      gzip(clean),
      gzip(clean) + std::string(100, '\0'),
      gzip(clean.substr(0, 3)) + gzip("") + gzip(clean.substr(3)),
      gzip(widen(windows, 2, false)),
  };
  for (size_t i = 0; i < forms.size(); ++i) EXPECT_EQ(lines_of(forms[i]), lines) << "form " << i;
}

TEST(LineReader, CountsLinesInNearlyEmptyInput) {
  for (const std::string& empty : {""s, "\uFEFF"s, "\xFF\xFE"s, "\x1a"s, gzip("")}) {
    EXPECT_EQ(lines_of(empty), Lines{});
  }
  EXPECT_EQ(lines_of("\n"), Lines{""});
  EXPECT_EQ(lines_of("\r\r"), (Lines{"", ""}));
  EXPECT_EQ(lines_of("P"), Lines{"P"});
}

TEST(LineReader, OnlyLineEndsEndLines) {
  EXPECT_EQ(lines_of("a\rb\rc\nd\re\r\nf\rg"), (Lines{"a b c", "d e", "f g"}));
  const std::string separators = "a\u2028b\u2029c\u0085d\fe\vf\x1c\x1a!";
  EXPECT_EQ(lines_of(separators + "\n"), Lines{separators});
}

TEST(LineReader, ReadsCrOnlyInputLargerThanTheLineLimit) {
  const Lines lines(20, std::string(1 << 20, 'x'));
  EXPECT_TRUE(lines_of(join(lines, "\r")) == lines);
  EXPECT_TRUE(refused(join(lines, "\r") + "\n", "line 21: found LF"));
}

TEST(LineReader, AsksForTheEncodingOfUnmarkedUtf16) {
  for (const Lines& lines : {Lines{"Hello"}, Lines{"Привет, мир", "Пока"}, Lines{"上一个问题", "世界"}}) {
    for (const bool big_endian : {false, true}) {
      const std::string bytes = widen(join(lines, "\n"), 2, big_endian);
      EXPECT_TRUE(refused(bytes, "--encoding"));
      EXPECT_EQ(lines_of(bytes, big_endian ? "utf-16be" : "utf-16le"), lines);
    }
  }
}

TEST(LineReader, DeliversGoodLinesBeforeABadOne) {
  const ScratchFolder folder;
  const auto check = [&](const std::string& bytes, const std::string& words) {
    LineReader reader(folder.write("input.txt", bytes), "");
    std::string line;
    ASSERT_TRUE(reader.next(line)) << words;
    EXPECT_EQ(line, "good");
    EXPECT_EQ(reader.line_number(), 1);
    EXPECT_TRUE(fails_with("input.txt, line 2: " + words, [&] { reader.next(line); }));
  };
  check("good\ncaf\xE9\nmore\n", "byte 4 (0xE9) is not valid UTF-8");
  check("good\n\xC0\xAF\n", "byte 1 (0xC0)");
  check("good\n\xED\xA0\x80\n", "byte 1 (0xED)");
  check("good\nab\0\n"s, "byte 3 is NUL");
  check(widen("\uFEFFgood\n", 2, true) + "\xD8\x3D\x20\x20", "the text is not valid UTF-16BE");
  check(widen("\uFEFFgood\n", 2, true) + "\xDE\x42", "the text is not valid UTF-16BE");
  check(widen("\uFEFFgood\n", 2, false) + "x", "the UTF-16LE text is truncated");
  check(widen("\uFEFFgood\n", 4, true) + "\xFF\xFF\xFF\xFF", "the text is not valid UTF-32BE");
  check(gzip("good\nhal", Z_SYNC_FLUSH), "the gzip data is truncated");
  check(gzip("good\n") + "junk", "the gzip data is corrupt");
  std::string bad_checksum = gzip("good\n");
  bad_checksum[bad_checksum.size() - 5] ^= 1;
  check(bad_checksum, "the gzip data is corrupt");
  EXPECT_TRUE(refused("caf\xE9", "--encoding windows-1252"));
}

TEST(LineReader, RefusesGzipThatIsCutAnywhere) {
  const std::string whole = gzip("one\ntwo\n");
  for (size_t size = 2; size < whole.size(); ++size) EXPECT_TRUE(refused(whole.substr(0, size), "truncated"));
}

TEST(LineReader, TakesANamedEncoding) {
  EXPECT_EQ(lines_of("caf\xE9 \x80\r\n", "windows-1252"), Lines{"café €"});
  EXPECT_EQ(lines_of(gzip("\x93\xFA\x96\x7B\n"), "Shift_JIS"), Lines{"日本"});
  EXPECT_EQ(lines_of("abc", "windows-1258"), Lines{"abc"});
  EXPECT_EQ(lines_of(widen("世界", 2, true), "UTF-16BE"), Lines{"世界"});
  EXPECT_EQ(lines_of(widen("\uFEFFhello\n", 2, true), "utf-16"), Lines{"hello"});
  EXPECT_EQ(lines_of(widen("hello\n", 4, false), "utf-32le"), Lines{"hello"});
  EXPECT_EQ(lines_of("\uFEFFcafé", "windows-1252"), Lines{"café"});
  const Lines growing = lines_of(join(Lines(100, std::string(999, '\x80')), "\n"), "windows-1252");
  EXPECT_TRUE(growing == Lines(100, join(Lines(999), "€")));
  EXPECT_TRUE(refused("ok\n\x81\n", "line 2: the text is not valid windows-1252", "windows-1252"));
  EXPECT_TRUE(refused("ok\n\x93", "line 2: the Shift_JIS text is truncated", "Shift_JIS"));
  EXPECT_THROW(LineReader("/dev/null", "no-such-encoding"), OptionError);
}

TEST(LineReader, NamesWhatIsNotText) {
  EXPECT_TRUE(refused("PK\x03\x04\x14\0"s, "zip"));
  EXPECT_TRUE(refused("\xFD\x37zXZ\0\0"s, "xz -dc"));
  EXPECT_TRUE(refused("\x28\xB5\x2F\xFD\x24", "zstd -dc"));
  EXPECT_TRUE(refused("BZh91AY&SY\x01", "bzip2 -dc"));
  EXPECT_TRUE(refused(gzip("%PDF-1.7\n"), "PDF"));
  EXPECT_TRUE(refused("\177ELF\x02\x01\x01\0\0\0\0\0"s, "binary"));
  EXPECT_TRUE(refused("Hello\n\0and more\n"s, "binary"));
  EXPECT_EQ(lines_of("BZh is not a word\n"), Lines{"BZh is not a word"});
  const ScratchFolder folder;
  EXPECT_TRUE(fails_with("is a folder", [&] { const LineReader reader(folder.path()); }));
  EXPECT_TRUE(fails_with("absent: No such file", [&] { const LineReader reader(folder.path() / "absent"); }));
  LineReader endless("/dev/zero");
  EXPECT_TRUE(fails_with("binary", [&] { drain(endless); }));
}

TEST(LineReader, RefusesALongLineWithoutWaitingForItsEnd) {
  const std::string longest(kMaxLineBytes, 'x');
  EXPECT_TRUE(lines_of("\uFEFF" + longest + "\r\n") == Lines{longest});

  const Pipe pipe;
  LineReader reader(pipe.path());
  const auto writer = std::async(std::launch::async, [&] { pipe.write("short\n" + longest + "x"); });
  EXPECT_EQ(next_without_more_input(reader), "short");
  EXPECT_TRUE(fails_with("line 2: the line is longer than 16 MB", [&] { next_without_more_input(reader); }));
}

TEST(LineReader, AnswersEachLineOfAPipeAtOnce) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\n", ""},
      {"P\n", "P"},
      {"BZh\n", "BZh"},
      {"a\r\n", "a"},
      {widen("\uFEFF\n", 2, false), ""},
      {widen("\uFEFFa\n", 2, true), "a"},
      {gzip("a\n", Z_SYNC_FLUSH), "a"},
  };
  for (const auto& [bytes, line] : cases) {
    const Pipe pipe;
    LineReader reader(pipe.path());
    pipe.write(bytes);
    EXPECT_EQ(next_without_more_input(reader), line);
    EXPECT_EQ(reader.fraction_read(), std::nullopt);
  }
}

TEST(LineReader, DashIsStandardInput) {
  Pipe pipe;
  const Descriptor saved(dup(STDIN_FILENO));
  dup2(pipe.read_end(), STDIN_FILENO);
  LineReader reader("-");
  dup2(saved.get(), STDIN_FILENO);
  pipe.write("hello\n");
  pipe.close();
  EXPECT_EQ(drain(reader), Lines{"hello"});
  EXPECT_EQ(reader.name(), "standard input");
}

TEST(LineReader, WaitsForTheWriterOfANamedPipe) {
  const ScratchFolder folder;
  const Path path = folder.path() / "fifo";
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  LineReader reader(path);
  auto lines = std::async(std::launch::async, [&] { return drain(reader); });
  ASSERT_EQ(lines.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  folder.write("fifo", "late\n");
  EXPECT_EQ(lines.get(), Lines{"late"});
}

TEST(LineReader, InterruptEndsAWaitAndDropsThePartialLine) {
  for (const std::string& partial : {""s, "half a li"s, gzip("half a li", Z_SYNC_FLUSH)}) {
    const Pipe pipe;
    LineReader reader(pipe.path());
    pipe.write(partial);
    auto lines = std::async(std::launch::async, [&] { return drain(reader); });
    EXPECT_EQ(lines.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
    reader.interrupt();
    EXPECT_EQ(lines.get(), Lines{});
    EXPECT_EQ(drain(reader), Lines{});
  }
}

TEST(LineReader, ProgressFollowsTheLinesDelivered) {
  const ScratchFolder folder;
  const std::string text = join(Lines(100, "123456789"), "\n");
  for (const std::string& bytes : {text, gzip(widen(text, 2, false))}) {
    LineReader reader(folder.write("input.txt", bytes), bytes == text ? "" : "utf-16le");
    EXPECT_EQ(reader.fraction_read(), 0.0);
    for (std::string line; reader.next(line);) {
      EXPECT_NEAR(reader.fraction_read().value_or(-1), reader.line_number() / 100.0, 1e-9);
    }
    EXPECT_EQ(reader.fraction_read(), 1.0);
  }
}

Lines random_lines(std::mt19937& random) {
  const Lines parts = {"a", "PK", " ", "\t", "é", "上", "\u0D0A", "🙂", "\u2028", "\f"};
  Lines lines(1 + random() % 5);
  for (std::string& line : lines) {
    for (size_t count = random() % 8; count > 0; --count) line += parts[random() % parts.size()];
  }
  return lines;
}

std::string save_somehow(const Lines& lines, std::mt19937& random) {
  const Lines line_ends = {"\n", "\r\n", "\r\r\n", "\r"};
  const std::string& line_end = line_ends[random() % line_ends.size()];
  std::string bytes = join(lines, line_end);
  if (!lines.back().empty() && random() % 2 == 0) bytes.resize(bytes.size() - line_end.size());
  const int form = random() % 6;
  if (form > 0) bytes.insert(0, "\uFEFF");
  if (form > 1) bytes = widen(bytes, form / 2 * 2, form % 2 == 0);
  if (random() % 2 == 0) return bytes;
  const size_t cut = random() % (bytes.size() + 1);
  return gzip(bytes.substr(0, cut)) + gzip(bytes.substr(cut));
}

TEST(LineReader, LinesDoNotDependOnHowAPipeChopsThem) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const Lines lines = random_lines(random);
    const std::string bytes = save_somehow(lines, random);
    Pipe pipe;
    LineReader reader(pipe.path());
    auto result = std::async(std::launch::async, [&] { return drain(reader); });
    for (size_t position = 0, size = 0; position < bytes.size(); position += size) {
      size = 1 + random() % 7;
      pipe.write(bytes.substr(position, size));
      while (!pipe.is_empty() &&
             result.wait_for(std::chrono::microseconds(20)) != std::future_status::ready) {
      }
    }
    pipe.close();
    EXPECT_EQ(result.get(), lines) << "seed " << seed;
  }
}

}  // namespace
}  // namespace tolka::text
