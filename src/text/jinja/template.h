// The subset of Jinja that chat templates use, set up as transformers does: trim_blocks, lstrip_blocks, loop
// controls, and values that cannot be changed. A template reaches nothing but its variables and the clock.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "tolka/error.h"

namespace tolka::text::jinja {

// Of one rendering. A published template takes some thousand steps for a short chat.
struct Limits {
  size_t steps = 20'000'000;  // An expression, a statement, or 64 bytes that are read or written.
  size_t bytes = 256 << 20;   // Held at once, the output included.
};

struct Rendering {
  std::string text;
  std::string quoted;  // For each byte, 1 if it came from a quoted string, and else 0.
};

// The template called raise_exception(), with this message.
class Raised : public Error {
 public:
  using Error::Error;
};

struct Syntax;

// Safe to share between threads.
class Template {
 public:
  // Throws an Error that names the line, for wrong syntax and for a tag that is not supported.
  explicit Template(std::string_view source);

  // `variables` is an object. The strings within its lists and objects are quoted, but for the values of the
  // key "role". A filter, test or method that is not supported is refused by name once it is reached.
  Rendering render(const nlohmann::ordered_json& variables, const Limits& limits = {}) const;

 private:
  std::shared_ptr<const Syntax> syntax_;
};

}  // namespace tolka::text::jinja
