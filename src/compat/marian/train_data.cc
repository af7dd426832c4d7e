#include "compat/marian/train_data.h"

#include "compat/marian/device.h"
#include "compat/marian/train_words.h"
#include "core/ascii.h"
#include "corpus/hashing.h"
#include "corpus/sorted_batches.h"
#include "corpus/vocabulary.h"
#include "formats/containers/file_bytes.h"
#include "formats/containers/safetensors_writer.h"
#include "formats/marian/vocabulary.h"
#include "formats/marian/word_counts.h"
#include "text/subword_sampler.h"

namespace tolka::compat::marian {
namespace {

namespace fs = std::filesystem;

bool is_standard_input(const std::string& path) {
  return path == "stdin" || path == "-";
}

bool is_tsv(const Settings& settings) {
  const Settings::Words& sets = settings.list("train-sets");
  return settings.flag("tsv") || (sets.size() == 1 && is_standard_input(sets[0]));
}

corpus::ParallelFiles text_files(const Settings& settings, const std::string& key) {
  Settings::Words paths = settings.list(key);
  if (paths.empty() && is_tsv(settings)) paths = {"-"};
  if (paths.size() != (is_tsv(settings) ? 1 : 2))
    settings.refuse(key, "must name a source and a target file, or with --tsv one file");
  for (std::string& path : paths) {
    if (ends_with(path, "|")) settings.refuse(key, "no command is run for its output; pipe that to -t stdin");
    if (is_standard_input(path)) path = "-";
  }
  const std::string encoding = settings.text("encoding");
  if (!is_tsv(settings)) return {paths[0], paths[1], "", "", encoding};
  return {"", "", paths[0], "", encoding, "", corpus::TsvFields()};
}

// Calls visit(line) for the text of the sides whose vocabulary is `path`.
void for_each_line(const Settings& settings, const std::string& path,
                   const std::function<void(std::string&)>& visit) {
  const Settings::Words& paths = settings.list("vocabs");
  corpus::PairReader reader(training_files(settings));
  require(reader.is_repeatable(),
          "{} is missing, and cannot be made from a corpus that can be read only once", path);
  for (corpus::TextPair pair; reader.next(pair);) {
    if (paths[0] == path) visit(pair.source);
    if (paths[1] == path) visit(pair.target);
  }
}

std::string make_pieces(const Settings& settings, const std::string& path, int size) {
  constexpr size_t kMaxLineBytes = 2048;
  const Index most = settings.integer("sentencepiece-max-lines", 0, kMaxCount);
  std::vector<std::string> sample;
  Index seen = 0;
  for_each_line(settings, path, [&](std::string& line) {
    if (line.empty() || line.size() >= kMaxLineBytes) return;
    if (++seen <= most || most == 0) return sample.push_back(std::move(line));
    if (const uint64_t place = corpus::mix(0, seen) % seen; place < sample.size())
      sample[place] = std::move(line);
  });
  return corpus::learn_vocabulary_by_flags(std::move(sample), size > 0 ? size : 32000,
                                           settings.text("sentencepiece-options"));
}

std::string make_word_list(const Settings& settings, const Path& path, int size) {
  formats::marian::WordCounts counts;
  for_each_line(settings, path, [&](const std::string& line) { counts.add(line); });
  if (path.extension() == ".yml" || path.extension() == ".yaml") return counts.yaml(size);
  require(path.extension() != ".json" && path.extension() != ".fsv" && path.extension() != ".gz",
          "{} is missing, and only .spm, .yml and plain lists can be made", path.string());
  std::string text;
  for (const std::string& piece : counts.pieces(size)) text += piece + '\n';
  return text;
}

std::shared_ptr<const text::SubwordSampler> sampler_of(const Settings& settings, size_t side) {
  const std::string key = "sentencepiece-alphas";
  if (settings.list(key).size() > 2) settings.refuse(key, "there are only two sides");
  const auto alpha =
      static_cast<float>(side < settings.list(key).size() ? settings.number(key, 0, 100, side) : 0);
  if (alpha == 0) return nullptr;
  const Path path = settings.list("vocabs")[side];
  if ((path.extension() == ".gz" ? path.stem() : path).extension() != ".spm")
    settings.refuse(key, "only a .spm vocabulary has subwords");
  return std::make_shared<const text::SubwordSampler>(formats::FileBytes::open(path).bytes, path, alpha);
}

// Marian takes the most pairs that its own buffers fit into the workspace. This counts what those hold for
// one position of both sides, by factors that were fitted to the batches of Marian 1.12.
Index fitted_tokens(const Settings& settings, const model::Config& config, Index free_bytes) {
  const Index megabytes = settings.integer("workspace", -(1 << 24), 1 << 24);
  const Index bytes = (megabytes < 0 ? free_bytes : 0) + megabytes * (1 << 20);
  if (bytes <= 0) settings.refuse("workspace", "that leaves no room for a batch");
  const Index width = config.width;
  const Index values =
      Index{2} * config.decoder.vocabulary +
      config.encoder.layers * (17 * width + 3 * config.encoder.hidden_width / 2) +
      config.decoder.layers * ((config.recurrent ? 25 : 33) * width + 3 * config.decoder.hidden_width / 2);
  const Index value_bytes = device_options(settings).precision == Precision::kFloat16 ? 2 : 4;
  const Index tokens = bytes / (values * value_bytes);
  return std::max<Index>(
      1, std::llround(static_cast<double>(tokens) * settings.number("optimizer-delay", 1e-3, 1e6)));
}

}  // namespace

corpus::ParallelFiles training_files(const Settings& settings) {
  corpus::ParallelFiles files = text_files(settings, "train-sets");
  const auto is_on = [&](const char* key) {
    return !settings.text(key).empty() && settings.text(key) != "none";
  };
  const auto is_field = [&](const char* key) { return files.fields && parse_count(settings.text(key)); };
  const int count = 2 + (is_field("guided-alignment") ? 1 : 0) + (is_field("data-weighting") ? 1 : 0);
  const auto place = [&](const char* key, std::string& file, int corpus::TsvFields::*field) {
    if (is_field(key)) {
      (*files.fields).*field = static_cast<int>(settings.integer(key, 0, count - 1));
    } else if (is_on(key)) {
      file = settings.text(key);
    }
  };
  place("guided-alignment", files.links, &corpus::TsvFields::links);
  place("data-weighting", files.weights, &corpus::TsvFields::weights);
  if (count == 4 && files.fields->links == files.fields->weights)
    settings.refuse("data-weighting", "that field has the links");
  if (const Index given = settings.integer("tsv-fields", 0, kMaxCount); given != 0 && given != count)
    settings.refuse("tsv-fields", fmt::format("the other options call for {}", count));
  return files;
}

std::optional<corpus::ParallelFiles> validation_files(const Settings& settings) {
  if (settings.list("valid-sets").empty()) return std::nullopt;
  return text_files(settings, "valid-sets");
}

void provide_vocabularies(Settings& settings, Log& log) {
  const corpus::ParallelFiles files = training_files(settings);
  if (settings.list("vocabs").empty() && files.tsv != "-") {
    // The two sides of a TSV file share one.
    const auto beside = [&](const std::string& side) {
      return (files.tsv.empty() ? side : files.tsv) + ".yml";
    };
    settings.set("vocabs", {beside(files.source), beside(files.target)}, "the names of train-sets");
  }
  if (settings.list("vocabs").size() != 2)
    settings.refuse("vocabs", "must name a source and a target vocabulary");
  for (size_t side = 0; side < 2; ++side) {
    const Path path = settings.list("vocabs")[side];
    if (fs::exists(path)) continue;
    log.info(fmt::format("[data] Creating vocabulary {} from {}", path.string(), files.name()));
    const int size = vocabulary_limit(settings, side);
    formats::write_whole_file(path, path.extension() == ".spm" ? make_pieces(settings, path, size)
                                                               : make_word_list(settings, path, size));
  }
}

corpus::PairEncoder::Options plain_encoding(const formats::StoredModel& model, int max_length) {
  corpus::PairEncoder::Options options;
  options.sides = {{{model.source_tokenizer, nullptr}, {model.target_tokenizer, nullptr}}};
  options.format = {{}, model.rules.end, model.rules.start, model.rules.end, max_length};
  return options;
}

std::shared_ptr<const corpus::PairEncoder> plan_batches(const Settings& settings,
                                                        const formats::StoredModel& model, Index free_bytes,
                                                        int ranks, Log& log, train::TrainingPlan& plan) {
  using Sorting = corpus::BatchRules::Sorting;
  const corpus::ParallelFiles files = training_files(settings);
  const corpus::TsvFields fields = files.fields.value_or(corpus::TsvFields());
  corpus::PairEncoder::Options options = plain_encoding(model, plan.max_length);
  for (size_t side = 0; side < 2; ++side) options.sides[side].sampler = sampler_of(settings, side);
  options.crops = settings.flag("max-length-crop");
  options.has_links = !files.links.empty() || fields.links >= 0;
  if (options.has_links)
    plan.forward_backward.alignment_weight =
        static_cast<float>(settings.number("guided-alignment-weight", 0, 1e6));
  if (!files.weights.empty() || fields.weights >= 0) {
    options.weighs_tokens =
        choice<bool>(settings, "data-weighting-type", {{"sentence", false}, {"word", true}});
    options.weighs_pairs = !options.weighs_tokens;
  }
  options.name = files.name();
  auto encoder = std::make_shared<const corpus::PairEncoder>(std::move(options));

  enum class Shuffle { kData, kBatches, kNone };
  const Shuffle shuffle =
      settings.flag("no-shuffle")
          ? Shuffle::kNone
          : choice<Shuffle>(
                settings, "shuffle",
                {{"data", Shuffle::kData}, {"batches", Shuffle::kBatches}, {"none", Shuffle::kNone}});
  if (shuffle == Shuffle::kData && (files.tsv == "-" || files.source == "-" || files.target == "-"))
    settings.refuse("shuffle", "standard input may have no end; use batches or none");
  corpus::BatchRules rules;
  rules.examples = settings.integer("mini-batch", 1, 1 << 24);
  rules.buffered = rules.examples * settings.integer("maxi-batch", 1, 1 << 24);
  rules.sorting =
      choice<Sorting>(settings, "maxi-batch-sort",
                      {{"trg", Sorting::kByTarget}, {"src", Sorting::kBySource}, {"none", Sorting::kNone}});
  rules.shuffles = shuffle != Shuffle::kNone;
  rules.source_tokens = settings.integer("mini-batch-words", 0, kMaxCount);
  if (settings.flag("mini-batch-fit")) {
    rules.padded_tokens = ranks * fitted_tokens(settings, model.config, free_bytes);
    log.info(
        fmt::format("[batching] An update takes pairs up to {} positions, as if padded to its longest side",
                    rules.padded_tokens));
  }
  rules.seed = plan.forward_backward.seed;
  rules.threads = device_options(settings).threads;
  plan.examples_ahead = rules.buffered;
  plan.batches = [files, encoder, rules, shuffle, folder = settings.text("tempdir")](corpus::Position start) {
    return corpus::sorted_batches(shuffle == Shuffle::kData
                                      ? corpus::shuffled_pairs(files, rules.seed, folder)
                                      : corpus::pairs_in_order(files),
                                  encoder, rules, start);
  };
  return encoder;
}

}  // namespace tolka::compat::marian
