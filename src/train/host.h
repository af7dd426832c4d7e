#pragma once

#include "corpus/chats.h"
#include "corpus/clips.h"
#include "corpus/tokenized_pairs.h"
#include "formats/stored_model.h"
#include "train/options.h"

namespace tolka::train {

// Scores translations of a validation set, as `tolka evaluate` would.
struct Judge {
  static constexpr const char* kLearned = "metric";

  // By name: BLEU, chrF and the options' metric, which is called kLearned if it is a model.
  std::function<std::map<std::string, double>(const std::vector<std::string>& translations)> score;
  std::string settings;  // Beside the names, what the scores depend on. Empty for the usual.
  bool is_learned = false;
  bool lower_is_better = false;
};

// What training needs from the program that runs it.
class Host {
 public:
  virtual ~Host() = default;

  // Each call opens the same device anew, at a precision that can train. With `avoids_float16`, that is
  // float16 only if the user has asked for it.
  virtual std::unique_ptr<ops::Backend> open_backend(bool avoids_float16) = 0;
  // How `tolka translate`, `chat` and `transcribe` will ask the tuned model, which must outlive the result.
  virtual corpus::PairFormat pair_format(const formats::StoredModel& model, const Options& options) = 0;
  virtual corpus::ChatFormat chat_format(const formats::StoredModel& model, const Options& options) = 0;
  virtual corpus::SpeechFormat speech_format(const formats::StoredModel& model, const Options& options) = 0;

  // The references' language may be empty, and so may the list of sources.
  virtual Judge judge(const Options& options, const std::string& language,
                      const std::vector<std::string>& sources,
                      const std::vector<std::string>& references) = 0;

  // The source's and the target's column, if `row` is a header. The languages may be empty.
  virtual std::optional<std::pair<size_t, size_t>> pair_columns(const std::vector<std::string>& row,
                                                                const std::string& from,
                                                                const std::string& to) = 0;

  virtual void note(const std::string& text) = 0;
  virtual hub::Progress on_download() = 0;
  // Called often. `text` is asked for only if it will be shown.
  virtual void progress(std::optional<double> fraction, const std::function<std::string()>& text) = 0;
  // From the first call on there is work to lose. True makes training save and end.
  virtual bool wants_to_stop() = 0;
};

}  // namespace tolka::train
