// The stages of distillation. Each reads plain files, writes its own into a folder, and returns its figures.
// docs/distilling.md names the files.
#pragma once

#include <nlohmann/json.hpp>

#include "core/files.h"
#include "corpus/pair_reader.h"
#include "corpus/progress.h"
#include "tolka/load_options.h"

namespace tolka::distill {

using Summary = nlohmann::ordered_json;

// What every stage is given. A stage's check() throws an OptionError for settings that no data could suit.
struct Workplace {
  Path folder;
  LoadOptions load;
  corpus::Progress progress;
  std::function<void(const std::string&)> note;
};

struct Cleaning {
  std::vector<std::string> sources;
  std::vector<std::string> targets;
  std::vector<std::string> tsvs;
  std::vector<std::string> texts;  // Of one language, in place of pairs.
  std::vector<std::string> excluded;
  std::string encoding;
  std::string from;  // The language of the sources, or of the texts.
  std::string to;
  std::vector<std::string> allowed;  // Of "language", "numbers" and "urls": what is no reason to drop a line.
  int max_characters = 1000;
  float max_ratio = 2.5F;
  float min_letters = 0.5F;

  void check() const;
  Summary run(const Workplace& place) const;
};

struct VocabularyLearning {
  corpus::ParallelFiles pairs;
  std::optional<int> size;
  Index seed = 1;

  void check() const;
  Summary run(const Workplace& place) const;
};

struct Decoding {
  std::string model;
  corpus::ParallelFiles pairs;  // The target, if there is one, has the references.
  std::string from;
  std::string to;
  std::string prompt;
  std::optional<int> beam;
  std::optional<int> samples;
  std::optional<float> temperature;
  Index seed = 1;
  std::string rerank;
  int keep = 1;

  void check() const;
  Summary run(const Workplace& place) const;
};

struct Filtering {
  std::string model;   // It translates targets into sources.
  std::string metric;  // Or one that needs no reference.
  corpus::ParallelFiles pairs;
  std::string from;
  std::string to;
  float drop = 0.05F;

  void check() const;
  Summary run(const Workplace& place) const;
};

struct Augmenting {
  corpus::ParallelFiles pairs;
  float upper = 0.03F;
  float title = 0.03F;
  float typos = 0.05F;
  float stand_ins = 0.05F;
  float marks = 0.03F;
  Index seed = 1;

  void check() const;
  Summary run(const Workplace& place) const;
};

struct Aligning {
  corpus::ParallelFiles pairs;
  std::string vocabulary;
  int megabytes = 1024;

  void check() const;
  Summary run(const Workplace& place) const;
};

struct Exporting {
  std::vector<std::string> models;
  corpus::ParallelFiles valid_pairs;
  std::string lexicon;
  std::string from;
  std::string to;
  int shortlist_size = 50;

  void check() const;
  Summary run(const Workplace& place) const;
};

struct Measuring {
  std::string model;
  corpus::ParallelFiles pairs;
  std::string from;
  std::string to;
  std::string prompt;
  int beam = 1;
  std::vector<std::string> metrics;  // Beside BLEU and chrF.
  std::string metric_device = "auto";

  void check() const;
  Summary run(const Workplace& place) const;
};

struct Reporting {
  std::vector<std::string> folders;

  void check() const {}
  Summary run(const Workplace& place) const;
};

}  // namespace tolka::distill
