#include "decode/scoring.h"

#include <cmath>
#include <numeric>

#include "model/packed_sequences.h"
#include "ops/copy_rows.h"

namespace tolka::decode {
namespace {

// The log-probability of each target token of the first `count` requests.
std::vector<float> score_tokens(const model::Transformer& model, int start_token, const Queue& requests,
                                size_t count) {
  const bool has_encoder = model.config().encoder.layers > 0;
  model::PackedSequences sources;
  model::PackedSequences inputs;
  std::vector<int> targets;
  std::vector<int> places;  // Of each input's target. Within a prompt there is none.
  for (size_t i = 0; i < count; ++i) {
    const std::vector<int>& target = requests[i].target;
    std::vector<int> input = has_encoder ? std::vector<int>{start_token} : requests[i].source;
    places.insert(places.end(), input.size() - 1, ops::kNone);
    for (size_t j = 0; j < target.size(); ++j) places.push_back(static_cast<int>(targets.size() + j));
    input.insert(input.end(), target.begin(), target.end() - 1);
    if (has_encoder) sources.add(requests[i].source);
    inputs.add(input);
    targets.insert(targets.end(), target.begin(), target.end());
  }
  ops::Backend& backend = model.backend();
  model::Pass pass = inputs.stage(backend);
  if (has_encoder) {
    pass.encoded = model.encode(sources.stage(backend));
    pass.cross = inputs.attending_to(backend, sources);
  }
  Tensor states = model.decode(pass);
  if (places.size() > targets.size()) {
    const Tensor wanted =
        backend.temporary(backend.bucket(static_cast<Index>(targets.size())), states.cols, states.dtype);
    ops::copy_rows(backend, states, wanted, model::stage_by_row(backend, places, ops::kNone));
    states = wanted;
  }
  const Tensor scores =
      ops::token_scores(backend, states, model.output_layer(), model::stage_by_row(backend, targets, 0));
  std::vector<float> result(targets.size());
  backend.download(result.data(), scores.data, static_cast<Index>(result.size() * sizeof(float)));
  return result;
}

}  // namespace

void score_chunk(const model::Transformer& model, int start_token, Queue& waiting) {
  const bool has_encoder = model.config().encoder.layers > 0;
  size_t count = 0;
  for (Index tokens = 0; count < waiting.size() && tokens < model.backend().traits().chunk_tokens; ++count) {
    const size_t source = waiting[count].source.size();
    const size_t target = waiting[count].target.size();
    tokens += static_cast<Index>(has_encoder ? std::max(source, target) : source + target - 1);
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
    if (has_encoder) request.target.pop_back();
    request.finish(std::isnan(sum)
                       ? Result{{}, 0, false, not_a_number()}
                       : Result{std::move(request.target), static_cast<float>(sum), false, nullptr});
  }
}

}  // namespace tolka::decode
