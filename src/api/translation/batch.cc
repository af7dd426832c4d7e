#include "api/translation/batch.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <utility>

#include "api/translation/raw_search.h"
#include "api/translation/reranking.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

class Batch : public std::enable_shared_from_this<Batch> {
 public:
  Batch(std::shared_ptr<const Searcher> searcher, std::vector<documents::Passage> passages, Pace pace,
        BatchDone done)
      : searcher_(std::move(searcher)),
        passages_(std::move(passages)),
        pace_(std::move(pace)),
        done_(std::move(done)),
        results_(passages_.size()) {}

  // Starts as many tasks as the window allows, and ends the batch if it is over.
  void fill() {
    std::unique_lock lock(mutex_);
    while (!error_ && has_more() && running_ < std::max<size_t>(pace_.window(), 1)) {
      ++running_;
      std::shared_ptr<Task> task;
      try {
        task = next_task();
      } catch (...) {
        error_ = std::current_exception();
        --running_;
        break;
      }
      lock.unlock();
      guarded([&] { begin(task); });
      lock.lock();
    }
    if (running_ > 0 || (has_more() && !error_) || !done_) return;
    const BatchDone done = std::exchange(done_, nullptr);
    lock.unlock();
    done(std::move(results_), error_);
  }

 private:
  struct OpenPassage {
    size_t index = 0;
    std::shared_ptr<const Searcher> searcher;
    std::optional<PassageJob> job;  // Absent if it goes to the model as it is.
    std::string raw_text;
    size_t task_count = 1;
    std::atomic<size_t> unfinished{0};
  };
  // One sentence, or the whole of a passage that is raw or has none.
  struct Task {
    std::shared_ptr<OpenPassage> passage;
    size_t sentence = 0;
    std::optional<SentenceJob> job;
  };

  bool has_more() const { return open_ || next_passage_ < passages_.size(); }

  std::shared_ptr<OpenPassage> open(size_t index) {
    auto opened = std::make_shared<OpenPassage>();
    opened->index = index;
    opened->searcher = searcher_;
    documents::Passage& passage = passages_[index];
    // A text, but no document, may start with a tag that names its target language.
    if (passage.line == 0 && !passage.content.empty()) {
      std::string& whole = passage.content.front().text;
      std::string_view text = whole;
      Direction direction = searcher_->direction();
      searcher_->engine().directions.take_own_tag(text, direction);
      if (text.size() < whole.size()) {
        opened->searcher =
            std::make_shared<Searcher>(searcher_->engine(), std::move(direction), searcher_->options());
        whole = std::string(searcher_->options().raw ? text : text::trim_left(text));
      }
    }
    if (is_raw(*opened->searcher)) {
      require<OptionError>(passage.line == 0,
                           "a document needs a translator that has a tokenizer; a model of several tasks "
                           "needs the target language (--to)");
      opened->raw_text = text_of(passage.content);
    } else {
      const PassageJob& job = opened->job.emplace(opened->searcher, std::move(passage));
      opened->task_count = std::max<size_t>(job.sentence_count(), 1);
    }
    opened->unfinished = opened->task_count;
    return opened;
  }

  std::shared_ptr<Task> next_task() {
    if (!open_) {
      open_ = open(next_passage_++);
      next_sentence_ = 0;
    }
    auto task = std::make_shared<Task>();
    task->passage = open_;
    task->sentence = next_sentence_++;
    if (next_sentence_ == open_->task_count) open_ = nullptr;
    return task;
  }

  // What it throws ends its task.
  template <typename Work>
  void guarded(const Work& work) {
    try {
      work();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!error_) error_ = std::current_exception();
      --running_;
    }
  }

  // What a model's thread calls with a task's results, so that the task goes on with `step`.
  template <typename Results>
  std::function<void(Results, std::exception_ptr)> then(const std::shared_ptr<Task>& task,
                                                        void (Batch::*step)(const std::shared_ptr<Task>&,
                                                                            Results)) {
    return [self = shared_from_this(), task, step](Results results, std::exception_ptr error) {
      auto work = [self, task, step, results = std::move(results), error = std::move(error)]() mutable {
        self->guarded([&] {
          if (error) std::rethrow_exception(error);
          (*self.*step)(task, std::move(results));
        });
        self->fill();
      };
      self->pace_.post ? self->pace_.post(std::move(work)) : work();
    };
  }

  void begin(const std::shared_ptr<Task>& task) {
    OpenPassage& passage = *task->passage;
    if (!passage.job) return search_raw(passage.searcher, passage.raw_text, then(task, &Batch::receive));
    if (passage.job->sentence_count() == 0) return finish(passage.index, passage.job->finish());
    task->job.emplace(passage.job->job_for(task->sentence));
    go_on(task);
  }

  void receive(const std::shared_ptr<Task>& task, std::vector<Hypothesis> hypotheses) {
    const std::string& text = task->passage->raw_text;
    if (!task->job) return choose(task, text, raw_candidates(text, std::move(hypotheses)));
    task->job->receive(std::move(hypotheses));
    go_on(task);
  }

  void go_on(const std::shared_ptr<Task>& task) {
    if (task->job->wants_search()) return task->job->search(then(task, &Batch::receive));
    choose(task, reranks() ? task->job->source() : "", task->job->results());
  }

  bool reranks() const { return searcher_->engine().metric != nullptr; }

  void choose(const std::shared_ptr<Task>& task, const std::string& source,
              std::vector<TranslatedSentence> candidates) {
    if (!reranks() || text::is_blank(source)) return settle(task, std::move(candidates));
    rerank(task->passage->searcher, source, std::move(candidates), then(task, &Batch::settle));
  }

  void settle(const std::shared_ptr<Task>& task, std::vector<TranslatedSentence> results) {
    OpenPassage& passage = *task->passage;
    if (!task->job) return finish(passage.index, raw_result(std::move(results)));
    passage.job->set_results(task->sentence, std::move(results));
    if (--passage.unfinished == 0) return finish(passage.index, passage.job->finish());
    const std::lock_guard lock(mutex_);
    --running_;
  }

  void finish(size_t index, TranslatedPassage result) {
    results_[index] = std::move(result);
    if (pace_.on_progress) pace_.on_progress(++finished_);
    const std::lock_guard lock(mutex_);
    --running_;
  }

  std::shared_ptr<const Searcher> searcher_;
  std::vector<documents::Passage> passages_;
  Pace pace_;
  BatchDone done_;
  std::vector<TranslatedPassage> results_;
  std::atomic<size_t> finished_{0};

  std::mutex mutex_;  // Guards the rest, and `done_`.
  size_t next_passage_ = 0;
  std::shared_ptr<OpenPassage> open_;  // That has tasks left to start.
  size_t next_sentence_ = 0;
  size_t running_ = 0;
  std::exception_ptr error_;
};

struct Mailbox {
  std::mutex mutex;
  std::condition_variable has_work;
  std::deque<std::function<void()>> work;
};

}  // namespace

void start_batch(std::shared_ptr<const Searcher> searcher, std::vector<documents::Passage> passages,
                 Pace pace, BatchDone done) {
  std::make_shared<Batch>(std::move(searcher), std::move(passages), std::move(pace), std::move(done))->fill();
}

std::vector<TranslatedPassage> run_batch(std::shared_ptr<const Searcher> searcher,
                                         std::vector<documents::Passage> passages, Pace pace) {
  const auto mailbox = std::make_shared<Mailbox>();
  pace.post = [mailbox](std::function<void()> work) {
    const std::lock_guard lock(mailbox->mutex);
    mailbox->work.push_back(std::move(work));
    mailbox->has_work.notify_one();
  };
  std::optional<std::vector<TranslatedPassage>> results;
  std::exception_ptr failure;
  start_batch(std::move(searcher), std::move(passages), std::move(pace),
              [&](std::vector<TranslatedPassage> all, std::exception_ptr error) {
                results = std::move(all);
                failure = std::move(error);
              });
  while (!results) {
    std::unique_lock lock(mailbox->mutex);
    mailbox->has_work.wait(lock, [&] { return !mailbox->work.empty(); });
    const std::deque<std::function<void()>> arrived = std::exchange(mailbox->work, {});
    lock.unlock();
    for (const std::function<void()>& work : arrived) work();
  }
  if (failure) std::rethrow_exception(failure);
  return std::move(*results);
}

}  // namespace tolka::api
