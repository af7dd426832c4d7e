#include "formats/hf/shards.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/containers/weights_file.h"
#include "formats/settings.h"
#include "hub/names.h"

namespace tolka::formats::hf {
namespace {

namespace fs = std::filesystem;

constexpr const char* kIndexEnding = ".index.json";
constexpr size_t kMaxShards = 4096;

bool is_index(const Path& file) {
  return ends_with(file.filename().string(), kIndexEnding);
}

// The names of the tensors, by the name of their file.
std::map<std::string, std::vector<std::string>> read_index(const Path& file) {
  const Settings index = Settings::read(file);
  const Settings places = index.section("weight_map");
  if (places.values().empty()) index.refuse("weight_map", "must give each tensor's file");
  std::map<std::string, std::vector<std::string>> shards;
  for (const auto& item : places.values().items()) {
    const std::string shard = places.text(item.key());
    if (!hub::is_plain_file_name(shard))
      places.refuse(item.key(), "must be the name of a file beside the index");
    shards[shard].push_back(item.key());
  }
  require(shards.size() <= kMaxShards,
          "{} lists {} files, but the limit is {}; save the model in larger shards", file.string(),
          shards.size(), kMaxShards);
  return shards;
}

}  // namespace

std::vector<std::string> weights_file_names() {
  return {"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin",
          "pytorch_model.bin.index.json"};
}

bool has_weights(const Path& folder) {
  const std::vector<std::string> names = weights_file_names();
  return std::any_of(names.begin(), names.end(),
                     [&](const std::string& name) { return fs::exists(folder / name); });
}

Path find_weights(const Path& folder, const Path& given) {
  for (const std::string& name : weights_file_names()) {
    Path file = folder / name;
    if (!fs::exists(fs::symlink_status(file))) continue;
    if (given.empty() || (is_index(file) && read_index(file).count(given.filename().string()) > 0))
      return file;
  }
  require(
      !given.empty(),
      "{} has no weights: neither model.safetensors nor pytorch_model.bin is there, nor an index of shards",
      folder.string());
  return given;
}

std::vector<std::string> shard_names(const Path& file) {
  std::vector<std::string> names;
  if (!is_index(file)) return names;
  for (const auto& shard : read_index(file)) names.push_back(shard.first);
  return names;
}

StoredTensors read_all_weights(const Path& file) {
  if (!is_index(file)) return read_weights(file, /*gives_packed=*/true);
  StoredTensors all;
  for (const auto& [shard, names] : read_index(file)) {
    const Path path = file.parent_path() / shard;
    require(fs::exists(path), "{} lists {}, which is not there; download or copy it", file.string(), shard);
    StoredTensors tensors = read_weights(path, /*gives_packed=*/true);
    for (const std::string& name : names) all.insert(tensors.extract(name));
  }
  return all;
}

}  // namespace tolka::formats::hf
