#include "compat/marian/commands.h"
#include "compat/marian/parser.h"
#include "fuzz/fuzz.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  using namespace compat::marian;
  static const OptionTable table = training_options();
  const std::optional<Settings> settings =
      parse_settings("marian", table, {"--dump-config", "false", "--config", as_file(input)});
  expect(settings && !settings->yaml().empty());
  settings->given_options();
  for (const char* key : {"after", "disp-freq", "lr-warmup"}) settings->periods(key);
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
