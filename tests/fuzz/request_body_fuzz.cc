#include "fuzz/fuzz.h"
#include "serve/fields.h"

namespace tolka::fuzz {
namespace {

// The first line is the Content-Type.
void read(std::string_view input) {
  const size_t end = std::min(input.find('\n'), input.size());
  serve::Request request;
  request.headers["content-type"] = input.substr(0, end);
  request.body = input.substr(std::min(end + 1, input.size()));
  serve::Fields fields = serve::Fields::of_body(request);
  for (const std::string& text : fields.texts("q")) expect(text::is_valid_utf8(text));
  expect(fields.integer("n", 1, 9).value_or(1) >= 1 && fields.number("p", 0, 1).value_or(0) <= 1);
  fields.flag("stream");
  expect(text::is_valid_utf8(serve::to_text(fields.typed("glossary"))));
  fields.take_file("file");
  fields.refuse_others();
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
