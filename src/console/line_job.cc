#include "console/line_job.h"

#include <nlohmann/json.hpp>

#include "core/error.h"

namespace tolka::cli {

void add_model_flags(const Command& command, CommonArguments& common, std::vector<std::string>* models) {
  if (models == nullptr) {
    command.add("-m,--model", "MODEL", common.model, "A model's folder, or its name on the Hugging Face hub")
        .required();
  } else {
    command
        .add("-m,--model", "MODEL", *models,
             "A model's folder, or its name on the Hugging Face hub; repeat it for more languages")
        .one_at_a_time()
        .required();
  }
  command.add("-o,--output", "FILE", common.output, "Where to write (default: standard output)");
  command.add_device(common.load,
                     "auto is float16 on a GPU; on a CPU, int8 for a translator and else float32");
  command.add_switch("-q,--quiet", common.quiet, "Show no notes and no progress");
  command.add_switch("--stats", common.stats, "End standard error with a line of JSON: tokens and seconds");
}

void add_common_flags(const Command& command, CommonArguments& common, std::vector<std::string>* models) {
  add_model_flags(command, common, models);
  command.add("--encoding", "NAME", common.encoding,
              "The input's encoding, if neither UTF-8 nor marked by a BOM");
  command.add("--batch-size", "N", common.load.batch_size,
              "The most sentences decoded at once (default: by device)");
}

void add_language_flags(const Command& command, std::string& from, std::string& to) {
  command.add("--from", "CODE", from, "The source language, such as en");
  command.add("--to", "CODE", to, "The target language; chooses the model's tag or task prefix");
}

void at_line(const text::LineReader& reader, Index line, const std::function<void()>& action) {
  try {
    action();
  } catch (const OptionError&) {
    throw;
  } catch (const Error& error) {
    fail("{}, line {}: {}", reader.name(), line, error.what());
  }
}

bool next_pair(text::LineReader& first, std::string& first_line, text::LineReader& second,
               std::string& second_line) {
  const bool has_first = first.next(first_line);
  if (second.next(second_line) == has_first) return has_first;
  const text::LineReader& shorter = has_first ? second : first;
  fail("{} ends after {} lines, but {} goes on; the two must have a line for each pair", shorter.name(),
       shorter.line_number(), (has_first ? first : second).name());
}

LineJob::LineJob(const CommonArguments& arguments)
    : arguments_(arguments), status_(arguments.quiet), output_(arguments.output) {}

LoadOptions LineJob::load_options() {
  LoadOptions options = arguments_.load;
  status_.follow_downloads(options);
  return options;
}

void LineJob::begin(int batch_size) {
  output_.refuse_if_read();
  batch_size_ = batch_size;
  load_seconds_ = seconds_since(started_);
  started_ = Clock::now();
}

void LineJob::note_loaded(const std::string& description, int batch_size) {
  begin(batch_size);
  description_ = description;
  status_.note("running on " + description);
}

void LineJob::write_now(std::string_view piece) {
  output_.write(piece);
  output_.flush();
}

void LineJob::end_line(Index tokens) {
  write_now("\n");
  ++lines_;
  tokens_ += tokens;
}

void LineJob::write_document(std::string_view contents, Index tokens) {
  write_now(contents);
  tokens_ += tokens;
}

void LineJob::count(Index lines, Index tokens) {
  lines_ += lines;
  tokens_ += tokens;
}

void LineJob::write(const std::string& line, Index tokens, std::optional<double> fraction) {
  output_.write_line(line);
  ++lines_;
  tokens_ += tokens;
  // Results on a terminal show the progress by themselves.
  if (!status_.wants_progress() || output_.is_terminal()) return;
  status_.progress(fraction, fmt::format("{} lines, {:.0f} tokens/s", lines_, tokens_per_second()));
}

void LineJob::finish() {
  output_.close();
  if (on_finish) on_finish();
  if (!arguments_.stats) return;
  const nlohmann::ordered_json stats{{"lines", lines_},
                                     {"output_tokens", tokens_},
                                     {"seconds", seconds_since(started_)},
                                     {"load_seconds", load_seconds_},
                                     {"device", description_}};
  status_.say(stats.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace tolka::cli
