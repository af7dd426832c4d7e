#include "audio/ffmpeg.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "core/error.h"
#include "text/split.h"

namespace tolka::audio {
namespace {

// Only demuxers that hold their own data. Playlists and scripts (hls, dash, concat) name other files.
constexpr const char* kDemuxers =
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,dv,eac3,flac,flv,loas,matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,"
    "mxf,nistsphere,nut,ogg,rm,truehd,tta,voc,w64,wav,wtv,wv";

void check(bool succeeded) {
  if (!succeeded) fail("cannot decode it: {}", system_message(errno));
}

// MP4 and QuickTime may have their index at the end. The file's first box is then one of these.
bool needs_seeking(text::ByteStream& bytes) {
  while (bytes.pending().size() < 8) {
    if (!bytes.fill()) return false;
  }
  const std::string_view box = bytes.pending().substr(4, 4);
  return box == "ftyp" || box == "mdat" || box == "wide";
}

std::string end_of(const Descriptor& file) {
  constexpr off_t kBytes = 4096;
  std::string text(kBytes, '\0');
  const off_t start = std::max<off_t>(lseek(file.get(), 0, SEEK_END) - kBytes, 0);
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), start), 0));
  return text;
}

void check_outcome(int status, const std::string& errors) {
  const auto mentions = [&](const char* words) { return errors.find(words) != std::string::npos; };
  require(!mentions("matches no streams"), "it has no sound track");
  require(!mentions("not on whitelist"),
          "it is not a sound or video file of a supported kind; a playlist is not followed");
  // After the first two, ffmpeg reports success.
  require(!mentions("partial file") && !mentions("ended prematurely") && !mentions("moov atom not found"),
          "the file is truncated; download or copy it again");
  if (status == 0) return;
  std::string reason = "no reason";
  for (const std::string& line : text::split(errors, '\n')) {
    const size_t colon = line.rfind(": ");
    if (!line.empty()) reason = colon == std::string::npos ? line : line.substr(colon + 2);
  }
  fail("it is damaged, or is not a sound or video file (ffmpeg: {})", printable(reason));
}

}  // namespace

Descriptor memory_file(std::string_view contents) {
  Descriptor file(memfd_create("tolka", MFD_CLOEXEC));
  check(file.get() >= 0);
  write_all(file.get(), contents, "a file in memory");
  check(lseek(file.get(), 0, SEEK_SET) == 0);
  return file;
}

Ffmpeg::Ffmpeg(const Descriptor& file) {
  start(file.get(), {"-protocol_whitelist", "file", "-i", "file:/proc/self/fd/0"});
}

Ffmpeg::Ffmpeg(text::InputFile& pipe) : pipe_(&pipe) {
  // Unlike a pipe, a socket can be written to without the risk of SIGPIPE.
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  if (needs_seeking(pipe)) {
    start(theirs.get(),
          {"-protocol_whitelist", "cache,pipe", "-read_ahead_limit", "-1", "-i", "cache:pipe:0"});
  } else {
    start(theirs.get(), {"-protocol_whitelist", "pipe", "-i", "pipe:0"});
  }
  feeder_ = std::thread([this, socket = std::move(ours)] { feed(socket); });
}

Ffmpeg::~Ffmpeg() {
  if (child_ == 0) return;
  kill(child_, SIGKILL);
  finish();
}

void Ffmpeg::start(int input, const std::vector<std::string>& input_options) {
  std::vector<std::string> command{"ffmpeg", "-nostdin",          "-loglevel",
                                   "error",  "-format_whitelist", kDemuxers};
  command.insert(command.end(), input_options.begin(), input_options.end());
  command.insert(command.end(),
                 {"-map", "0:a:0", "-map_metadata", "-1", "-codec:a", "pcm_f32le", "-f", "wav", "pipe:1"});
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();

  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC) == 0);
  output_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors_.get(), STDERR_FILENO);
  const int error = posix_spawnp(&child_, "ffmpeg", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) throw NotInstalled();
  require(error == 0, "cannot run ffmpeg: {}", system_message(error));
}

void Ffmpeg::feed(const Descriptor& socket) {
  try {
    while (!pipe_->pending().empty() || pipe_->fill()) {
      const std::string_view bytes = pipe_->pending();
      const ssize_t count = send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (count < 0 && errno != EINTR) break;
      if (count > 0) pipe_->consume(count);
    }
  } catch (...) {
    feeder_error_ = std::current_exception();
  }
  shutdown(socket.get(), SHUT_WR);
}

bool Ffmpeg::produce(std::string& output) {
  if (child_ == 0) return false;
  std::array<char, kChunkBytes> chunk;
  const ssize_t count = read(output_.get(), chunk.data(), chunk.size());
  check(count >= 0 || errno == EINTR);
  if (count > 0) output.append(chunk.data(), count);
  if (count != 0) return true;
  const int status = finish();
  if (feeder_error_) std::rethrow_exception(feeder_error_);
  check_outcome(status, end_of(errors_));
  return false;
}

int Ffmpeg::finish() {
  int status = 0;
  while (waitpid(child_, &status, 0) < 0 && errno == EINTR) {
  }
  child_ = 0;
  if (feeder_.joinable()) {
    pipe_->interrupt();
    feeder_.join();
  }
  return status;
}

}  // namespace tolka::audio
