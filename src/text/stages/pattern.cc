#include "text/stages/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "core/error.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

constexpr size_t kMaxExpressionBytes = 8192;
constexpr uint32_t kMaxHeapKilobytes = 64 << 10;

std::string reason_for(int code) {
  std::array<PCRE2_UCHAR, 256> reason{};
  pcre2_get_error_message(code, reason.data(), reason.size());
  return reinterpret_cast<const char*>(reason.data());
}

std::string to_pcre2_syntax(std::string_view expression) {
  // PCRE2's own \s also has U+180E, which Unicode no longer counts as a space.
  const std::string spaces = R"(\t-\r\x{85}\p{Z})";
  std::string result;
  bool in_class = false;
  for (std::string_view rest = expression; !rest.empty();) {
    const auto refuse_any = [&](std::initializer_list<std::string_view> forms) {
      for (const std::string_view form : forms) {
        if (rest.substr(0, form.size()) == form)
          fail("the pattern \"{}\" has \"{}\" where it is not supported", printable(expression), form);
      }
    };
    refuse_any({"\\h", "\\H", "\\K", "\\Q", "\\v"});
    in_class ? refuse_any({"[", "&&"}) : refuse_any({"(*", "(?m", "(?x", "{,", "}+", "[]", "[^]"});
    std::string_view unit = rest.substr(0, rest[0] == '\\' ? 2 : 1);
    if (unit == "\\p" || unit == "\\P" || unit == "\\x") {
      if (rest.substr(2, 1) == "{") unit = rest.substr(0, std::min(rest.find('}'), rest.size()) + 1);
    }
    rest.remove_prefix(unit.size());
    in_class = unit == "[" || (in_class && unit != "]");
    if (unit == "\\s") {
      result += in_class ? spaces : "[" + spaces + "]";
    } else if (unit == "\\S" && !in_class) {
      result += "[^" + spaces + "]";
    } else {
      result += unit;
    }
  }
  return result;
}

class Regex {
 public:
  explicit Regex(const std::string& expression) : expression_(expression) {
    require(expression.size() <= kMaxExpressionBytes, "a pattern has {} bytes, but the limit is {}",
            expression.size(), kMaxExpressionBytes);
    const std::string source = to_pcre2_syntax(expression);
    int error = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                                     PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C,
                                     &error, &offset, nullptr);
    if (code == nullptr) fail("the pattern \"{}\" is invalid: {}", printable(expression), reason_for(error));
    code_.reset(code, pcre2_code_free);
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // Where that fails, the interpreter serves.
  }

  void operator()(std::string_view text, const OnMatch& on_match) const {
    require(is_valid_utf8(text), "the text is not UTF-8");
    const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    const std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> limits(
        pcre2_match_context_create(nullptr), pcre2_match_context_free);
    if (!data || !limits) throw std::bad_alloc();
    pcre2_set_match_limit(limits.get(), std::min<size_t>(10000 + 32 * text.size(), UINT32_MAX));
    pcre2_set_heap_limit(limits.get(), kMaxHeapKilobytes);

    size_t last_end = std::string_view::npos;
    for (size_t from = 0; from <= text.size();) {
      const auto match = [&](uint32_t options) {
        return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                           options | PCRE2_NO_UTF_CHECK, data.get(), limits.get());
      };
      int status = match(0);
      if (status == PCRE2_ERROR_JIT_STACKLIMIT) status = match(PCRE2_NO_JIT);
      if (status == PCRE2_ERROR_NOMATCH) return;
      if (status < 0) {
        fail("the tokenizer's pattern \"{}\" gave up on the text \"{}\": {}", printable(expression_),
             printable(text.substr(from)), reason_for(status));
      }
      const PCRE2_SIZE* span = pcre2_get_ovector_pointer(data.get());
      if (span[1] != last_end) on_match(span[0], span[1]);
      from = last_end = span[1];
      if (span[0] == span[1]) from += std::max<size_t>(1, character_at(text, from).size);
    }
  }

 private:
  std::string expression_;
  std::shared_ptr<pcre2_code> code_;
};

}  // namespace

Pattern literal_pattern(std::string literal) {
  return [literal = std::move(literal)](std::string_view text, const OnMatch& on_match) {
    if (literal.empty()) return;
    for (size_t at = 0; (at = text.find(literal, at)) != std::string_view::npos; at += literal.size()) {
      on_match(at, at + literal.size());
    }
  };
}

Pattern character_pattern(bool (*matches)(char32_t)) {
  return [matches](std::string_view text, const OnMatch& on_match) {
    for (size_t at = 0; at < text.size();) {
      const Character c = character_at(text, at);
      if (matches(c.code)) on_match(at, at + c.size);
      at += c.size;
    }
  };
}

Pattern regex_pattern(const std::string& expression) {
  return Regex(expression);
}

}  // namespace tolka::text
