#include "api/speech/batched_transcription.h"

#include <utility>

#include "core/thread_pool.h"

namespace tolka::api {
namespace {

using Language = WindowDecoder::Language;

constexpr std::chrono::milliseconds kCancelInterval(20);
// How many batches may be done ahead of a slow window, or of a slow reader of the text.
constexpr Index kBatchesAhead = 8;

}  // namespace

BatchedTranscription::BatchedTranscription(SpeechTask task, std::function<Sound()> open)
    : task_(std::move(task)) {
  task_.is_cancelled = [this] { return is_stopping_.load(); };
  std::promise<Language> given;
  given.set_value(task_.prompts.given_language());
  language_ = given.get_future();
  reader_ = start_thread([this, open = std::move(open)] {
    std::exception_ptr error;
    try {
      read(open);
    } catch (...) {
      error = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    read_error_ = error;
    has_read_all_ = true;
    changed_.notify_all();
  });
}

void BatchedTranscription::read(const std::function<Sound()>& open) {
  Sound sound = open();
  std::unique_lock lock(mutex_);
  sound_ = std::move(sound);
  lock.unlock();
  audio::SpeechWindows windows(
      [this](std::vector<float>& samples) { return !is_stopping_ && sound_->read(samples); },
      task_.window_frames(), sound_->is_live());
  const Replicas& replicas = task_.model.replicas;
  // A GPU must not wait while the host makes features and aligns words.
  const Index most = replicas.batch_size() * (replicas.traits().asynchronous ? 2 : 1);
  bool follows_full = false;
  while (std::optional<audio::SpeechWindow> window = windows.next()) {
    const bool is_whole = !std::exchange(follows_full, windows.was_full()) && !follows_full;
    lock.lock();
    // One window may always run, so that no sound starves, and none waits for another's windows to end.
    changed_.wait(lock, [&] {
      return is_stopping_ || ((running_ == 0 || task_.model.windows_under_way < most) &&
                              static_cast<Index>(jobs_.size()) < kBatchesAhead * most);
    });
    if (is_stopping_) return;
    start(std::move(*window), task_.timestamps || !is_whole);
    lock.unlock();
  }
}

// The mutex is held.
void BatchedTranscription::start(audio::SpeechWindow window, bool timestamps) {
  const double end = seconds_of(window.back().position + 1);
  std::promise<Language> later;
  std::shared_future<Language> earlier = std::exchange(language_, later.get_future());
  // If the window fails, its promise is broken, and those after it fail too.
  const auto work = std::make_shared<std::packaged_task<Transcript()>>(
      [this, timestamps, earlier, later = std::move(later), window = std::move(window)]() mutable {
        std::promise<Language> own_later = std::move(later);
        const audio::SpeechWindow own_window = std::move(window);
        return transcribe_window(
            task_, own_window, timestamps, [&] { return earlier.get(); },
            [&](Language language) { own_later.set_value(language); });
      });
  Job job{{}, work->get_future(), end};
  job.thread = start_thread([this, work] {
    (*work)();
    const std::lock_guard lock(mutex_);
    --running_;
    --task_.model.windows_under_way;
    changed_.notify_all();
  });
  ++running_;
  ++task_.model.windows_under_way;
  jobs_.push_back(std::move(job));
}

// None after the last window.
std::optional<Transcript> BatchedTranscription::next(const TranscribeOptions& options) {
  const auto is_ready = [&] {
    if (jobs_.empty()) return has_read_all_;
    return jobs_.front().result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  std::unique_lock lock(mutex_, std::defer_lock);
  for (;; lock.unlock()) {
    if (options.is_cancelled && options.is_cancelled()) std::rethrow_exception(decode::cancelled());
    lock.lock();
    if (changed_.wait_for(lock, kCancelInterval, is_ready)) break;
  }
  if (jobs_.empty()) return std::nullopt;
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  changed_.notify_all();
  lock.unlock();
  job.thread.join();
  seconds_done_ = job.end;
  return job.result.get();
}

Transcript BatchedTranscription::finish(const TranscribeOptions& options) {
  Transcript transcript;
  transcript.language = task_.prompts.code_of(task_.prompts.given_language());
  bool is_wanted = true;
  while (std::optional<Transcript> part = is_wanted ? next(options) : std::nullopt) {
    for (size_t i = 0; options.on_segment && i < part->segments.size(); ++i) {
      is_wanted = options.on_segment(part->segments[i]);
      if (!is_wanted) part->segments.resize(i + 1);
    }
    append(std::move(*part), transcript);
    if (options.on_progress) options.on_progress(seconds_done_, sound_->seconds());
  }
  stop();
  if (sound_) sound_->describe(transcript);
  if (!is_wanted) transcript.error.clear();
  if (!read_error_ || !is_wanted) return transcript;
  try {
    std::rethrow_exception(read_error_);
  } catch (const Error& error) {
    transcript.error = error.what();
  }
  return transcript;
}

void BatchedTranscription::stop() {
  if (!reader_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
    if (sound_) sound_->interrupt();
    changed_.notify_all();
  }
  reader_.join();
  for (Job& job : jobs_) job.thread.join();
}

}  // namespace tolka::api
