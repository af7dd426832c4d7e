#include "text/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "core/ascii.h"
#include "core/error.h"

namespace tolka::text {
namespace {

using namespace std::string_view_literals;

// UTF-32LE's starts with UTF-16LE's.
constexpr std::pair<std::string_view, const char*> kByteOrderMarks[] = {{"\xEF\xBB\xBF", "UTF-8"},
                                                                        {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                                        {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                                        {"\xFF\xFE", "UTF-16LE"},
                                                                        {"\xFE\xFF", "UTF-16BE"}};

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
      // DOS tools append their Ctrl-Z as one byte, whatever the encoding.
      require(source_.pending().empty() || source_.pending() == "\x1a",
              "the {} text is truncated within a character", encoding_);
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

bool is_utf8(const std::string& encoding) {
  const std::string name = lower_case(encoding);
  return name.empty() || name == "utf-8" || name == "utf8" || name == "utf-8-sig";
}

}  // namespace

void check_encoding(const std::string& encoding) {
  if (!is_utf8(encoding)) open_converter(encoding);
}

std::unique_ptr<ByteStream> open_decoder(ByteStream& source, const std::string& encoding) {
  const auto* marked = std::find_if(std::begin(kByteOrderMarks), std::end(kByteOrderMarks),
                                    [&](const auto& mark) { return source.starts_with(mark.first); });
  const std::string name = marked != std::end(kByteOrderMarks) ? marked->second : encoding;
  return is_utf8(name) ? nullptr : std::make_unique<IconvDecoder>(source, name);
}

}  // namespace tolka::text
