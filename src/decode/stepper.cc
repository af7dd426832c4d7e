#include "decode/stepper.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "ops/copy_rows.h"
#include "ops/steering.h"

namespace tolka::decode {
namespace {

template <typename T>
constexpr Index kInts = sizeof(T) / sizeof(int);

constexpr Index kPlanIntsPerRow = kInts<ops::SteeredRow> + kInts<ops::StepRow> + 2 +
                                  3 * kInts<ops::AttentionSpan> + kInts<ops::StepRequest> + kInts<ops::Draw>;

Index power_of_two_from(Index count) {
  Index power = 1;
  while (power < count) power *= 2;
  return power;
}

template <typename... Vectors>
void clear_all(Vectors&... vectors) {
  (vectors.clear(), ...);
}

}  // namespace

Stepper::Stepper(const Ensemble& models, const model::TokenRules& rules, Index lanes, Index cells)
    : models_(models),
      backend_(models.backend()),
      rules_(rules),
      lanes_(lanes),
      positions_(models.config().max_positions),
      source_positions_(models.config().source_positions()),
      state_{backend_.zeros(lanes, kInts<ops::Lane>, DType::kInt32),
             backend_.zeros(lanes, positions_, DType::kInt32), backend_.zeros(cells, 1, DType::kInt32)},
      choices_(Tensor::over(backend_.allocate_visible(2 * lanes * Index{sizeof(ops::Choice)}), 2 * lanes,
                            kInts<ops::Choice>, DType::kInt32)),
      programs_(Index{1} << 20, [this](Index bytes) { return backend_.allocate(bytes); }),
      empty_program_(Steering::upload(backend_, {}, {}, programs_)),
      device_plan_(backend_.zeros(backend_.bucket(lanes) * kPlanIntsPerRow, 1, DType::kInt32)) {
  for (const Ensemble::Member& member : models.members()) caches_.push_back(member.model->make_cache(cells));
  if (models.config().has_encoder())
    source_cells_ = backend_.zeros(lanes * source_positions_, 1, DType::kInt32);
  if (!rules.banned.empty()) banned_ = backend_.constant(rules.banned);
}

Stepper::~Stepper() {
  backend_.forget_repeats();
}

Tensor Stepper::flat_history() const {
  return Tensor::over(state_.history.owner, lanes_ * positions_, 1, DType::kInt32);
}

void Stepper::encode(const Sources& sources, const std::vector<int>& cells,
                     const std::vector<int>& first_lanes) {
  std::vector<int> places;
  for (size_t i = 0; i < first_lanes.size(); ++i) {
    for (int j = 0; j < sources.packed().spans()[i].keys; ++j)
      places.push_back(first_lanes[i] * source_positions_ + j);
  }
  const Tensor staged_cells = model::stage_by_row(backend_, cells, ops::kNone);
  ops::copy_rows(backend_, staged_cells, source_cells_, model::stage_by_row(backend_, places, ops::kNone));
  const auto body = [&] {
    for (size_t i = 0; i < caches_.size(); ++i) {
      const model::Transformer& model = *models_.members()[i].model;
      model.remember(sources.encode(model), caches_[i], staged_cells);
    }
  };
  if (!std::exchange(has_encoded_, true)) backend_.prepare(body);
  body();
}

void Stepper::prefill(const std::vector<Stretch>& stretches, const std::vector<int>& tokens,
                      const std::vector<int>& cells) {
  std::vector<ops::AttentionSpan> spans;
  std::vector<ops::AttentionSpan> cross_spans;
  std::vector<int> positions;
  std::vector<int> places;
  model::Pass pass;
  for (const Stretch& stretch : stretches) {
    const int end = stretch.first + stretch.length;
    const auto row = static_cast<int>(positions.size());
    spans.push_back({row, stretch.length, stretch.lane * positions_, end});
    cross_spans.push_back({row, stretch.length, stretch.lane * source_positions_, stretch.source_length});
    for (int position = stretch.first; position < end; ++position) {
      positions.push_back(position);
      places.push_back(stretch.lane * positions_ + position);
    }
    pass.self.max_queries = std::max(pass.self.max_queries, stretch.length);
    pass.self.max_keys = std::max(pass.self.max_keys, end);
  }
  const Tensor staged_cells = model::stage_by_row(backend_, cells, ops::kNone);
  pass.self.cells = flat_history();
  ops::copy_rows(backend_, staged_cells, pass.self.cells, model::stage_by_row(backend_, places, ops::kNone));
  pass.self.spans = backend_.staged(spans);
  if (source_cells_)
    pass.cross = {backend_.staged(cross_spans), source_cells_, pass.self.max_queries, source_positions_};
  pass.tokens = model::stage_by_row(backend_, tokens, 0);
  ops::copy_rows(backend_, pass.tokens, state_.cell_tokens, staged_cells);
  pass.positions = model::stage_by_row(backend_, positions, 0);
  for (size_t i = 0; i < caches_.size(); ++i) {
    pass.cache = &caches_[i];
    models_.members()[i].model->decode(pass);
  }
}

void Stepper::adopt(int lane, const std::vector<int>& cells) {
  backend_.upload(state_.history.row(lane), cells.data(), static_cast<Index>(cells.size() * sizeof(int)));
}

void Stepper::begin(int slot) {
  slot_ = slot;
  clear_all(plan_.steered_rows, plan_.rows, plan_.positions, plan_.bans, plan_.self_spans, plan_.cross_spans,
            plan_.aligned_spans, plan_.requests, plan_.draws, plan_.runs);
  plan_.widest_beam = plan_.most_keys = 1;
  plan_.samples = plan_.steers = false;
}

int Stepper::add(const Entry& entry) {
  const model::SearchOptions& search = entry.search;
  const model::Sampling& sampling = search.sampling;
  const bool samples = sampling.temperature > 0;
  const int chosen = entry.settled + entry.position;
  const int position = entry.prefilled + entry.position;
  const bool controlled = entry.steering.applies(chosen);
  const int* program = controlled ? entry.steering.program() : static_cast<const int*>(empty_program_.get());
  const auto first_row = static_cast<int>(plan_.rows.size());
  const ops::Ends ends = ends_of(rules_, search);
  // An end token within a prefix does not end the text.
  const bool is_forced =
      chosen < static_cast<int>(search.controls.prefix.size()) && search.controls.prefix_bias == 0;
  for (int i = 0; i < entry.rows; ++i) {
    const int lane = entry.first_lane + i;
    plan_.steered_rows.push_back(
        {program, lane, position, chosen, search.max_length - chosen,
         search.needs_alignments() ? alignments(slot_).row<float>(first_row + i) : nullptr, ends});
    plan_.rows.push_back({lane, entry.cells[i], entry.position == 0 ? entry.first_token : ops::kNone});
    plan_.positions.push_back(position);
    plan_.bans.push_back(chosen < search.min_length ? ends.tokens[0] : ops::kNone);
    plan_.self_spans.push_back({first_row + i, 1, lane * positions_, position + 1});
    plan_.draws.push_back({sampling.temperature, sampling.top_k, sampling.top_p,
                           samples ? ops::uniform_at(sampling.seed, chosen) : 0});
  }
  plan_.cross_spans.push_back(
      {first_row, entry.rows, entry.first_lane * source_positions_, entry.source_length});
  if (search.needs_alignments()) plan_.aligned_spans.push_back(plan_.cross_spans.back());
  plan_.requests.push_back(
      {first_row, entry.rows, entry.first_lane, search.beam,
       static_cast<int>(slot_ * lanes_ + entry.first_lane), entry.position, search.max_length - entry.settled,
       rules_.appends_end ? 1 : 0, search.stop_rule, search.length_penalty, entry.prefilled,
       entry.first_score,
       search.stop_rule == ops::StopRule::kWhenBestEnded ? search.hypotheses : search.enough_ended(),
       search.controls.required.empty() ? 0 : 1, is_forced ? kNoEnds : ends});

  const std::vector<ops::Weights>& gathered = entry.steering.gathered();
  const Run run{first_row, controlled || !models_.is_plain(), gathered.empty() ? nullptr : &gathered};
  if (plan_.runs.empty() || plan_.runs.back().steered != run.steered ||
      plan_.runs.back().gathered != run.gathered)
    plan_.runs.push_back(run);
  plan_.steers = plan_.steers || run.steered;
  plan_.samples = plan_.samples || samples;
  plan_.widest_beam = std::max(plan_.widest_beam, search.beam);
  plan_.most_keys = std::max(plan_.most_keys, position + 1);
  return first_row;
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

void Stepper::choose(const Run& run, Index rows, const std::vector<Tensor>& states, const Choosing& all) {
  const auto part = [&](const Tensor& tensor) { return tensor ? tensor.slice(run.first_row, rows) : tensor; };
  const ops::Bans bans{banned_, part(all.bans), rules_.renormalize};
  const auto count = static_cast<int>(all.candidates.cols / kInts<ops::Candidate>);
  if (!run.steered) {
    return backend_.run(ops::TopTokens{part(states.front()), models_.first().output_layer(), bans, count,
                                       part(all.candidates), part(all.draws)});
  }
  ops::SteeredTokens op{{},
                        &state_,
                        part(all.steered_rows),
                        bans,
                        run.gathered != nullptr,
                        count,
                        part(all.candidates),
                        part(all.progress),
                        part(all.draws)};
  for (size_t i = 0; i < states.size(); ++i) {
    const Ensemble::Member& member = models_.members()[i];
    ops::OutputLayer layer = member.model->output_layer();
    if (run.gathered != nullptr) layer.weights = &(*run.gathered)[i];
    op.members.push_back({part(states[i]), layer, member.weight});
  }
  backend_.run(op);
}

// For the sake of few graphs: all rows take one way, or a fixed number of the last ones are steered.
std::vector<Stepper::Run> Stepper::recorded_runs(Index rows) const {
  constexpr Index kSteeredRows = 512;
  const auto first = static_cast<int>(rows - kSteeredRows);
  const bool are_few =
      plan_.runs.size() == 2 && plan_.runs.back().steered && plan_.runs.back().first_row >= first;
  if (are_few && first >= kSteeredRows) return {{0, false, nullptr}, {first, true, nullptr}};
  return {{0, plan_.steers, nullptr}};
}

void Stepper::launch() {
  const bool recorded = backend_.traits().queued;
  const Index rows = backend_.bucket(static_cast<Index>(plan_.rows.size()));
  // Spare requests cost next to nothing, so their count is rounded coarsely, for the sake of few graphs.
  const Index requests = std::min(rows, power_of_two_from(static_cast<Index>(plan_.requests.size())));
  const int beam = plan_.widest_beam;
  const bool aligns = !plan_.aligned_spans.empty();
  if (recorded) plan_.runs = recorded_runs(rows);

  host_plan_.clear();
  Choosing choosing;
  // These hold pointers, and so go first.
  if (plan_.steers) choosing.steered_rows = append(plan_.steered_rows, rows, {});
  choosing.bans = append(plan_.bans, rows, ops::kSpareRow);
  if (plan_.samples) choosing.draws = append(plan_.draws, rows, {});
  model::Pass pass;
  pass.self = {append(plan_.self_spans, rows, {}), state_.history, 1,
               recorded ? positions_ : plan_.most_keys};
  pass.cross = {append(plan_.cross_spans, requests, {}), source_cells_, beam, source_positions_};
  if (aligns)
    pass.aligned = {append(plan_.aligned_spans, requests, {}), source_cells_, beam, source_positions_};
  pass.positions = append(plan_.positions, rows, 0);
  const Tensor step_rows = append(plan_.rows, rows, {ops::kNone, 0, 0});
  const Tensor step_requests = append(plan_.requests, requests, {});
  backend_.upload(device_plan_.data, host_plan_.data(), static_cast<Index>(host_plan_.size() * sizeof(int)));

  const Index form = (plan_.samples ? 1 : 0) + (plan_.steers ? 2 : 0) + (aligns ? 4 << slot_ : 0) +
                     (plan_.runs.size() > 1 ? 16 : 0);
  backend_.repeat({rows, requests, 32 * Index{beam} + form}, [&] {
    model::Pass own = pass;
    own.tokens = ops::begin_step(backend_, state_, step_rows, pass.positions);
    std::vector<Tensor> states;
    for (size_t i = 0; i < caches_.size(); ++i) {
      own.cache = &caches_[i];
      own.alignments = aligns && i == 0 ? alignments(slot_) : Tensor();
      states.push_back(models_.members()[i].model->decode(own));
    }
    Choosing all = choosing;
    all.candidates =
        backend_.temporary(rows, kInts<ops::Candidate> * (beam == 1 ? 1 : beam + 1), DType::kInt32);
    if (plan_.steers) all.progress = backend_.temporary(rows, kInts<ops::Progress>, DType::kInt32);
    for (size_t i = 0; i < plan_.runs.size(); ++i) {
      const Index end = i + 1 < plan_.runs.size() ? plan_.runs[i + 1].first_row : rows;
      choose(plan_.runs[i], end - plan_.runs[i].first_row, states, all);
    }
    backend_.run(ops::SearchStep{&state_, step_requests, all.candidates, choices_, all.progress});
  });
  backend_.mark(slot_);
}

const ops::Choice* Stepper::wait(int slot) {
  backend_.wait(slot);
  return choices_.row<ops::Choice>(slot * lanes_);
}

Tensor Stepper::alignments(int slot) {
  if (!alignments_) {
    const Index all = 2 * backend_.bucket(lanes_);
    alignments_ = Tensor::over(backend_.allocate_visible(all * source_positions_ * size_of(DType::kFloat32)),
                               all, source_positions_, DType::kFloat32);
  }
  return alignments_.slice(slot * alignments_.rows / 2, alignments_.rows / 2);
}

}  // namespace tolka::decode
