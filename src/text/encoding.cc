#include "text/encoding.h"

#include <iconv.h>
#include <utf8proc.h>

#include <cctype>
#include <cerrno>
#include <optional>
#include <vector>

#include "core/error.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

using namespace std::string_view_literals;

// UTF-8, UTF-16 or UTF-32. These do not go through iconv, whose modules a minimal system may lack.
struct UnicodeForm {
  size_t unit_bytes;
  bool big_endian;

  char32_t unit(std::string_view bytes, size_t position) const {
    char32_t value = 0;
    for (size_t i = 0; i < unit_bytes; ++i) {
      value =
          value << 8 | static_cast<unsigned char>(bytes[position + (big_endian ? i : unit_bytes - 1 - i)]);
    }
    return value;
  }
};

constexpr UnicodeForm kUtf8{1, false};
constexpr UnicodeForm kUtf16Le{2, false};
constexpr UnicodeForm kUtf16Be{2, true};
constexpr UnicodeForm kUtf32Le{4, false};
constexpr UnicodeForm kUtf32Be{4, true};

bool is_surrogate(char32_t unit) {
  return unit >= 0xD800 && unit <= 0xDFFF;
}

class WideDecoder : public ByteStream {
 public:
  WideDecoder(ByteStream& source, UnicodeForm form) : source_(source), form_(form) {}

 private:
  bool produce(std::string& output) override {
    Character c = front();
    if (c.size == 0) {
      if (source_.fill()) return true;
      // DOS tools append their Ctrl-Z as one byte, whatever the encoding.
      require(source_.pending().empty() || source_.pending() == "\x1a",
              "the UTF-{} text is truncated within a character", 8 * form_.unit_bytes);
      return false;
    }
    require(utf8proc_codepoint_valid(c.code),
            "0x{:X} is not valid in UTF-{}; the file is damaged, or needs another --encoding",
            static_cast<uint32_t>(c.code), 8 * form_.unit_bytes);
    for (; c.size > 0 && utf8proc_codepoint_valid(c.code); c = front()) {
      append_utf8(c.code, output);
      source_.consume(c.size);
    }
    return true;
  }

  // The first pending character, perhaps an invalid one; of size 0 until all of it has arrived.
  Character front() const {
    const std::string_view bytes = source_.pending();
    if (bytes.size() < form_.unit_bytes) return {};
    const char32_t first = form_.unit(bytes, 0);
    if (form_.unit_bytes == 4 || first >> 10 != 0xD800 >> 10) return {first, form_.unit_bytes};
    if (bytes.size() < 4) return {};
    const char32_t second = form_.unit(bytes, 2);
    if (second >> 10 != 0xDC00 >> 10) return {first, 2};
    return {0x10000 + ((first & 0x3FF) << 10 | (second & 0x3FF)), 4};
  }

  ByteStream& source_;
  UnicodeForm form_;
};

using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

Converter open_converter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  require<OptionError>(reinterpret_cast<intptr_t>(converter) != -1,
                       "unknown encoding '{}'; `iconv --list` prints the names that this system knows",
                       printable(encoding));
  return {converter, iconv_close};
}

class IconvDecoder : public ByteStream {
 public:
  IconvDecoder(ByteStream& source, const std::string& encoding)
      : source_(source), encoding_(encoding), converter_(open_converter(encoding)), chunk_(kChunkBytes) {}

 private:
  bool produce(std::string& output) override {
    if (status_ == EILSEQ) {
      fail("the text is not valid {}; name the file's real encoding with --encoding", encoding_);
    }
    if (status_ != E2BIG && !source_.fill()) {
      require(source_.pending().empty(), "the {} text is truncated within a character", encoding_);
      convert(nullptr, nullptr, output);  // Some converters hold a letter back in case an accent follows.
      return false;
    }
    char* input = const_cast<char*>(source_.pending().data());
    size_t input_left = source_.pending().size();
    convert(&input, &input_left, output);
    source_.consume(source_.pending().size() - input_left);
    return true;
  }

  void convert(char** input, size_t* input_left, std::string& output) {
    char* end = chunk_.data();
    size_t room = chunk_.size();
    status_ = iconv(converter_.get(), input, input_left, &end, &room) == static_cast<size_t>(-1) ? errno : 0;
    output.append(chunk_.data(), end);
  }

  ByteStream& source_;
  std::string encoding_;
  Converter converter_;
  std::vector<char> chunk_;
  int status_ = E2BIG;  // The last errno. E2BIG means that pending input may be left to convert.
};

std::string simplified(const std::string& encoding) {
  std::string name;
  for (const unsigned char c : encoding) {
    if (std::isalnum(c) != 0) name += static_cast<char>(std::tolower(c));
  }
  return name;
}

std::optional<UnicodeForm> named_form(const std::string& encoding) {
  const std::string name = simplified(encoding);
  if (name == "utf8" || name == "utf8sig") return kUtf8;
  if (name == "utf16" || name == "utf16le") return kUtf16Le;
  if (name == "utf16be") return kUtf16Be;
  if (name == "utf32" || name == "utf32le") return kUtf32Le;
  if (name == "utf32be") return kUtf32Be;
  return std::nullopt;
}

std::optional<UnicodeForm> marked_form(ByteStream& source) {
  if (source.starts_with("\xEF\xBB\xBF")) return kUtf8;
  if (source.starts_with("\xFF\xFE\0\0"sv)) return kUtf32Le;
  if (source.starts_with("\0\0\xFE\xFF"sv)) return kUtf32Be;
  if (source.starts_with("\xFF\xFE")) return kUtf16Le;
  if (source.starts_with("\xFE\xFF")) return kUtf16Be;
  return std::nullopt;
}

bool is_unusual_control(char32_t code) {
  return code < ' ' && !is_one_of(code, U"\t\n\v\f\r\x1a\x1b");
}

bool is_utf8_but_for_nuls(std::string_view sample) {
  for (const unsigned char byte : sample) {
    if (byte != 0 && is_unusual_control(byte)) return false;
  }
  return valid_utf8_length(sample) + 3 >= sample.size();  // The sample may end within a character.
}

// Almost any bytes decode as UTF-16, so this asks for real characters only, and then for mostly Latin ones,
// or else for spaces or line ends in bytes that make no sense as UTF-8.
bool is_plainly(UnicodeForm form, std::string_view sample) {
  size_t latin = 0;
  size_t spaces = 0;
  for (size_t position = 0; position + 2 <= sample.size(); position += 2) {
    const char32_t unit = form.unit(sample, position);
    if (is_surrogate(unit)) continue;
    const utf8proc_category_t category = utf8proc_category(unit);
    if (is_unusual_control(unit) || category == UTF8PROC_CATEGORY_CN || category == UTF8PROC_CATEGORY_CO) {
      return false;
    }
    latin += unit < 0x100 ? 1 : 0;
    spaces += is_one_of(unit, U" \r\n") ? 1 : 0;
  }
  return 2 * latin > sample.size() / 2 || (spaces > 0 && !is_utf8_but_for_nuls(sample));
}

std::optional<UnicodeForm> unmarked_utf16(ByteStream& source) {
  constexpr size_t kSampleBytes = 4096;
  const auto sample = [&] { return source.pending().substr(0, kSampleBytes); };
  const auto holds = [&](char byte) { return sample().find(byte) != std::string_view::npos; };
  // Waiting delays no line of UTF-8: either none is complete, or the input holds a NUL and is not such text.
  while (sample().size() < kSampleBytes && (!holds('\n') || (holds('\0') && sample().size() % 2 == 1))) {
    if (!source.fill()) break;
  }
  if (!holds('\0')) return std::nullopt;
  if (is_plainly(kUtf16Le, sample())) return kUtf16Le;
  if (is_plainly(kUtf16Be, sample())) return kUtf16Be;
  return std::nullopt;
}

}  // namespace

void check_encoding(const std::string& encoding) {
  if (!encoding.empty() && !named_form(encoding)) open_converter(encoding);
}

std::unique_ptr<ByteStream> open_decoder(ByteStream& source, const std::string& encoding) {
  std::optional<UnicodeForm> form = marked_form(source);
  if (!form && (encoding.empty() || simplified(encoding) == "utf16")) form = unmarked_utf16(source);
  if (!form) form = encoding.empty() ? kUtf8 : named_form(encoding);
  if (!form) return std::make_unique<IconvDecoder>(source, encoding);
  if (form->unit_bytes == 1) return nullptr;
  return std::make_unique<WideDecoder>(source, *form);
}

}  // namespace tolka::text
