#include "decode/scoring.h"

#include <algorithm>
#include <cmath>

#include "decode/sources.h"
#include "ops/pool.h"

namespace tolka::decode {
namespace {

bool are_alike(const Request& first, const Request& second) {
  return have_like_sources(first, second) && first.encoding().poolings == second.encoding().poolings;
}

class Chunk {
 public:
  // Takes its requests from the queue, and starts their work.
  Chunk(const model::Transformer& model, Queue& waiting) : backend_(&model.backend()) {
    Index rows = 0;
    do {
      rows += source_length(waiting.front(), model.config());
      requests_.push_back(std::move(waiting.front()));
      waiting.pop_front();
    } while (!waiting.empty() && rows < backend_->traits().chunk_tokens &&
             are_alike(waiting.front(), requests_.front()));
    try {
      Sources sources;
      for (const Request& request : requests_) sources.add(request, model.config());
      const Tensor states = sources.encode(model, DType::kFloat32);
      pooled_ = ops::pool(*backend_, requests_.front().encoding().poolings,
                          backend_->staged(sources.packed().spans()), states);
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  void download() {
    try {
      if (!error_) values_ = backend_->floats_of(pooled_);
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  void finish() const {
    for (size_t i = 0; i < requests_.size(); ++i) requests_[i].finish(result_of(static_cast<Index>(i)));
  }

 private:
  Result result_of(Index row) const {
    Result result;
    try {
      if (error_) std::rethrow_exception(error_);
      const auto first = values_.begin() + row * pooled_.cols;
      if (!std::all_of(first, first + pooled_.cols, [](float value) { return std::isfinite(value); }))
        std::rethrow_exception(not_a_number());
      result.states.assign(first, first + pooled_.cols);
    } catch (...) {
      result.error = std::current_exception();
    }
    return result;
  }

  ops::Backend* backend_;
  Queue requests_;
  Tensor pooled_;
  std::vector<float> values_;
  std::exception_ptr error_;
};

bool is_next_wanted(const Queue& waiting) {
  return !waiting.empty() && !waiting.front().encoding().poolings.empty() &&
         !(waiting.front().is_cancelled && waiting.front().is_cancelled());
}

}  // namespace

void pool_chunks(const model::Transformer& model, Queue& waiting) {
  // Then the scheduler looks at its inbox again.
  const int most_chunks = model.backend().traits().asynchronous ? 16 : 1;
  std::optional<Chunk> running(std::in_place, model, waiting);
  for (int count = 1; running; ++count) {
    running->download();
    const Chunk done = std::move(*running);
    running.reset();
    if (count < most_chunks && is_next_wanted(waiting)) running.emplace(model, waiting);
    done.finish();
  }
}

}  // namespace tolka::decode
