#include "core/ascii.h"
#include "core/temporary_folder.h"
#include "distill/calibrate.h"
#include "distill/stage_files.h"
#include "distill/trial.h"
#include "formats/marian/writer.h"
#include "formats/own/folder.h"
#include "formats/shortlist_file.h"

namespace tolka::distill {
namespace {

namespace fs = std::filesystem;

Index bytes_in(const Path& folder) {
  Index bytes = 0;
  for (const Path& file : formats::files_in(folder)) bytes += static_cast<Index>(fs::file_size(file));
  return bytes;
}

formats::StoredModel read_student(const std::string& name, const std::string& lexicon,
                                  const formats::ShortlistPruning& pruning) {
  formats::StoredModel model = formats::read_model(name);
  model.shortlist = formats::read_shortlist(lexicon, model, pruning);
  model.search.beam = 1;
  model.search.max_length_factor = 3;
  return model;
}

}  // namespace

void Exporting::check() const {
  check_range("--shortlist-size", shortlist_size, 1, 100);
  for (const std::string& code : {from, to}) {
    const auto is_plain = [](char letter) { return is_word_character(letter) || letter == '-'; };
    require<OptionError>(
        !code.empty() && code.size() <= 32 && std::all_of(code.begin(), code.end(), is_plain),
        "the language is '{}', but must be a code such as en or zh-Hant", printable(code));
  }
}

Summary Exporting::run(const Workplace& place) const {
  std::vector<std::string> inputs = models;
  inputs.insert(inputs.end(), {valid_pairs.source, valid_pairs.target, lexicon});
  prepare_folder(place.folder, {kTolkaFolder, kFirefoxFolder}, inputs);
  const Trial trial(valid_pairs, options_for(models.front(), from, to, "", /*beam=*/1));
  const formats::ShortlistPruning pruning{shortlist_size, shortlist_size};
  LoadOptions load = place.load;
  load.device = "cpu";
  load.precision = Precision::kInt8;

  // Each is judged as it would be shipped. Of equal ones, the first stays.
  Summary candidates = Summary::array();
  std::unique_ptr<TemporaryFolder> best;
  size_t chosen = 0;
  for (size_t i = 0; i < models.size(); ++i) {
    auto draft = std::make_unique<TemporaryFolder>(place.folder / kTolkaFolder);
    formats::write_int8_model(draft->path(), read_student(models[i], lexicon, pruning));
    const auto scores = trial.evaluate(trial.run(Translator(draft->path(), load))).systems.front().scores;
    candidates.push_back({{"model", models[i]}, {"bleu", scores[0].value}, {"chrf", scores[1].value}});
    if (best && scores[1].value <= candidates[chosen]["chrf"]) continue;
    best = std::move(draft);
    chosen = i;
  }

  const formats::StoredModel student = read_student(models[chosen], lexicon, pruning);
  const TemporaryFolder firefox(place.folder / kFirefoxFolder);
  formats::marian::write_firefox_folder(firefox.path(), student, from + to, shortlist_size,
                                        input_limits(student, trial.sources(), load.threads));
  Summary summary{{"chosen", models[chosen]},
                  {"tolka_bytes", bytes_in(best->path())},
                  {"firefox_bytes", bytes_in(firefox.path())},
                  {"candidates", candidates}};
  move_files(best->path(), place.folder / kTolkaFolder);
  move_files(firefox.path(), place.folder / kFirefoxFolder);
  return summary;
}

}  // namespace tolka::distill
