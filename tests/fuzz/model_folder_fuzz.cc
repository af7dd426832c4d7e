#include "formats/stored_model.h"
#include "fuzz/fuzz.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  const Path folder = scratch_folder() / "model";
  std::filesystem::remove_all(folder);
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
  };
  for (const auto& [name, bytes] : files_in(input)) {
    if (name.size() > 2 && name.size() < 64 && std::all_of(name.begin(), name.end(), is_plain))
      as_file(bytes, "model/" + name);
  }
  // Weights are looked for only when they are used, and they have their own targets.
  as_file(std::string("\2\0\0\0\0\0\0\0{}", 10), "model/model.safetensors");
  const formats::StoredModel model = formats::read_model(folder, {});
  use(*model.source_tokenizer);
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
