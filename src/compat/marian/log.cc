#include "compat/marian/log.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <ctime>

#include "compat/marian/inputs.h"
#include "compat/marian/parser.h"
#include "compat/marian/words.h"
#include "core/error.h"
#include "parallel/launch.h"

namespace tolka::compat::marian {
namespace {

std::string text_or_empty(const Settings& settings, const std::string& key) {
  return settings.find(key) != nullptr ? settings.text(key) : "";
}

Descriptor open_log(const Settings& settings, const std::string& key) {
  const std::string path = text_or_empty(settings, key);
  if (path.empty()) return Descriptor();
  refuse_if_input(settings, key);
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (file.get() < 0) fail("cannot write the log {}: {}", path, system_message(errno));
  return file;
}

std::string stamped(std::string_view text) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  std::array<char, 64> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y-%m-%d %H:%M:%S", &parts);
  return fmt::format("[{}] {}\n", stamp.data(), text);
}

}  // namespace

std::string version_text() {
  return "v1.12.43 tolka-" TOLKA_VERSION " 2025-06-23 00:00:00 +0000";
}

Log::Log(const Settings& settings, bool is_silent) : quiet_(text_or_empty(settings, "quiet") == "true") {
  const std::map<std::string, Level> levels{{"", kInfo},       {"trace", kInfo},     {"debug", kInfo},
                                            {"info", kInfo},   {"warn", kWarning},   {"err", kError},
                                            {"error", kError}, {"critical", kError}, {"off", kOff}};
  const auto level = levels.find(text_or_empty(settings, "log-level"));
  if (level == levels.end())
    settings.refuse("log-level", "must be trace, debug, info, warn, error, critical or off");
  level_ = level->second;
  if (is_silent) {
    level_ = kOff;
    return;
  }
  if (const std::string zone = text_or_empty(settings, "log-time-zone"); !zone.empty()) {
    setenv("TZ", zone.c_str(), 1);
    tzset();
  }
  file_ = open_log(settings, "log");
  valid_file_ = open_log(settings, "valid-log");
}

void Log::write(Level level, std::string_view text, bool is_validation) {
  if (level < level_) return;
  const std::string line = stamped(text);
  const std::lock_guard lock(mutex_);
  if (!quiet_ && level != kError) std::fwrite(line.data(), 1, line.size(), stderr);
  if (file_.get() >= 0) write_all(file_.get(), line, "the log");
  if (is_validation && valid_file_.get() >= 0) write_all(valid_file_.get(), line, "the validation log");
}

void Log::valid(std::string_view text) {
  write(kInfo, fmt::format("[valid] {}", text), true);
}

void Log::note_failure(std::string_view message) noexcept {
  try {
    write(kError, fmt::format("Error: {}", message));
  } catch (const std::exception&) {
    return;  // The log itself may be what failed.
  }
}

void Log::introduce(const std::string& program, const std::vector<std::string>& arguments,
                    const Settings& settings) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  info(fmt::format("[marian] Marian {} (Tolka, which follows that release)", version_text()));
  info(fmt::format("[marian] Running on {} as process {} with command line:", host.data(), getpid()));
  info(fmt::format("[marian] {} {}", program, fmt::join(arguments, " ")));
  for (const std::string& line : split(settings.yaml(), '\n')) info("[config] " + line);
  std::vector<std::string> ignored;
  for (const Option& option : settings.table().ignored) {
    if (!settings.is_default(option.name)) ignored.emplace_back(option.name);
  }
  // Readers of the log take the first line of this form for the end of the config.
  info(fmt::format("[config] Model is being {} with Marian {}", program == "marian" ? "created" : "run",
                   version_text()));
  if (!ignored.empty())
    warn(fmt::format("[tolka] These options have no effect here: {}", fmt::join(ignored, ", ")));
}

int run_program(const std::string& program, const OptionTable& table,
                const std::vector<std::string>& arguments, const std::function<int(Settings&, Log&)>& body) {
  std::optional<Settings> settings = parse_settings(program, table, arguments);
  if (!settings) return 0;
  // Only rank 0 of a training run speaks.
  Log log(*settings, program == "marian" && parallel::launch_of_environment().rank > 0);
  log.introduce(program, arguments, *settings);
  try {
    return body(*settings, log);
  } catch (const std::exception& error) {
    log.note_failure(error.what());
    throw;
  }
}

}  // namespace tolka::compat::marian
