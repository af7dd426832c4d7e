#include "compat/marian/train_files.h"

#include <unistd.h>

#include <ctime>

#include "compat/marian/progress_file.h"
#include "compat/marian/train_words.h"
#include "core/ascii.h"
#include "formats/containers/safetensors_writer.h"
#include "formats/gathered_weights.h"
#include "formats/marian/architecture.h"
#include "formats/marian/decoding.h"
#include "formats/marian/optimizer_file.h"
#include "formats/marian/text_files.h"
#include "formats/marian/writer.h"
#include "train/initial_weights.h"

namespace tolka::compat::marian {
namespace {

namespace fs = std::filesystem;
namespace files = formats::marian;

constexpr const char* kCheckpointSuffix = ".optimizer.safetensors";
constexpr const char* kProgressSuffix = ".progress.yml";
constexpr const char* kSeedKey = "seed";  // In the identity, where it is only kept.

model::Config config_of(const Settings& settings) {
  if (settings.text("type") != "transformer") settings.refuse("type", "only transformer is supported");
  model::Config config = files::new_config(settings.given_options());
  for (size_t side = 0; side < 2; ++side) {
    const Path path = settings.list("vocabs")[side];
    const int limit = path.extension() == ".spm" ? 0 : vocabulary_limit(settings, side);
    (side == 0 ? config.encoder : config.decoder).vocabulary =
        limit > 0 ? limit : static_cast<int>(files::read_vocabulary(path).size());
  }
  require<OptionError>(
      !config.share_embeddings || config.encoder.vocabulary == config.decoder.vocabulary,
      "the source and the target cannot share embeddings, as their vocabularies have {} and {} tokens",
      config.encoder.vocabulary, config.decoder.vocabulary);
  formats::check_sizes(config);
  return config;
}

formats::StoredModel read_weights(const Path& path, const Settings& settings, Log& log) {
  log.info(fmt::format("Loading model from {}", path.string()));
  const formats::FileBytes bytes = formats::FileBytes::open(path);
  return bytes.read([&] {
    const files::TensorFile file = files::parse_tensor_file(bytes);
    const files::Options stored =
        file.options.empty() ? files::Options() : files::Options(file.options, "special:model.yml");
    stored.refuse_if_set({"transformer-tied-layers", "output-omit-bias"});
    return files::read_architecture(file, settings.given_options());
  });
}

// As in Marian, the options describe the model, and the file only fills it.
formats::StoredModel read_pretrained(const Settings& settings, Log& log) {
  formats::StoredModel model = read_weights(settings.text("pretrained-model"), settings, log);
  if (!settings.given("type")) return model;
  const model::Config config = config_of(settings);
  if (train::identity_of(config) != train::identity_of(model.config))
    settings.refuse("pretrained-model",
                    "its shape is not the one that the options and the vocabularies give");
  model.config = config;
  return model;
}

std::string progress_text(const train::Loop& loop) {
  const train::RunState& state = loop.state();
  std::string text = fmt::format(
      "epochs: {}\nbatches: {}\nsamples: {}\nlabels-total: {}\nstalled: {}\neta: {:e}\nvalidators:\n",
      state.position.epoch + 1, state.step, state.position.example, state.labels,
      state.standings.front().stalls, train::learning_rate_at(loop.plan().optimizer, state.tally()));
  for (const train::Standing& standing : state.standings) {
    if (standing.best_score)
      text += fmt::format("  {}:\n    last-best: {}\n    stalled: {}\n", trim(standing.yardstick),
                          *standing.best_score, standing.stalls);
  }
  return text;
}

files::TensorFile read_tensors(const Path& path) {
  const formats::FileBytes bytes = formats::FileBytes::open(path);
  return bytes.read([&] { return files::parse_tensor_file(bytes); });
}

// For a run that Marian saved.
void take_over(const Settings& settings, Log& log, train::Start& start) {
  using Buffer = train::FlatParameters::Buffer;
  const std::string path = settings.text("model");
  const std::string state = path + ".optimizer.npz";
  std::optional<files::OptimizerVectors> vectors;
  if (fs::exists(state) && start.state.step > 0 && !settings.flag("no-optimizer-reload"))
    vectors = files::read_optimizer(read_tensors(state), read_tensors(path), settings.given_options());
  if (vectors) {
    start.buffers = {{Buffer::kWeights, vectors->weights},
                     {Buffer::kFirstMoments, vectors->first_moments},
                     {Buffer::kSecondMoments, vectors->second_moments},
                     {Buffer::kAverage, start.model.parameters}};
  }
  log.warn(fmt::format("[tolka] Training goes on after update {} from the start of its epoch, with {}",
                       start.state.step, vectors ? "the optimizer in " + state : "a fresh optimizer"));
}

void resume(const Settings& settings, Log& log, train::Start& start) {
  const std::string path = settings.text("model");
  start.model = read_weights(path, settings, log);
  train::RunState& state = start.state = read_progress(path + kProgressSuffix);
  if (const Path checkpoint = path + kCheckpointSuffix;
      fs::exists(checkpoint) && !settings.flag("no-optimizer-reload")) {
    // If it is behind, Marian itself has gone on since.
    if (train::RunState own = train::read_run_state(checkpoint); own.step >= state.step) {
      state = std::move(own);
      start.checkpoint = checkpoint;
    }
  }
  if (start.checkpoint.empty()) take_over(settings, log, start);
  if (settings.flag("no-restore-corpus")) state.position = {state.position.epoch, 0};
  for (train::Standing& standing : state.standings) {
    if (settings.flag("valid-reset-stalled") || settings.flag("valid-reset-all")) standing.stalls = 0;
    if (settings.flag("valid-reset-all")) standing.best_score.reset();
  }
}

void check_destination(const Settings& settings) {
  const Path path = settings.text("model");
  if (path.extension() != ".npz")
    settings.refuse("model", "must end in .npz; marian-conv makes a .bin of that");
  if (access(path.has_parent_path() ? path.parent_path().c_str() : ".", W_OK) != 0)
    settings.refuse("model", fmt::format("its folder cannot be written to: {}", system_message(errno)));
}

}  // namespace

train::Start find_start(const Settings& settings, Log& log, uint64_t& seed) {
  check_destination(settings);
  train::Start start;
  formats::StoredModel& model = start.model;
  if (fs::exists(settings.text("model")) && !settings.flag("no-reload")) {
    resume(settings, log, start);
  } else if (!settings.text("pretrained-model").empty()) {
    model = read_pretrained(settings, log);
  } else {
    model.config = config_of(settings);
  }
  require<OptionError>(formats::kind_of(model.config) == formats::ModelKind::kTranslator,
                       "this model is no translator; tolka train takes the other kinds");
  model.config.max_positions = std::max({model.config.max_positions, length_limit(settings, "max-length"),
                                         length_limit(settings, "valid-max-length")});
  const files::Options options = settings.given_options();
  files::read_text_files({}, settings.list("vocabs")[0], settings.list("vocabs")[1], options, model);
  model.search = files::read_search(options, model.config.max_positions);

  train::Identity& identity = start.state.identity;
  if (seed == 0) seed = parse_count(identity[kSeedKey]).value_or(std::time(nullptr));
  train::Identity now = train::identity_of(model.config);
  now["vocabulary"] = train::vocabulary_fingerprint(model);
  train::refuse_changes(identity, now, settings.text("model"), "give --no-optimizer-reload");
  identity = now;
  identity[kSeedKey] = std::to_string(seed);
  if (!model.parameters)
    model.parameters = train::uniform_weights(model.config, seed, settings.flag("transformer-depth-scaling"));
  return start;
}

void write_model(const Settings& settings, const std::string& path, const formats::StoredModel& model,
                 Log& log) {
  log.info(fmt::format("Saving model weights and runtime parameters to {}", path));
  files::write_weights(path, model);
  const bool batches = settings.integer("valid-mini-batch", 1, kMaxCount) > 1;
  const std::map<std::string, Settings::Words> values{{"models", {path}},
                                                      {"vocabs", settings.list("vocabs")},
                                                      {"beam-size", settings.list("beam-size")},
                                                      {"normalize", settings.list("normalize")},
                                                      {"word-penalty", settings.list("word-penalty")},
                                                      {"mini-batch", settings.list("valid-mini-batch")},
                                                      {"maxi-batch", {batches ? "100" : "1"}},
                                                      {"maxi-batch-sort", {batches ? "src" : "none"}}};
  OptionTable table;
  for (const auto& entry : values)
    table.supported.push_back({entry.first.c_str(), entry.first.back() == 's' ? Kind::kList : Kind::kValue});
  Settings decoder(table);
  for (const auto& [key, words] : values) decoder.set(key, words, path);
  formats::write_whole_file(path + ".decoder.yml", decoder.yaml() + "relative-paths: false\n");
}

// The checkpoint comes first, so that it is never behind the progress that is written last.
void write_run(const Settings& settings, const train::Loop& loop, bool is_periodic, Log& log) {
  const std::string path = settings.text("model");
  std::error_code ignored;
  if (settings.flag("no-reload")) fs::remove(path + kProgressSuffix, ignored);
  loop.write_checkpoint(path + kCheckpointSuffix);
  const formats::StoredModel model = loop.judged_model();
  write_model(settings, path, model, log);
  if (is_periodic && !settings.flag("overwrite"))
    write_model(settings, Path(path).replace_extension(fmt::format(".iter{}.npz", loop.state().step)), model,
                log);
  // A run that resumes by this file must not start afresh again.
  Settings lasting = settings;
  for (const char* key : {"no-reload", "no-optimizer-reload", "valid-reset-stalled", "valid-reset-all"})
    lasting.set(key, {"false"}, "");
  formats::write_whole_file(path + ".yml", lasting.yaml(/*only_given=*/true));
  formats::write_whole_file(path + kProgressSuffix, progress_text(loop));
}

}  // namespace tolka::compat::marian
