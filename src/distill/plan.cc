#include "distill/plan.h"

#include <algorithm>
#include <deque>

#include "core/ascii.h"
#include "core/process.h"
#include "distill/stage_files.h"
#include "text/split.h"

namespace tolka::distill {
namespace {

using Bearing = Stage::Bearing;
using Words = Config::Words;

// The flags that a section may give its command.
constexpr const char* kShapeKeys = "preset width hidden-width heads encoder-layers decoder-layers";
constexpr const char* kRecipeKeys =
    "optimizer steps batch-tokens max-length learning-rate schedule warmup final-rate weight-decay clip "
    "dropout "
    "label-smoothing average skip-outliers valid-every";
constexpr const char* kCleaningKeys = "max-characters max-ratio min-letters";

struct Pairs {
  std::string source;
  std::string target;

  Pairs turned() const { return {target, source}; }
};

struct Direction {
  std::string from;
  std::string to;
  Pairs valid;
};

Pairs pairs_of(const Stage& stage) {
  return {stage.folder / kSourceFile, stage.folder / kTargetFile};
}

void add(Stage& stage, const std::string& flag, const Words& values, Bearing bearing = Bearing::kValue) {
  for (const std::string& value : values) stage.arguments.push_back({flag, value, bearing});
}

void add(Stage& stage, const Pairs& pairs, const std::string& prefix = "") {
  add(stage, prefix + "source", {pairs.source}, Bearing::kFileContents);
  add(stage, prefix + "target", {pairs.target}, Bearing::kFileContents);
}

void add_languages(Stage& stage, const Direction& direction) {
  add(stage, "from", {direction.from});
  add(stage, "to", {direction.to});
}

void add_models(Stage& stage, const Words& models, Bearing bearing) {
  add(stage, "model", {models.front()}, bearing);
  add(stage, "ensemble", Words(models.begin() + 1, models.end()), bearing);
}

class Planner {
 public:
  Planner(const Config& config, const Path& folder, const Machine& machine,
          const IsLanguageModel& is_language_model)
      : config_(config),
        folder_(folder / kStagesFolder),
        machine_(machine),
        is_taught_by_language_model_(!config.list("teacher.model").empty() &&
                                     is_language_model(config.models("teacher.model").front())),
        forward_{needed("from"), needed("to"), pairs_in("valid")},
        backward_{forward_.to, forward_.from, forward_.valid.turned()},
        test_(config.list("test.source").empty() && config.list("test.target").empty() ? forward_.valid
                                                                                       : pairs_in("test")),
        seed_(count_of("seed", 0, Index{1} << 32)) {}

  std::vector<Stage> plan() {
    const Pairs corpus = clean_corpus();
    const std::string sources = clean_text("source");
    const std::string targets = clean_text("target");
    Stage& vocabulary = start("vocabulary", "vocabulary", {kVocabularyFile});
    add(vocabulary, corpus);
    add(vocabulary, "seed", {std::to_string(seed_)});
    pass_on(vocabulary, "vocabulary", "size");
    vocabulary_ = vocabulary.folder / kVocabularyFile;

    filtering_metric_ = is_wanted("filter") ? model_in("filter.metric") : "";
    const Words backward = filtering_metric_.empty() || !targets.empty() ? backward_model(corpus) : Words();
    const Words teachers = teacher_models(corpus, targets, backward);
    const Pairs lessons = student_corpus(corpus, sources, teachers, backward);
    const std::string student = make_student(lessons);
    pass_on(measure("teacher-beam", teachers, /*is_on_one_core=*/false), "teacher", "prompt");
    // That could take a language model longer than all else.
    if (!is_taught_by_language_model_) measure("teacher-greedy", {teachers.front()}, /*is_on_one_core=*/true);
    measure("student-greedy", {student}, /*is_on_one_core=*/true);

    Words folders;
    for (const Stage& stage : stages_) folders.push_back(stage.folder);
    add(start("report", "report", {kReportFile}), "stage", folders, Bearing::kStageFigures);
    config_.refuse_unused();
    return {stages_.begin(), stages_.end()};
  }

 private:
  std::string needed(const std::string& key) const {
    std::string word = config_.word(key);
    if (word.empty()) config_.refuse(key, "is missing");
    return word;
  }

  Pairs pairs_in(const std::string& section) const {
    for (const char* side : {".source", ".target"}) needed(section + side);
    return {config_.paths(section + ".source").front(), config_.paths(section + ".target").front()};
  }

  // 1 if it is absent.
  Index count_of(const std::string& key, Index least, Index most) const {
    const std::string word = config_.word(key);
    const Index count = word.empty() ? 1 : parse_count(word).value_or(-1);
    if (count < least || count > most) config_.refuse(key, fmt::format("must be from {} to {}", least, most));
    return count;
  }

  // Empty if the key is absent.
  std::string model_in(const std::string& key) const {
    return config_.word(key).empty() ? "" : config_.models(key).front();
  }

  static void add_metrics(Stage& stage, const std::string& flag, const Words& metrics) {
    for (const std::string& metric : metrics)
      add(stage, flag, {metric}, metric.find('/') != std::string::npos ? Bearing::kMetric : Bearing::kValue);
  }

  // Unless the section is the one word false.
  bool is_wanted(const std::string& section) const { return config_.flag(section, true); }

  Stage& start(const std::string& name, const std::string& program, std::vector<std::string> outputs) {
    if (program != "train") outputs.emplace_back(kSummaryFile);
    Stage& stage = stages_.emplace_back(Stage{
        name, program == "train" ? program : "stage " + program, folder_ / name, {}, std::move(outputs)});
    if (machine_.quiet) add(stage, "quiet", {""}, Bearing::kNothing);
    return stage;
  }

  void pass_on(Stage& stage, const std::string& section, const char* keys,
               Bearing bearing = Bearing::kValue) const {
    for (const std::string& key : text::split(keys, ' ')) {
      if (const std::string word = config_.word(fmt::format("{}.{}", section, key)); !word.empty())
        add(stage, key, {word}, bearing);
    }
  }

  void add_threads(Stage& stage) const {
    if (machine_.threads != 0) add(stage, "threads", {std::to_string(machine_.threads)}, Bearing::kNothing);
  }

  void add_machine(Stage& stage) const {
    if (machine_.device != "auto") add(stage, "device", {machine_.device}, Bearing::kNothing);
    if (machine_.precision != "auto") add(stage, "precision", {machine_.precision}, Bearing::kNothing);
    add_threads(stage);
  }

  Stage& clean(const std::string& name, std::vector<std::string> outputs) {
    Stage& stage = start(name, "clean", std::move(outputs));
    pass_on(stage, "clean", kCleaningKeys);
    add(stage, "allow", config_.list("clean.allow"));
    add_threads(stage);
    add(stage, "exclude", {forward_.valid.source, forward_.valid.target}, Bearing::kFileContents);
    if (test_.source != forward_.valid.source)
      add(stage, "exclude", {test_.source, test_.target}, Bearing::kFileContents);
    return stage;
  }

  Pairs clean_corpus() {
    Stage& stage = clean("clean", {kSourceFile, kTargetFile});
    if (config_.list("train.tsv").empty() && config_.list("train.source").empty())
      config_.refuse("train", "needs a source and a target, or a tsv");
    for (const std::string key : {"source", "target", "tsv"})
      add(stage, key, config_.paths("train." + key), Bearing::kFileContents);
    add_languages(stage, forward_);
    pass_on(stage, "train", "encoding");
    return pairs_of(stage);
  }

  // Empty if that side has no monolingual text.
  std::string clean_text(const std::string& side) {
    const Words files = config_.paths("monolingual." + side);
    if (files.empty()) return "";
    Stage& stage = clean("clean-" + side + "-text", {kTextFile});
    add(stage, "text", files, Bearing::kFileContents);
    add(stage, "from", {side == "source" ? forward_.from : forward_.to});
    pass_on(stage, "monolingual", "encoding");
    return stage.folder / kTextFile;
  }

  Pairs merge(const std::string& name, const std::vector<Pairs>& parts) {
    Stage& stage = clean(name, {kSourceFile, kTargetFile});
    for (const Pairs& part : parts) add(stage, part);
    add_languages(stage, forward_);
    return pairs_of(stage);
  }

  // A new model, unless it has one to start from.
  Stage& train(const std::string& name, const std::string& section, const Direction& direction,
               const Pairs& pairs, Index seed, const std::string& from_model = "") {
    Stage& stage = start(name, "train", {"model.safetensors", "config.json"});
    add(stage, pairs);
    add(stage, direction.valid, "valid-");
    add_languages(stage, direction);
    add(stage, "seed", {std::to_string(seed)});
    if (from_model.empty()) {
      add(stage, "vocabulary", {vocabulary_}, Bearing::kFileContents);
      pass_on(stage, section, kShapeKeys);
    } else {
      add(stage, "from-model", {from_model}, Bearing::kModel);
    }
    pass_on(stage, section, kRecipeKeys);
    if (const std::string metric = model_in(section + ".valid-metric"); !metric.empty())
      add_metrics(stage, "valid-metric", {metric});
    pass_on(stage, section, "patience");
    pass_on(stage, section, "pass-tokens save-every log-every", Bearing::kNothing);
    for (const char* name_of_switch : {"recompute", "shard"}) {
      if (config_.flag(fmt::format("{}.{}", section, name_of_switch), false))
        add(stage, name_of_switch, {""}, Bearing::kNothing);
    }
    add_machine(stage);
    return stage;
  }

  Stage& decode(const std::string& name, const Words& models, const Direction& direction,
                const std::string& sources, const std::string& section) {
    Stage& stage = start(name, "decode", {kSourceFile, kTargetFile});
    add_models(stage, models, Bearing::kTeacher);
    add(stage, "source", {sources}, Bearing::kFileContents);
    add_languages(stage, direction);
    pass_on(stage, section, "beam keep samples temperature");
    if (!config_.word(section + ".samples").empty()) add(stage, "seed", {std::to_string(seed_)});
    if (const std::string metric = model_in(section + ".rerank"); !metric.empty())
      add(stage, "rerank", {metric}, Bearing::kMetric);
    stage.task = {models.front(), direction.from, direction.to,
                  section == "decode" ? config_.word("teacher.prompt") : ""};
    if (!stage.task->prompt.empty()) add(stage, "prompt", {stage.task->prompt});
    add_machine(stage);
    return stage;
  }

  Words backward_model(const Pairs& corpus) {
    if (!is_wanted("backward")) return {};
    Words given = config_.models("backward.model");
    return given.empty() ? Words{train("backward", "backward", backward_, corpus.turned(), seed_).folder}
                         : given;
  }

  // With back-translations a teacher first learns from all, and then from the true pairs alone.
  Words teacher_models(const Pairs& corpus, const std::string& targets, const Words& backward) {
    Words teachers = config_.models("teacher.model");
    if (!targets.empty() && (!teachers.empty() || backward.empty()))
      config_.refuse("monolingual.target",
                     "needs a backward model to translate it, and a teacher to train on it");
    if (!config_.word("teacher.prompt").empty() && !is_taught_by_language_model_)
      config_.refuse("teacher.prompt", "is for a teacher.model that is a language model");
    if (!teachers.empty()) return teachers;
    Pairs first = corpus;
    if (!targets.empty()) {
      const Pairs made = pairs_of(decode("back-translate", backward, backward_, targets, "back-translate"));
      first = merge("teacher-corpus", {corpus, made.turned()});
    }
    const Index count = count_of("teacher.count", 1, 16);
    for (Index i = 0; i < count; ++i) {
      const std::string name = i == 0 ? "teacher" : fmt::format("teacher-{}", i + 1);
      const Path model = train(name, "teacher", forward_, first, seed_ + i).folder;
      teachers.push_back(
          targets.empty()
              ? model
              : train(name + "-tuned", "teacher-tuned", forward_, corpus, seed_ + i, model).folder);
    }
    return teachers;
  }

  Pairs student_corpus(const Pairs& corpus, const std::string& sources, const Words& teachers,
                       const Words& backward) {
    Stage& decoded = decode("decode", teachers, forward_, corpus.source, "decode");
    if (config_.word("decode.rerank").empty())
      add(decoded, "reference", {corpus.target}, Bearing::kFileContents);
    std::vector<Pairs> parts{pairs_of(decoded)};
    if (!sources.empty())
      parts.push_back(pairs_of(decode("decode-text", teachers, forward_, sources, "decode")));
    if (config_.flag("student.originals", false)) parts.push_back(corpus);
    Pairs pairs = merge("student-corpus", parts);
    if ((!backward.empty() || !filtering_metric_.empty()) && is_wanted("filter")) {
      Stage& stage = start("filter", "filter", {kSourceFile, kTargetFile});
      if (filtering_metric_.empty()) {
        add_models(stage, backward, Bearing::kModel);
        stage.task = {backward.front(), backward_.from, backward_.to, ""};
      } else {
        add(stage, "metric", {filtering_metric_}, Bearing::kFilteringMetric);
      }
      add(stage, pairs);
      add_languages(stage, forward_);
      pass_on(stage, "filter", "drop");
      add_machine(stage);
      pairs = pairs_of(stage);
    }
    if (!is_wanted("augment")) return pairs;
    Stage& stage = start("augment", "augment", {kSourceFile, kTargetFile});
    add(stage, pairs);
    add(stage, "seed", {std::to_string(seed_)});
    pass_on(stage, "augment", "upper title typos stand-ins marks");
    return pairs_of(stage);
  }

  // Returns its folder in Tolka's format.
  std::string make_student(const Pairs& pairs) {
    Stage& aligned = start("align", "align", {kLinksFile, kLexiconFile});
    add(aligned, pairs);
    add(aligned, "vocabulary", {vocabulary_}, Bearing::kFileContents);
    pass_on(aligned, "align", "memory");
    add_threads(aligned);
    Words students;
    const auto guide = [&](Stage& stage) {
      add(stage, "alignments", {aligned.folder / kLinksFile}, Bearing::kFileContents);
      pass_on(stage, "student", "alignment-weight");
      students.push_back(stage.folder);
    };

    Stage& student = train("student", "student", forward_, pairs, seed_);
    const std::string preset = config_.word("student.preset");
    if (preset.empty()) add(student, "preset", {"student"});
    if (!preset.empty() && !starts_with(preset, "student"))
      config_.refuse("student.preset", "must be student-tiny, student-small or student-base");
    guide(student);
    if (is_wanted("student-tuned")) {
      Stage& tuned = train("student-tuned", "student-tuned", forward_, pairs, seed_, student.folder);
      add(tuned, "quantize-bits", {"8"});
      guide(tuned);
    }

    Stage& exported = start("export", "export", {"tolka/model.safetensors", "firefox/config.yml"});
    add(exported, "model", students, Bearing::kModel);
    add(exported, "lexicon", {aligned.folder / kLexiconFile}, Bearing::kFileContents);
    add(exported, forward_.valid, "valid-");
    add_languages(exported, forward_);
    pass_on(exported, "export", "shortlist-size");
    add_threads(exported);
    return exported.folder / kTolkaFolder;
  }

  Stage& measure(const std::string& name, const Words& models, bool is_on_one_core) {
    Stage& stage = start(name, "measure", {kTargetFile});
    add_models(stage, models, Bearing::kTeacher);
    add(stage, test_);
    add_languages(stage, forward_);
    const Words metrics = config_.models("measure.metric");
    add_metrics(stage, "metric", metrics);
    if (!metrics.empty() && machine_.device != "auto")
      add(stage, "metric-device", {machine_.device}, Bearing::kNothing);
    if (is_on_one_core) {
      stage.arguments.insert(stage.arguments.end(),
                             {{"device", "cpu"}, {"precision", "int8"}, {"threads", "1"}});
    } else {
      add(stage, "beam", {"4"});
      add_machine(stage);
    }
    return stage;
  }

  const Config& config_;
  Path folder_;
  const Machine& machine_;
  bool is_taught_by_language_model_;
  Direction forward_;
  Direction backward_;
  Pairs test_;
  Index seed_;
  std::string vocabulary_;
  std::string filtering_metric_;
  std::deque<Stage> stages_;
};

}  // namespace

std::vector<std::string> Stage::command() const {
  std::vector<std::string> words = text::split(program, ' ');
  words.push_back("--output=" + folder.string());
  for (const Argument& argument : arguments)
    words.push_back("--" + argument.flag + (argument.value.empty() ? "" : "=") + argument.value);
  return words;
}

std::string Stage::shell_line() const {
  std::string line = "tolka";
  for (const std::string& word : command()) line += " " + shell_word(word);
  return line;
}

std::vector<Stage> plan_stages(const Config& config, const Path& folder, const Machine& machine,
                               const IsLanguageModel& is_language_model) {
  return Planner(config, folder, machine, is_language_model).plan();
}

}  // namespace tolka::distill
