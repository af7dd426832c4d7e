// metrics.jsonl is the record, and is only appended to or replaced whole. The event file is made anew from it
// at each start, so the two agree wherever a run was killed. It gets a new name, as a TensorBoard that is
// watching never reads a file twice.

#include "report/metrics_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "report/tensorboard.h"
#include "text/unicode.h"

namespace tolka::report {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kLinesName = "metrics.jsonl";
constexpr std::string_view kEventsPrefix = "events.out.tfevents.";
constexpr std::string_view kEventsSuffix = ".tolka";

// In whole microseconds, which survive being printed.
double now() {
  const auto time = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<double>(std::chrono::duration_cast<std::chrono::microseconds>(time).count()) / 1e6;
}

std::string member(std::string_view name, const Json& value) {
  require(name != "step" && name != "time", "a metric cannot be called \"{}\"", name);
  return fmt::format(",{}:{}", Json(name).dump(), value.dump());
}

// Our event files, and what a kill left of a new metrics.jsonl. An event file is only emptied at first, and
// goes at the start after that: TensorBoard's Python reader stalls for good when the file that it is on
// disappears.
void clear_leftovers(const Path& folder) {
  std::error_code error;
  std::filesystem::directory_iterator entry(folder, error);
  for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const Path& path = entry->path();
    const auto is_like = [&](std::string_view prefix, std::string_view suffix) {
      return path.filename().string().rfind(prefix, 0) == 0 && path.extension() == suffix;
    };
    const bool is_event_file = is_like(kEventsPrefix, kEventsSuffix);
    if (!is_event_file && !is_like(kLinesName, ".tmp")) continue;
    const bool stays =
        is_event_file && entry->is_regular_file() && !entry->is_symlink() && entry->file_size() > 0;
    if ((stays ? truncate(path.c_str(), 0) : unlink(path.c_str())) != 0) {
      fail("cannot clear {}: {}", path.string(), system_message(errno));
    }
  }
  require(!error, "cannot list {}: {}", folder.string(), error.message());
}

// Calls `keep` with each whole line, LF included, that is an entry of `last_step` or before.
template <typename Keep>
void read_entries(const Path& path, Index last_step, const Keep& keep) {
  const MappedFile file(path);
  std::string_view rest = file.bytes();
  for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
    const Json entry = Json::parse(rest.substr(0, end), nullptr, /*allow_exceptions=*/false);
    const bool is_entry = entry.contains("step") && entry["step"].is_number_integer() &&
                          entry.contains("time") && entry["time"].is_number();
    if (is_entry && entry["step"].get<Index>() <= last_step) keep(rest.substr(0, end + 1), entry);
  }
}

std::string events_of(const Json& entry) {
  const auto time = entry["time"].get<double>();
  const auto step = entry["step"].get<Index>();
  std::string events;
  for (const auto& [name, value] : entry.get_ref<const Json::object_t&>()) {
    if (name == "step" || name == "time") continue;
    events += value.is_string()
                  ? text_event(time, step, name, value.get<std::string>())
                  : scalar_event(time, step, name, value.is_number() ? value.get<double>() : NAN);
  }
  return events;
}

}  // namespace

MetricsLog::MetricsLog(const Path& folder, Index resumed_step) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  require(!error, "cannot create {}: {}", folder.string(), error.message());
  clear_leftovers(folder);

  const double time = now();
  events_.open(folder / fmt::format("{}{:.6f}{}", kEventsPrefix, time, kEventsSuffix));
  events_.append(opening_events(time));
  const Path path = folder / kLinesName;
  AtomicFile kept(path);
  if (resumed_step > 0 && std::filesystem::exists(path)) {
    read_entries(path, resumed_step, [&](std::string_view line, const Json& entry) {
      kept.write(line);
      events_.append(events_of(entry));
    });
  }
  kept.commit();
  lines_.open(path);
}

void MetricsLog::scalars(Index step, const std::vector<std::pair<std::string, double>>& values) {
  const double time = now();
  std::string members;
  std::string events;
  for (const auto& [name, value] : values) {
    members += member(name, value);
    events += scalar_event(time, step, name, value);
  }
  append(step, time, members, events);
}

void MetricsLog::text(Index step, std::string_view name, std::string_view text) {
  const double time = now();
  const std::string valid = text::repair_utf8(text);
  append(step, time, member(name, valid), text_event(time, step, name, valid));
}

void MetricsLog::append(Index step, double time, const std::string& members, const std::string& events) {
  lines_.append(fmt::format("{{\"step\":{},\"time\":{:.6f}{}}}\n", step, time, members));
  events_.append(events);
}

void MetricsLog::File::open(const Path& path) {
  name_ = path.string();
  descriptor_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (descriptor_.get() < 0) fail("cannot create {}: {}", name_, system_message(errno));
}

void MetricsLog::File::append(std::string_view bytes) {
  const off_t size = lseek(descriptor_.get(), 0, SEEK_END);
  try {
    write_all(descriptor_.get(), bytes, name_);
  } catch (const Error&) {
    // Should this fail too, the next start drops the torn entry.
    [[maybe_unused]] const int result = ftruncate(descriptor_.get(), size);
    throw;
  }
}

}  // namespace tolka::report
