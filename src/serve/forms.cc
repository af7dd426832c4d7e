#include "serve/forms.h"

#include <algorithm>
#include <cstring>

#include "core/ascii.h"
#include "core/error.h"
#include "text/url.h"

namespace tolka::serve {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

void add(FormFields& fields, FormField field) {
  require(fields.size() < kMaxFormFields, "the form has more than {} fields", kMaxFormFields);
  fields.push_back(std::move(field));
}

// Of a header such as `form-data; name="file"`. Empty if it has none of that name.
std::string_view parameter(std::string_view header, std::string_view name) {
  for (size_t at = header.find(';'); at != kNowhere;) {
    const size_t equals = header.find('=', at);
    if (equals == kNowhere) break;
    const bool is_quoted = header.substr(equals + 1, 1) == "\"";
    const size_t start = equals + (is_quoted ? 2 : 1);
    const size_t end = header.find(is_quoted ? '"' : ';', start);
    if (lower_case(trim(header.substr(at + 1, equals - at - 1))) == name)
      return trim(header.substr(start, end - start));
    at = header.find(';', end);
  }
  return {};
}

// In linear time, which string_view's is not.
size_t find(std::string_view text, std::string_view part, size_t from) {
  const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? kNowhere : static_cast<const char*>(found) - text.data();
}

}  // namespace

FormFields parse_url_encoded(std::string_view text) {
  FormFields fields;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('&', start), text.size());
    std::string field(text.substr(start, end - start));
    if (field.empty()) continue;
    std::replace(field.begin(), field.end(), '+', ' ');
    const size_t equals = field.find('=');
    add(fields, {text::percent_decoded(field.substr(0, equals)),
                 equals == kNowhere ? "" : text::percent_decoded(field.substr(equals + 1))});
  }
  return fields;
}

FormFields parse_multipart(std::string_view body, std::string_view type) {
  const std::string_view boundary = parameter(type, "boundary");
  require(!boundary.empty(), "the Content-Type of a multipart form needs a boundary");
  const std::string mark = "\r\n--" + std::string(boundary);
  const auto after = [&](std::string_view part, size_t from) {
    const size_t at = find(body, part, from);
    require(at != kNowhere, "the multipart form is cut short");
    return at + part.size();
  };
  FormFields fields;
  for (size_t at = after(std::string_view(mark).substr(2), 0); body.substr(at, 2) != "--";) {
    const size_t start = after("\r\n\r\n", at);
    const std::string_view head = body.substr(at, start - at);
    const size_t line = lower_case(head).find("\r\ncontent-disposition:");
    require(line != kNowhere, "a part of the form has no Content-Disposition");
    at = after(mark, start);
    const std::string_view disposition = head.substr(line, head.find('\r', line + 2) - line);
    add(fields, {std::string(parameter(disposition, "name")),
                 std::string(body.substr(start, at - mark.size() - start)),
                 std::string(parameter(disposition, "filename"))});
  }
  return fields;
}

}  // namespace tolka::serve
