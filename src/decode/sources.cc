#include "decode/sources.h"

#include "ops/copy_rows.h"

namespace tolka::decode {

int source_length(const Request& request, const model::Config& config) {
  if (request.kept_states) return static_cast<int>(request.kept_states->rows);
  if (request.encoded) return static_cast<int>(request.encoded->size() / config.width);
  if (request.sound) return static_cast<int>((request.sound->size() / config.mel_bins + 1) / 2);
  return static_cast<int>(request.source.size());
}

std::vector<int> prompt_of(const Request& request, const model::Config& config, int start_token) {
  if (!config.has_encoder()) return request.source;
  return request.prompt.empty() ? std::vector<int>{start_token} : request.prompt;
}

bool have_like_sources(const Request& first, const Request& second) {
  return !first.encoded == !second.encoded && !first.kept_states == !second.kept_states &&
         first.position_rows.empty() == second.position_rows.empty();
}

void Sources::add(const Request& request, const model::Config& config) {
  if (request.kept_states) {
    packed_.add(std::vector<int>(source_length(request, config)));
    kept_.push_back(*request.kept_states);
  } else if (request.encoded) {
    packed_.add(std::vector<int>(source_length(request, config)));
    encoded_.insert(encoded_.end(), request.encoded->begin(), request.encoded->end());
  } else if (request.sound) {
    packed_.add_sound(*request.sound, config);
  } else {
    packed_.add(request.source);
    position_rows_.insert(position_rows_.end(), request.position_rows.begin(), request.position_rows.end());
  }
}

Tensor Sources::join_kept(ops::Backend& backend) const {
  const Index rows = packed_.rows();
  if (kept_.size() == 1 && backend.padded_rows(rows) == rows) return kept_.front();
  Tensor states = backend.temporary(backend.padded_rows(rows), kept_.front().cols, kept_.front().dtype);
  for (size_t i = 0; i < kept_.size(); ++i)
    ops::copy_rows(backend, kept_[i], states.slice(packed_.spans()[i].first_query, kept_[i].rows));
  if (states.rows > rows)
    backend.clear(states.row(rows), (states.rows - rows) * states.cols * size_of(states.dtype));
  return states;
}

Tensor Sources::encode(const model::Transformer& model, std::optional<DType> type) const {
  ops::Backend& backend = model.backend();
  if (!kept_.empty()) return join_kept(backend);
  if (encoded_.empty()) {
    model::Pass pass = packed_.stage(backend);
    if (!position_rows_.empty()) pass.positions = model::stage_by_row(backend, position_rows_, 0);
    return model.encode(pass, type);
  }
  Tensor states =
      backend.temporary(backend.padded_rows(packed_.rows()), model.config().width, DType::kFloat32);
  backend.clear(states.data, states.rows * states.cols * size_of(states.dtype));
  backend.upload(states.data, encoded_.data(), static_cast<Index>(encoded_.size() * sizeof(float)));
  return states;
}

}  // namespace tolka::decode
