#include "compat/marian/engine.h"

#include <utility>

#include "api/loaded_model.h"
#include "compat/marian/device.h"
#include "core/ascii.h"
#include "formats/marian/architecture.h"
#include "formats/marian/text_files.h"

namespace tolka::compat::marian {
namespace {

// The cache is sized by the positions, so a huge max-length, given to mean "no limit", must not set them.
constexpr Index kMostPositions = 4096;

// Bergamot's values of gemm-precision. Each is also a switch.
constexpr const char* kIntegerProducts[] = {"int8",           "int8Alpha",    "int8shift",
                                            "int8shiftAlpha", "int8shiftAll", "int8shiftAlphaAll"};

bool wants_int8(const Settings& settings, bool is_stored_so) {
  const std::string asked = settings.text("gemm-precision");
  for (const char* name : kIntegerProducts) {
    if (asked == name || settings.flag(name)) return true;
  }
  if (asked != "float32" && asked != "int16")
    settings.refuse("gemm-precision", "must be float32, int16, or int8 or one of its variants");
  return is_stored_so && !settings.given("gemm-precision") && !settings.given("precision") &&
         !settings.flag("fp16") && !settings.flag("int16");
}

LoadOptions load_options(const Settings& settings, bool is_stored_in_int8, Log& log) {
  const bool is_int8 = wants_int8(settings, is_stored_in_int8);
  LoadOptions options = is_int8 ? device_options(settings) : usable_device_options(settings, log);
  if (is_int8) options.precision = Precision::kInt8;
  api::check_load_options(options);
  return options;
}

// What the models' files say beside the models.
struct FileFacts {
  bool is_int8 = false;
  std::map<std::string, std::string> names;  // Of the last one's parameters.
};

formats::StoredModel read_member(const Path& path, const Settings& settings, FileFacts& facts) {
  const formats::marian::Options options = settings.given_options();
  const formats::FileBytes bytes = formats::FileBytes::open(path);
  const auto file = bytes.read([&] { return formats::marian::parse_tensor_file(bytes); });
  formats::StoredModel model = bytes.read([&] { return formats::marian::read_architecture(file, options); });
  for (const auto& entry : file.tensors) facts.is_int8 |= entry.second.dtype == DType::kInt8;
  facts.names = formats::marian::names_in_file(file, options, model.config);
  const Settings::Words& vocabularies = settings.list("vocabs");
  formats::marian::read_text_files({}, vocabularies[0], vocabularies[1], options, model);
  model.config.max_positions = static_cast<int>(std::clamp<Index>(
      settings.integer("max-length", 2, INT64_MAX), model.config.max_positions, kMostPositions));
  return model;
}

}  // namespace

OptionTable engine_options() {
  using K = Kind;
  OptionTable table;
  table.supported = {
      {"vocabs", K::kPaths, "", "The source's and the target's vocabulary", 'v'},
      {"output", K::kPath, "stdout", "Where to write", 'o'},
      {"alignment", K::kValue, "", "Add alignments: hard, soft, or the probability that a link must exceed",
       0, "1"},
      {"word-scores", K::kSwitch, "", "Add each token's log-probability"},
      {"max-length", K::kValue, "1000", "The most tokens of a sentence, with its end"},
      {"max-length-crop", K::kSwitch, "", "Cut a longer sentence short"},
      {"tsv", K::kSwitch, "", "The input is one file, with tabs between its fields"},
      {"tsv-fields", K::kValue, "0", "How many fields it has; 0 takes as many as are needed"},
      {"gemm-precision", K::kValue, "float32", "float32, int16 (run as float32), or int8 or a variant of it"},
      {"int16", K::kSwitch, "", "The same as --gemm-precision int16"},
  };
  for (const char* name : kIntegerProducts)
    table.supported.push_back({name, K::kSwitch, "", "The same as --gemm-precision int8"});
  table.ignored = {
      {"mini-batch", K::kValue, "1"},
      {"mini-batch-words", K::kValue, "0"},
      {"maxi-batch", K::kValue, "1"},
      {"maxi-batch-sort", K::kValue, "none"},
      {"optimize"},
      {"gemm-type", K::kValue, "float32", "", 'g'},
      {"quantize-range", K::kValue, "0"},
      {"use-legacy-batching"},
  };
  table.refused = {{"dump-quantmult", K::kSwitch, "", "give it to marian-decoder"}};
  table.unlisted = {"gemm-precision", "int16", "use-legacy-batching", "dump-quantmult"};
  table.unlisted.insert(table.unlisted.end(), std::begin(kIntegerProducts), std::end(kIntegerProducts));
  return table.include(general_options()).include(model_options());
}

Engine::Engine(const Settings& settings, const std::string& key, const std::vector<float>& weights,
               Log& log) {
  const Settings::Words& files = settings.list(key);
  if (files.empty() || files.size() > ops::kMaxMembers)
    settings.refuse(key, fmt::format("must name from 1 to {} models", ops::kMaxMembers));
  if (settings.list("vocabs").size() != 2)
    settings.refuse("vocabs", "must name a source and a target vocabulary");
  const bool dumps = settings.flag("dump-quantmult");
  if (dumps && files.size() > 1) settings.refuse(key, "--dump-quantmult calibrates one model at a time");
  FileFacts facts;
  const auto read = [&](const std::string& file) {
    log.info("Loading model from " + file);
    return read_member(file, settings, facts);
  };
  stored_ = read(files.front());
  if (dumps) {
    dump_.emplace(model(), std::move(facts.names), device_options(settings).threads);
    log.info("[tolka] Calibrating on the CPU, in float32");
    return;
  }
  members_ = files.size();
  const std::vector<api::Replicas::Member> members =
      api::assemble_ensemble(stored_, {files.begin() + 1, files.end()},
                             weights.empty() ? std::vector<float>(members_, 1) : weights, read);
  replicas_.emplace(members, model().rules, load_options(settings, facts.is_int8, log),
                    /*prefers_bfloat16=*/false);
  log.info("[tolka] Running on " + replicas_->description());
  if (!replicas_->remark().empty()) log.warn("[tolka] The GPU is not used, as " + replicas_->remark());
}

void Engine::submit(std::vector<decode::Request> requests,
                    std::function<void(std::vector<decode::Result>)> finish) {
  struct Gathered {
    std::vector<decode::Result> results;
    size_t missing;
    std::function<void(std::vector<decode::Result>)> finish;
  };
  if (requests.empty()) return finish({});
  const size_t count = requests.size();
  const auto all =
      std::make_shared<Gathered>(Gathered{std::vector<decode::Result>(count), count, std::move(finish)});
  // One, so that one thread gathers.
  decode::Scheduler* scheduler = dump_ ? nullptr : &replicas_->least_busy();
  for (size_t i = 0; i < count; ++i) {
    requests[i].finish = [all, i](decode::Result result) {
      all->results[i] = std::move(result);
      if (--all->missing == 0) all->finish(std::move(all->results));
    };
    dump_ ? dump_->hold(std::move(requests[i])) : scheduler->submit(std::move(requests[i]));
  }
}

}  // namespace tolka::compat::marian
