#pragma once

#include <condition_variable>
#include <thread>

#include "api/speech/sound.h"
#include "api/speech/window_transcript.h"

namespace tolka::api {

// The transcription of one sound, which starts at once. One thread reads the sound and cuts it into windows.
// Each window then has a thread that waits for its requests, so that the scheduler batches those of all
// windows and all sounds. A window needs nothing of the one before it but its language.
class BatchedTranscription {
 public:
  // `open` runs on the reading thread. What it throws becomes the transcript's error.
  BatchedTranscription(SpeechTask task, std::function<Sound()> open);
  BatchedTranscription(const BatchedTranscription&) = delete;
  BatchedTranscription& operator=(const BatchedTranscription&) = delete;
  ~BatchedTranscription() { stop(); }

  // Waits for the windows in order, and calls the options' callbacks on this thread.
  Transcript finish(const TranscribeOptions& options);

 private:
  struct Job {
    std::thread thread;
    std::future<Transcript> result;
    double end = 0;  // In seconds.
  };

  void read(const std::function<Sound()>& open);
  void start(audio::SpeechWindow window, bool timestamps);
  std::optional<Transcript> next(const TranscribeOptions& options);
  void stop();

  SpeechTask task_;
  std::shared_future<WindowDecoder::Language> language_;  // After the last window that was started.
  std::atomic<bool> is_stopping_{false};

  std::mutex mutex_;  // Guards what follows.
  std::condition_variable changed_;
  std::optional<Sound> sound_;
  std::deque<Job> jobs_;
  Index running_ = 0;
  bool has_read_all_ = false;
  std::exception_ptr read_error_;
  double seconds_done_ = 0;
  std::thread reader_;
};

}  // namespace tolka::api
