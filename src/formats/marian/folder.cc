#include "formats/marian/folder.h"

#include <algorithm>

#include "core/ascii.h"
#include "formats/marian/architecture.h"
#include "formats/marian/decoding.h"
#include "formats/marian/text_files.h"
#include "formats/size_limits.h"

namespace tolka::formats::marian {
namespace {

namespace fs = std::filesystem;

Path folder_of(const Path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

bool is_weights(const Path& file) {
  const std::string start = FileBytes::start_of(file);
  return is_npz(start) || is_binary(start);
}

bool is_config(const Path& file) {
  return (file.extension() == ".yml" || file.extension() == ".yaml") &&
         file.stem().string().find("vocab") == std::string::npos;
}

// The files whose names, without any ".gz", start with `prefix` and end with `suffix`.
std::vector<Path> matching(const Path& folder, std::string_view prefix, std::string_view suffix) {
  std::vector<Path> found;
  for (const Path& file : files_in(folder)) {
    const bool is_packed = file.extension() == ".gz";
    const std::string name = (is_packed ? file.stem() : file.filename()).string();
    // A file that has been unpacked beside its original counts once.
    if (starts_with(name, prefix) && ends_with(name, suffix) && !(is_packed && fs::exists(folder / name))) {
      found.push_back(file);
    }
  }
  return found;
}

std::vector<Path> weights_in(const Path& folder) {
  std::vector<Path> found;
  for (const Path& file : matching(folder, "", ".npz")) {
    if (!ends_with(file.string(), ".optimizer.npz")) found.push_back(file);
  }
  for (const Path& file : matching(folder, "", ".bin")) {
    if (is_weights(file)) found.push_back(file);
  }
  return found;
}

struct ConfigFile {
  ConfigFile() = default;
  explicit ConfigFile(const Path& file)
      : options(FileBytes::open(file).bytes, file.string()), folder(folder_of(file)) {}

  // A config often keeps the paths of where it was made, so its own folder is searched first.
  Path locate(const std::string& key, const Path& given) const {
    for (const Path& place : {folder / given, folder / given.filename(), given}) {
      for (Path file : {place, Path(place.string() + ".gz")}) {
        std::error_code ignored;
        if (fs::is_regular_file(file, ignored)) return file;
      }
    }
    options.refuse(key,
                   fmt::format("{} is not in {}", printable(given.filename().string()), folder.string()));
  }

  bool names(const Path& weights) const {
    const std::vector<std::string> models = options.list("models");
    const Path name = weights.extension() == ".gz" ? weights.stem() : weights.filename();
    return std::any_of(models.begin(), models.end(),
                       [&](const Path& model) { return model.filename() == name; });
  }

  Options options;
  Path folder;
};

ConfigFile config_for(const Path& weights) {
  const Path folder = folder_of(weights);
  if (const Path own = weights.string() + ".decoder.yml"; fs::exists(own)) return ConfigFile(own);
  for (const char* prefix : {"decoder", "config"}) {
    for (const Path& file : matching(folder, prefix, ".yml")) {
      if (ConfigFile config(file); config.names(weights)) return config;
    }
  }
  // Another checkpoint's or the trainer's config still names the vocabularies.
  for (const Path& file :
       {folder / "decoder.yml", folder / "model.npz.decoder.yml", folder / "model.npz.yml"}) {
    if (fs::exists(file)) return ConfigFile(file);
  }
  return {};
}

std::pair<Path, Path> find_vocabularies(const Path& folder, const ConfigFile& config) {
  if (const std::vector<std::string> given = config.options.list("vocabs"); !given.empty()) {
    if (given.size() != 2) config.options.refuse("vocabs", "must name a source and a target vocabulary");
    return {config.locate("vocabs", given[0]), config.locate("vocabs", given[1])};
  }
  struct Pattern {
    const char* source_prefix;
    const char* source_suffix;
    const char* target_prefix;
    const char* target_suffix;
  };
  for (const Pattern& pattern : {Pattern{"srcvocab", ".spm", "trgvocab", ".spm"},
                                 {"", ".src.vocab", "", ".trg.vocab"},
                                 {"", "vocab.yml", "", "vocab.yml"},
                                 {"", ".spm", "", ".spm"}}) {
    const std::vector<Path> sources = matching(folder, pattern.source_prefix, pattern.source_suffix);
    const std::vector<Path> targets = matching(folder, pattern.target_prefix, pattern.target_suffix);
    if (sources.size() == 1 && targets.size() == 1) return {sources[0], targets[0]};
  }
  fail(
      "cannot tell which files in {} are the Marian model's vocabularies; put a decoder.yml there that says "
      "`vocabs: [SOURCE, TARGET]`",
      folder.string());
}

void read_own_shortlist(const Path& folder, const ConfigFile& config, StoredModel& model) {
  const Options& options = config.options;
  const std::string key = "shortlist";
  if (const std::vector<std::string> given = options.list(key); !given.empty()) {
    model.shortlist = read_shortlist(config.locate(key, given[0]), model, read_pruning(options));
  } else if (const std::vector<Path> shipped = matching(folder, "lex.", ".s2t.bin");
             !options.has("models") && shipped.size() == 1) {
    model.shortlist = read_shortlist(shipped[0], model);
  }
}

StoredModel read(const Path& weights, const ConfigFile& config) {
  const FileBytes bytes = FileBytes::open(weights);
  const TensorFile file = bytes.read([&] { return parse_tensor_file(bytes); });
  StoredModel model = bytes.read([&] { return read_architecture(file, config.options); });
  const Path folder = folder_of(weights);
  const auto [source, target] = find_vocabularies(folder, config);
  read_text_files(folder, source, target, config.options, model);
  config.options.refuse_if_set({"output-sampling", "force-decode", "no-spm-encode", "no-spm-decode"});
  model.search = read_search(config.options, model.config.max_positions, file.is_bergamot);
  read_own_shortlist(folder, config, model);
  return model;
}

}  // namespace

bool is_file(const Path& file) {
  return is_config(file) || is_weights(file) || file.extension() == ".npz";
}

bool is_folder(const Path& folder) {
  return fs::exists(folder / "decoder.yml") || !weights_in(folder).empty();
}

StoredModel read_file(const Path& file) {
  if (!is_config(file)) return read(file, config_for(file));
  const ConfigFile config(file);
  const std::string key = config.options.has("models") ? "models" : "model";
  const std::vector<std::string> models = config.options.list(key);
  require(!models.empty(), "{} names no `models`; give the model's own file", file.string());
  if (models.size() > 1)
    config.options.refuse(key, "-m takes one model at a time; give the models' own files");
  return read(config.locate(key, models[0]), config);
}

StoredModel read_folder(const Path& folder) {
  const std::vector<Path> weights = weights_in(folder);
  if (weights.size() == 1) return read_file(weights[0]);
  for (const char* name : {"decoder.yml", "model.npz"}) {
    if (fs::exists(folder / name)) return read_file(folder / name);
  }
  fail("{} holds several Marian models; give one of their files: {}", folder.string(), list_names(weights));
}

}  // namespace tolka::formats::marian
