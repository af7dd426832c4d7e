#include "decode/scoring.h"

#include <cmath>
#include <numeric>

#include "model/packed_sequences.h"

namespace tolka::decode {
namespace {

// The log-probability of each target token of the first `count` requests.
std::vector<float> score_tokens(const model::Transformer& model, int start_token, const Queue& requests,
                                size_t count) {
  model::PackedSequences sources;
  model::PackedSequences inputs;
  std::vector<int> targets;
  for (size_t i = 0; i < count; ++i) {
    const std::vector<int>& target = requests[i].target;
    std::vector<int> input{start_token};
    input.insert(input.end(), target.begin(), target.end() - 1);
    sources.add(requests[i].source);
    inputs.add(input);
    targets.insert(targets.end(), target.begin(), target.end());
  }
  ops::Backend& backend = model.backend();
  model::Pass pass = inputs.stage(backend);
  pass.encoded = model.encode(sources.stage(backend));
  pass.cross = inputs.attending_to(backend, sources);
  const Tensor scores = ops::token_scores(backend, model.decode(pass), model.output_layer(),
                                          model::stage_by_row(backend, targets, 0));
  std::vector<float> result(targets.size());
  backend.download(result.data(), scores.data, static_cast<Index>(result.size() * sizeof(float)));
  return result;
}

}  // namespace

void score_chunk(const model::Transformer& model, int start_token, Queue& waiting) {
  size_t count = 0;
  for (Index tokens = 0; count < waiting.size() && tokens < model.backend().traits().chunk_tokens; ++count) {
    tokens += static_cast<Index>(std::max(waiting[count].source.size(), waiting[count].target.size()));
  }
  std::vector<float> scores;
  std::exception_ptr error;
  try {
    scores = score_tokens(model, start_token, waiting, count);
  } catch (...) {
    error = std::current_exception();
  }
  for (const float* next = scores.data(); count > 0; --count, waiting.pop_front()) {
    Request& request = waiting.front();
    if (error) {
      request.fail_with(error);
      continue;
    }
    const double sum = std::accumulate(next, next + request.target.size(), 0.0);
    next += request.target.size();
    request.target.pop_back();
    request.finish(std::isnan(sum)
                       ? Result{{}, 0, false, not_a_number()}
                       : Result{std::move(request.target), static_cast<float>(sum), false, nullptr});
  }
}

}  // namespace tolka::decode
