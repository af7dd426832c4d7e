#include "decode/stepper.h"

#include <algorithm>
#include <cstring>

#include "ops/copy_rows.h"
#include "ops/sampling.h"

namespace tolka::decode {
namespace {

template <typename T>
constexpr Index kInts = sizeof(T) / sizeof(int);

constexpr Index kPlanIntsPerRow =
    kInts<ops::StepRow> + 2 + 2 * kInts<ops::AttentionSpan> + kInts<ops::StepRequest> + kInts<ops::Draw>;

Index power_of_two_from(Index count) {
  Index power = 1;
  while (power < count) power *= 2;
  return power;
}

}  // namespace

Stepper::Stepper(const model::Transformer& model, const model::TokenRules& rules, Index lanes, Index cells)
    : model_(model),
      backend_(model.backend()),
      rules_(rules),
      lanes_(lanes),
      positions_(model.config().max_positions),
      cache_(model.make_cache(cells)),
      state_{backend_.zeros(lanes, kInts<ops::Lane>, DType::kInt32),
             backend_.zeros(lanes, positions_, DType::kInt32)},
      choices_(Tensor::over(backend_.allocate_visible(2 * lanes * Index{sizeof(ops::Choice)}), 2 * lanes,
                            kInts<ops::Choice>, DType::kInt32)),
      device_plan_(backend_.zeros(backend_.bucket(lanes) * kPlanIntsPerRow, 1, DType::kInt32)) {
  if (model.config().encoder.layers > 0) source_cells_ = backend_.zeros(lanes * positions_, 1, DType::kInt32);
  if (!rules.banned.empty()) banned_ = backend_.constant(rules.banned);
}

Stepper::~Stepper() {
  backend_.forget_repeats();
}

void Stepper::encode(const model::PackedSequences& sources, const std::vector<int>& cells,
                     const std::vector<int>& first_lanes) {
  std::vector<int> places;
  for (size_t i = 0; i < first_lanes.size(); ++i) {
    for (int j = 0; j < sources.spans()[i].keys; ++j) places.push_back(first_lanes[i] * positions_ + j);
  }
  const Tensor staged_cells = model::stage_by_row(backend_, cells, ops::kNone);
  ops::copy_rows(backend_, staged_cells, source_cells_, model::stage_by_row(backend_, places, ops::kNone));
  model_.remember(model_.encode(sources.stage(backend_)), cache_, staged_cells);
}

void Stepper::prefill(const std::vector<Stretch>& stretches, const std::vector<int>& tokens,
                      const std::vector<int>& cells) {
  std::vector<ops::AttentionSpan> spans;
  std::vector<int> positions;
  std::vector<int> places;
  model::Pass pass;
  for (const Stretch& stretch : stretches) {
    const int end = stretch.first + stretch.length;
    spans.push_back({static_cast<int>(positions.size()), stretch.length, stretch.lane * positions_, end});
    for (int position = stretch.first; position < end; ++position) {
      positions.push_back(position);
      places.push_back(stretch.lane * positions_ + position);
    }
    pass.self.max_queries = std::max(pass.self.max_queries, stretch.length);
    pass.self.max_keys = std::max(pass.self.max_keys, end);
  }
  pass.self.cells = Tensor::over(state_.history.owner, lanes_ * positions_, 1, DType::kInt32);
  ops::copy_rows(backend_, model::stage_by_row(backend_, cells, ops::kNone), pass.self.cells,
                 model::stage_by_row(backend_, places, ops::kNone));
  pass.self.spans = backend_.staged(spans);
  pass.tokens = model::stage_by_row(backend_, tokens, 0);
  pass.positions = model::stage_by_row(backend_, positions, 0);
  pass.cache = &cache_;
  model_.decode(pass);
}

void Stepper::begin(int slot) {
  slot_ = slot;
  plan_.rows.clear();
  plan_.positions.clear();
  plan_.bans.clear();
  plan_.self_spans.clear();
  plan_.cross_spans.clear();
  plan_.requests.clear();
  plan_.draws.clear();
  plan_.widest_beam = 1;
  plan_.samples = false;
}

void Stepper::add(const Entry& entry) {
  const model::SearchOptions& search = entry.search;
  const model::Sampling& sampling = search.sampling;
  const bool samples = sampling.temperature > 0;
  const int chosen = entry.settled + entry.position;
  const int position = entry.prefilled + entry.position;
  const auto first_row = static_cast<int>(plan_.rows.size());
  for (int i = 0; i < entry.rows; ++i) {
    const int lane = entry.first_lane + i;
    plan_.rows.push_back({lane, entry.cells[i], entry.position == 0 ? entry.first_token : ops::kNone});
    plan_.positions.push_back(position);
    plan_.bans.push_back(chosen < search.min_length ? rules_.end : ops::kNone);
    plan_.self_spans.push_back({first_row + i, 1, lane * positions_, position + 1});
    plan_.draws.push_back({sampling.temperature, sampling.top_k, sampling.top_p,
                           samples ? ops::uniform_at(sampling.seed, chosen) : 0});
  }
  plan_.cross_spans.push_back({first_row, entry.rows, entry.first_lane * positions_, entry.source_length});
  plan_.requests.push_back({first_row, entry.rows, entry.first_lane, search.beam,
                            static_cast<int>(slot_ * lanes_ + entry.first_lane), entry.position,
                            search.max_length - entry.settled, rules_.appends_end ? 1 : 0, search.stop_rule,
                            search.length_penalty, entry.prefilled, entry.first_score});
  plan_.samples = plan_.samples || samples;
  plan_.widest_beam = std::max(plan_.widest_beam, search.beam);
}

// Adds records to the upload, filled up to `count` with spares, and returns where they will be on the device.
template <typename T>
Tensor Stepper::append(const std::vector<T>& records, Index count, const T& spare) {
  const auto first = static_cast<Index>(host_plan_.size());
  host_plan_.resize(first + count * kInts<T>);
  std::memcpy(&host_plan_[first], records.data(), records.size() * sizeof(T));
  for (auto i = static_cast<Index>(records.size()); i < count; ++i) {
    std::memcpy(&host_plan_[first + i * kInts<T>], &spare, sizeof(T));
  }
  return {device_plan_.owner, device_plan_.row(first), DType::kInt32, count, kInts<T>, kInts<T>};
}

void Stepper::launch() {
  const Index rows = backend_.bucket(static_cast<Index>(plan_.rows.size()));
  // Spare requests cost next to nothing, so their count is rounded coarsely, for the sake of few graphs.
  const Index requests = std::min(rows, power_of_two_from(static_cast<Index>(plan_.requests.size())));
  const int beam = plan_.widest_beam;

  host_plan_.clear();
  model::Pass pass;
  pass.cache = &cache_;
  pass.self = {append(plan_.self_spans, rows, {}), state_.history, 1, positions_};
  pass.cross = {append(plan_.cross_spans, requests, {}), source_cells_, beam, positions_};
  pass.positions = append(plan_.positions, rows, 0);
  const ops::Bans bans{banned_, append(plan_.bans, rows, ops::kSpareRow), rules_.renormalize};
  const Tensor step_rows = append(plan_.rows, rows, {ops::kNone, 0, 0});
  const Tensor step_requests = append(plan_.requests, requests, {});
  const Tensor draws = plan_.samples ? append(plan_.draws, rows, {}) : Tensor();
  backend_.upload(device_plan_.data, host_plan_.data(), static_cast<Index>(host_plan_.size() * sizeof(int)));

  backend_.repeat({rows, requests, plan_.samples ? -beam : beam}, [&] {
    pass.tokens = ops::begin_step(backend_, state_, step_rows, pass.positions);
    const Tensor candidates = ops::top_tokens(backend_, model_.decode(pass), model_.output_layer(), bans,
                                              beam == 1 ? 1 : beam + 1, draws);
    backend_.run(ops::SearchStep{&state_, step_requests, candidates, rules_.end, choices_});
    pass.tokens = {};
  });
  backend_.mark(slot_);
}

const ops::Choice* Stepper::wait(int slot) {
  backend_.wait(slot);
  return choices_.row<ops::Choice>(slot * lanes_);
}

}  // namespace tolka::decode
