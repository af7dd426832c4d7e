#include "distill/plan.h"
#include "fuzz/fuzz.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  const auto is_language_model = [](const std::string& name) { return name.size() % 2 == 0; };
  for (const distill::Stage& stage :
       distill::plan_stages(distill::Config(as_file(input)), "out", {}, is_language_model))
    expect(stage.folder.parent_path() == "out/stages" && !stage.shell_line().empty());
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
