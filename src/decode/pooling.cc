#include "decode/scoring.h"

#include <algorithm>
#include <cmath>

#include "decode/sources.h"
#include "model/estimator.h"
#include "ops/pool.h"

namespace tolka::decode {
namespace {

bool are_alike(const Request& first, const Request& second) {
  return have_like_sources(first, second) && first.encoding().poolings == second.encoding().poolings &&
         first.encoding().texts.empty() == second.encoding().texts.empty();
}

Index tokens_of(const Request& request, const model::Config& config) {
  Index tokens = source_length(request, config);
  for (const std::vector<int>& text : request.encoding().texts) tokens += static_cast<Index>(text.size());
  return tokens;
}

// A row for each request.
Tensor pool_sources(const model::Transformer& model, const Queue& requests) {
  ops::Backend& backend = model.backend();
  Sources sources;
  for (const Request& request : requests) sources.add(request, model.config());
  const Tensor states = sources.encode(model, DType::kFloat32);
  return ops::pool(backend, requests.front().encoding().poolings, backend.staged(sources.packed().spans()),
                   states);
}

// A row for each triple. One request may have more texts than a pass should take.
Tensor estimate_triples(const model::Transformer& model, const Queue& requests) {
  ops::Backend& backend = model.backend();
  std::vector<const std::vector<int>*> texts;
  std::vector<ops::Triple> triples;
  for (const Request& request : requests) {
    const auto first = static_cast<int>(texts.size());
    for (const auto& [translation, source, reference] : request.encoding().triples)
      triples.push_back({first + translation, first + source, first + reference});
    for (const std::vector<int>& text : request.encoding().texts) texts.push_back(&text);
  }
  const Tensor vectors =
      backend.temporary(static_cast<Index>(texts.size()), model.config().width, DType::kFloat32);
  backend.clear(vectors.data, vectors.rows * vectors.cols * size_of(vectors.dtype));
  for (Index next = 0; next < vectors.rows;) {
    const Index first = next;
    model::PackedSequences packed;
    while (next < vectors.rows && packed.rows() < 2 * backend.traits().chunk_tokens)
      packed.add(*texts[next++]);
    model::add_text_vectors(model, packed.stage(backend), backend.staged(packed.spans()),
                            vectors.slice(first, next - first));
  }
  const auto count = static_cast<Index>(triples.size());
  triples.resize(backend.padded_rows(count));
  return model::estimate(model, vectors, backend.staged(triples)).slice(0, count);
}

class Chunk {
 public:
  // Takes its requests from the queue, and starts their work.
  Chunk(const model::Transformer& model, Queue& waiting) : backend_(&model.backend()) {
    Index rows = 0;
    do {
      rows += tokens_of(waiting.front(), model.config());
      requests_.push_back(std::move(waiting.front()));
      waiting.pop_front();
    } while (!waiting.empty() && rows < backend_->traits().chunk_tokens &&
             are_alike(waiting.front(), requests_.front()));
    try {
      pooled_ =
          (requests_.front().encoding().texts.empty() ? pool_sources : estimate_triples)(model, requests_);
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
    Index row = 0;
    for (const Request& request : requests_) {
      const Index rows = std::max<Index>(static_cast<Index>(request.encoding().triples.size()), 1);
      request.finish(result_of(row, rows));
      row += rows;
    }
  }

 private:
  Result result_of(Index row, Index rows) const {
    Result result;
    try {
      if (error_) std::rethrow_exception(error_);
      const auto first = values_.begin() + row * pooled_.cols;
      if (!std::all_of(first, first + rows * pooled_.cols, [](float value) { return std::isfinite(value); }))
        std::rethrow_exception(not_a_number());
      result.states.assign(first, first + rows * pooled_.cols);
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
