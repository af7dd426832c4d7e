#pragma once

#include <functional>
#include <mutex>

#include "compat/marian/settings.h"
#include "core/files.h"

namespace tolka::compat::marian {

// For the `version` key and the log: Marian's readers want a release, a hash and a date.
std::string version_text();

// Marian's log: lines with a time stamp, on standard error and at the end of the `log` file. For any thread.
class Log {
 public:
  // Obeys those of log, valid-log, log-level, log-time-zone and quiet that the table has.
  explicit Log(const Settings& settings, bool is_silent = false);

  void info(std::string_view text) { write(kInfo, text); }
  void warn(std::string_view text) { write(kWarning, text); }
  // Puts "[valid] " in front, and also writes to the `valid-log` file.
  void valid(std::string_view text);
  // The [marian] lines, the [config] lines, and the one notice of ignored options.
  void introduce(const std::string& program, const std::vector<std::string>& arguments,
                 const Settings& settings);
  // To the file only, since main() reports errors on standard error.
  void note_failure(std::string_view message) noexcept;

 private:
  enum Level { kInfo, kWarning, kError, kOff };

  void write(Level level, std::string_view text, bool is_validation = false);

  Level level_ = kInfo;
  bool quiet_ = false;
  Descriptor file_;
  Descriptor valid_file_;
  std::mutex mutex_;
};

// All of a program: parses, opens the log, introduces itself there, and returns what `body` does.
int run_program(const std::string& program, const OptionTable& table,
                const std::vector<std::string>& arguments, const std::function<int(Settings&, Log&)>& body);

}  // namespace tolka::compat::marian
