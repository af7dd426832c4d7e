#include "parallel/host_collectives.h"

#include <deque>
#include <utility>

#include "core/thread_pool.h"

namespace tolka::parallel {
namespace {

class HostCollectives : public ops::Collectives {
 public:
  HostCollectives(Ranks& ranks, ops::Backend& backend)
      : ranks_(ranks), backend_(backend), thread_(start_thread([this] { work(); })) {}
  HostCollectives(const HostCollectives&) = delete;
  HostCollectives& operator=(const HostCollectives&) = delete;
  ~HostCollectives() override {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  std::string name() const override { return ranks_.name(); }
  void all_reduce(const Tensor& values) override { start({values, true, true}); }
  void reduce_scatter(const Tensor& values) override { start({values, true, false}); }
  void all_gather(const Tensor& values) override { start({values, false, true}); }

  void finish() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return done_ == jobs_.size(); });
    if (error_) std::rethrow_exception(error_);
    done_ = 0;
    for (const Job& job : std::exchange(jobs_, {})) {
      if (!job.copy.empty())
        backend_.upload(job.values.data, job.copy.data(), job.values.rows * size_of(DType::kFloat32));
    }
  }

 private:
  struct Job {
    Tensor values;
    bool sums;
    bool gathers;
    std::vector<float> copy = {};
  };

  void start(Job job) {
    if (backend_.traits().asynchronous) job.copy = backend_.floats_of(job.values);
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
    changed_.notify_all();
  }

  void run(Job& job) {
    float* values = job.copy.empty() ? job.values.as<float>() : job.copy.data();
    const Index count = job.values.rows / ranks_.size();
    try {
      if (job.sums && !error_) ranks_.reduce_scatter(values, count);
      if (job.gathers && !error_) ranks_.all_gather(values, count);
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return stopping_ || done_ < jobs_.size(); });
      if (stopping_) return;
      Job& job = jobs_[done_];
      lock.unlock();
      run(job);
      lock.lock();
      ++done_;
      changed_.notify_all();
    }
  }

  Ranks& ranks_;
  ops::Backend& backend_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;  // Since the last finish().
  size_t done_ = 0;
  std::exception_ptr error_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<ops::Collectives> host_collectives(Ranks& ranks, ops::Backend& backend) {
  return std::make_unique<HostCollectives>(ranks, backend);
}

}  // namespace tolka::parallel
