#pragma once

#include "console/flags.h"
#include "console/output_file.h"
#include "console/pipeline.h"
#include "console/status.h"
#include "text/line_reader.h"
#include "tolka/error.h"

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

// With `models`, -m may be repeated, and fills that.
void add_model_flags(const Command& command, CommonArguments& common,
                     std::vector<std::string>* models = nullptr);
// Those, and the ones for reading lines.
void add_common_flags(const Command& command, CommonArguments& common,
                      std::vector<std::string>* models = nullptr);
void add_language_flags(const Command& command, std::string& from, std::string& to);

// Runs `action`, and puts a file and a line in front of the message of an Error that it throws.
void at_line(const text::LineReader& reader, Index line, const std::function<void()>& action);

// A line from each. Throws if only one has ended.
bool next_pair(text::LineReader& first, std::string& first_line, text::LineReader& second,
               std::string& second_line);

// What the commands that write a line for each input share: loading the model, the output, the progress bar
// and the statistics.
class LineJob {
 public:
  explicit LineJob(const CommonArguments& arguments);

  // A Translator or a Generator.
  template <typename Model>
  Model load() {
    Model model(arguments_.model, load_options());
    note_loaded(model.description(), model.batch_size());
    return model;
  }

  // In place of load(), for a model of another kind: its options, and then one of the others.
  LoadOptions load_options();
  void note_loaded(const std::string& description, int batch_size);
  void begin(int batch_size);

  // Called when the output is complete, before the statistics are written.
  std::function<void()> on_finish;

  Status& status() { return status_; }
  const OutputFile& output() const { return output_; }
  double tokens_per_second() const { return static_cast<double>(tokens_) / seconds_since(started_); }

  // `start` reads and starts the next line, on another thread; `format` makes a result's line, on this one.
  template <typename Result>
  void run(const std::vector<text::LineReader*>& readers,
           const std::function<std::optional<typename Pipeline<Result>::Item>()>& start,
           const std::function<std::string(const Result& result, Index line)>& format) {
    started_ = Clock::now();
    // Enough lines to keep the batch full while the oldest of them runs to its length limit.
    Pipeline<Result> pipeline(32 * batch_size_, start, [&] {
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

  // In place of run(): one line, piece by piece.
  void write_now(std::string_view piece);
  void end_line(Index tokens);
  // Or a whole file.
  void write_document(std::string_view contents, Index tokens);
  // For the statistics: lines that were written in another way.
  void count(Index lines, Index tokens);
  void finish();

 private:
  void write(const std::string& line, Index tokens, std::optional<double> fraction);

  const CommonArguments& arguments_;
  Status status_;
  OutputFile output_;
  Clock::time_point started_ = Clock::now();
  std::string description_;
  size_t batch_size_ = 0;
  double load_seconds_ = 0;
  Index lines_ = 0;
  Index tokens_ = 0;
};

}  // namespace tolka::cli
