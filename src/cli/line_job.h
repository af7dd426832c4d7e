#pragma once

#include "cli/flags.h"
#include "cli/output_file.h"
#include "cli/pipeline.h"
#include "cli/status.h"
#include "text/line_reader.h"
#include "tolka/translator.h"

namespace tolka::cli {

// The flags of every command that runs a model.
struct CommonArguments {
  std::string model;
  std::string output = "-";
  std::string encoding;
  LoadOptions load;
  bool quiet = false;
  bool stats = false;
};

void add_common_flags(const Command& command, CommonArguments& common);
void add_language_flags(const Command& command, std::string& from, std::string& to);

// Runs `action`, and puts a file and a line in front of the message of an Error that it throws.
void at_line(const text::LineReader& reader, Index line, const std::function<void()>& action);

// What the commands that write one line for each line of input share: the model, the output, the progress bar
// and the statistics.
class LineJob {
 public:
  LineJob(const CommonArguments& arguments, std::vector<std::string> inputs);

  const Translator& translator() const { return translator_; }
  Status& status() { return status_; }

  // `start` reads and starts the next line, on another thread; `format` makes a result's line, on this one.
  template <typename Result>
  void run(const std::vector<text::LineReader*>& readers,
           const std::function<std::optional<typename Pipeline<Result>::Item>()>& start,
           const std::function<std::string(const Result& result, Index line)>& format) {
    started_ = Clock::now();
    // Enough lines to keep the batch full while the oldest of them runs to its length limit.
    Pipeline<Result> pipeline(32 * translator_.batch_size(), start, [&] {
      for (text::LineReader* reader : readers) reader->interrupt();
    });
    try {
      while (auto item = pipeline.next()) {
        Result result;
        at_line(*readers.front(), lines_ + 1, [&] { result = item->result.get(); });
        write(format(result, lines_ + 1), result.token_count, item->fraction);
        if (!pipeline.ready()) output_.flush();
      }
    } catch (const Error&) {
      output_.flush();  // The lines before a bad one are good.
      throw;
    }
    finish();
  }

 private:
  Translator load();
  void write(const std::string& line, Index tokens, std::optional<double> fraction);
  void finish();

  const CommonArguments& arguments_;
  Status status_;
  OutputFile output_;
  Clock::time_point started_ = Clock::now();
  Translator translator_;
  double load_seconds_;
  Index lines_ = 0;
  Index tokens_ = 0;
};

}  // namespace tolka::cli
