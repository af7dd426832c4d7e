// The input and the output of marian-decoder and marian-scorer.
#pragma once

#include "compat/marian/log.h"
#include "console/line_job.h"
#include "core/error.h"

namespace tolka::compat::marian {

// Records of one or two fields: a line from each file, or the parts of a line with tabs.
class Records {
 public:
  // The option `key` names the files. `may_be_one` lets standard input stand for a file with tabs, as it does
  // for the scorer.
  Records(const Settings& settings, const std::string& key, size_t fields, bool may_be_one);

  bool has_tabs() const { return has_tabs_; }
  text::LineReader& file(size_t index) { return files_[index]; }
  bool next(std::vector<std::string>& fields);

  // `start` reads and starts the next record, on another thread. `write` gets the results in order, on this
  // one. An error names the line of the last file, and `output` keeps the lines before it.
  template <typename Result>
  void run(Index window, cli::OutputFile& output,
           const std::function<std::optional<typename cli::Pipeline<Result>::Item>()>& start,
           const std::function<void(const Result&, Index number)>& write) {
    cli::Pipeline<Result> pipeline(window, start, [this] {
      for (text::LineReader& reader : files_) reader.interrupt();
    });
    try {
      for (Index number = 0; auto item = pipeline.next(); ++number) {
        Result result;
        cli::at_line(files_.back(), number + 1, [&] { result = item->result.get(); });
        write(result, number);
        if (!pipeline.ready()) output.flush();
      }
    } catch (const Error&) {
      output.flush();
      throw;
    }
  }

 private:
  std::deque<text::LineReader> files_;
  size_t fields_;
  bool has_tabs_;
};

// It refuses a file that an option names as an input, or that is read before or later.
cli::OutputFile open_output(const Settings& settings);

// A program's body, for run_program(). As in Marian, the time that it logs leaves out the loading.
template <typename Job>
int run_timed(const Settings& settings, Log& log) {
  Job job(settings, log);
  const cli::Clock::time_point start = cli::Clock::now();
  job.run();
  log.info(fmt::format("Total time: {:.5f}s wall", cli::seconds_since(start)));
  return 0;
}

}  // namespace tolka::compat::marian
