#include "formats/json_file.h"
#include "formats/own/config_file.h"
#include "fuzz/fuzz.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  formats::StoredModel model;
  formats::own::read_config({"config.json", formats::parse_json(input)}, model);
  formats::own::config_of(model).dump();
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
