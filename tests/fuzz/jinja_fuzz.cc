#include <nlohmann/json.hpp>

#include "fuzz/fuzz.h"
#include "text/jinja/template.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  static const auto variables = nlohmann::ordered_json::parse(R"({
    "messages": [{"role": "system", "content": " Be brief. "}, {"role": "user", "content": "ä\n猫 <s>"},
                 {"role": "assistant", "content": [{"type": "text", "text": "a"}, 1.5, null]}],
    "bos_token": "<s>", "add_generation_prompt": true, "tools": null})");
  const auto [text, quoted] = text::jinja::Template(input).render(variables, {100'000, 16 << 20});
  expect(quoted.size() == text.size() && text::is_valid_utf8(text));
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
