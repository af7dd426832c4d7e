#include "console/status.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "core/error.h"

namespace tolka::cli {
namespace {

constexpr std::chrono::milliseconds kInterval{200};

void put(const std::string& text) {
  std::fputs(text.c_str(), stderr);
}

}  // namespace

Status::Status(bool quiet)
    : quiet_(quiet),
      shows_progress_(!quiet && isatty(STDERR_FILENO) != 0),
      next_drawing_(Clock::now() + 3 * kInterval) {}

void Status::note(const std::string& text) {
  if (!quiet_) say("tolka: " + text);
}

void Status::say(const std::string& text) {
  clear();
  put(text + "\n");
}

hub::Progress Status::on_download() {
  return {[this](const std::string& file, Index received, Index total) { download(file, received, total); },
          [this](Index waited, Index seconds) {
            if (waited == 0) say(fmt::format("tolka: the hub is limiting requests; waiting {} s", seconds));
          }};
}

void Status::follow_downloads(LoadOptions& options) {
  const hub::Progress callbacks = on_download();
  options.on_download = callbacks.on_download;
  options.on_wait = callbacks.on_wait;
}

void Status::download(const std::string& file, Index received, Index total) {
  constexpr double kMegabyte = 1e6;
  const double size = static_cast<double>(total) / kMegabyte;
  if (file != downloading_) {
    downloading_ = file;
    note(fmt::format("downloading {}{}", file, size >= 1 ? fmt::format(" ({:.0f} MB)", size) : ""));
  }
  if (!wants_progress()) return;
  const double done = static_cast<double>(received) / kMegabyte;
  progress(total > 0 ? std::optional(done / size) : std::nullopt, fmt::format("{:.0f} MB", done));
}

void Status::progress(std::optional<double> fraction, const std::string& text) {
  constexpr int kWidth = 24;
  std::string bar;
  if (fraction) {
    const double share = std::clamp(*fraction, 0.0, 1.0);
    bar = fmt::format("[{:<{}}] {:3.0f}%  ", std::string(static_cast<size_t>(share * kWidth), '#'), kWidth,
                      100 * share);
  }
  put("\r" + bar + text + "\x1b[K");
  drawn_ = true;
  next_drawing_ = Clock::now() + kInterval;
}

void Status::clear() {
  if (drawn_) put("\r\x1b[K");
  drawn_ = false;
}

}  // namespace tolka::cli
