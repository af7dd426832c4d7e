#include "decode/model_runner.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "ops/copy_rows.h"
#include "ops/search/logits_processors.h"

namespace tolka::decode {
namespace {

template <typename T>
constexpr Index kInts = sizeof(T) / sizeof(int);

constexpr Index kInputIntsPerRow = kInts<ops::ProcessedRow> + kInts<ops::StepRow> + 3 +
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

ModelRunner::ModelRunner(const Ensemble& models, const model::TokenRules& rules, Index beam_slots,
                         Index slots)
    : models_(models),
      backend_(models.backend()),
      rules_(rules),
      beam_slots_(beam_slots),
      positions_(models.config().max_positions),
      source_positions_(models.config().source_positions()),
      state_{backend_.zeros(beam_slots, kInts<ops::BeamSlot>, DType::kInt32),
             backend_.zeros(beam_slots, positions_, DType::kInt32), backend_.zeros(slots, 1, DType::kInt32)},
      choices_(Tensor::over(backend_.allocate_visible(2 * beam_slots * Index{sizeof(ops::Choice)}),
                            2 * beam_slots, kInts<ops::Choice>, DType::kInt32)),
      programs_(Index{1} << 20, [this](Index bytes) { return backend_.allocate(bytes); }),
      empty_program_(LogitsProcessors::upload(backend_, {}, {}, programs_)),
      device_inputs_(backend_.zeros(backend_.padded_rows(beam_slots) * kInputIntsPerRow, 1, DType::kInt32)) {
  for (const Ensemble::Member& member : models.members())
    caches_.push_back(member.model->reserve_kv_cache(slots));
  if (models.config().has_encoder())
    source_slots_ = backend_.zeros(beam_slots * source_positions_, 1, DType::kInt32);
  if (!rules.banned.empty()) banned_ = backend_.constant(rules.banned);
}

ModelRunner::~ModelRunner() {
  backend_.clear_graphs();
}

Tensor ModelRunner::flat_slot_table() const {
  return Tensor::over(state_.slot_table.owner, beam_slots_ * positions_, 1, DType::kInt32);
}

void ModelRunner::encode(const Sources& sources, const std::vector<int>& slots,
                         const std::vector<int>& first_beam_slots) {
  std::vector<int> places;
  for (size_t i = 0; i < first_beam_slots.size(); ++i) {
    for (int j = 0; j < sources.packed().spans()[i].keys; ++j)
      places.push_back(first_beam_slots[i] * source_positions_ + j);
  }
  const Tensor staged_slots = model::stage_by_row(backend_, slots, ops::kNone);
  ops::copy_rows(backend_, staged_slots, source_slots_, model::stage_by_row(backend_, places, ops::kNone));
  const auto body = [&] {
    for (size_t i = 0; i < caches_.size(); ++i) {
      const model::Transformer& model = *models_.members()[i].model;
      model.store_cross_kv(sources.encode(model), caches_[i], staged_slots);
    }
  };
  if (!std::exchange(has_encoded_, true)) backend_.prepare(body);
  body();
}

bool ModelRunner::commit(Index slots) {
  for (size_t i = 0; i < caches_.size(); ++i) {
    if (!models_.members()[i].model->commit_kv_cache(caches_[i], slots)) return false;
  }
  return true;
}

void ModelRunner::adopt(int beam_slot, int first, const std::vector<int>& slots) {
  backend_.upload(state_.slot_table.row<int>(beam_slot) + first, slots.data(),
                  static_cast<Index>(slots.size() * sizeof(int)));
}

void ModelRunner::add_chunk(const PrefillChunk& chunk) {
  const auto length = static_cast<int>(chunk.slots.size());
  const int end = chunk.first + length;
  const auto row = static_cast<int>(chunks_.tokens.size());
  chunks_.self_spans.push_back({row, length, chunk.beam_slot * positions_, end});
  chunks_.cross_spans.push_back({row, length, chunk.beam_slot * source_positions_, chunk.source_length});
  chunks_.tokens.insert(chunks_.tokens.end(), chunk.tokens, chunk.tokens + length);
  chunks_.slots.insert(chunks_.slots.end(), chunk.slots.begin(), chunk.slots.end());
  for (int position = chunk.first; position < end; ++position) {
    chunks_.positions.push_back(chunk.position_offset + position);
    chunks_.places.push_back(chunk.beam_slot * positions_ + position);
  }
  chunks_.max_queries = std::max(chunks_.max_queries, length);
  chunks_.max_keys = std::max(chunks_.max_keys, end);
}

// Enters the chunks in the slot tables, and makes their pass, with room in front for the decoding rows.
model::Pass ModelRunner::stage_chunks() {
  const auto first = static_cast<int>(inputs_.rows.size());
  const auto stage = [&](std::vector<int>& values, int spare) {
    values.insert(values.begin(), first, spare);
    return model::stage_by_row(backend_, values, spare);
  };
  for (auto* spans : {&chunks_.self_spans, &chunks_.cross_spans}) {
    for (ops::AttentionSpan& span : *spans) span.first_query += first;
  }
  model::Pass pass;
  pass.self = {backend_.staged(chunks_.self_spans), flat_slot_table(), chunks_.max_queries, chunks_.max_keys};
  if (source_slots_)
    pass.cross = {backend_.staged(chunks_.cross_spans), source_slots_, chunks_.max_queries,
                  source_positions_};
  pass.tokens = stage(chunks_.tokens, 0);
  chunks_.positions.insert(chunks_.positions.begin(), inputs_.model_positions.begin(),
                           inputs_.model_positions.end());
  pass.positions = model::stage_by_row(backend_, chunks_.positions, 0);
  const Tensor slots = stage(chunks_.slots, ops::kNone);
  ops::copy_rows(backend_, slots, pass.self.slots, stage(chunks_.places, ops::kNone));
  ops::copy_rows(backend_, pass.tokens, state_.slot_tokens, slots);
  return pass;
}

void ModelRunner::begin(int parity) {
  parity_ = parity;
  clear_all(inputs_.processed_rows, inputs_.rows, inputs_.positions, inputs_.model_positions, inputs_.bans,
            inputs_.self_spans, inputs_.cross_spans, inputs_.aligned_spans, inputs_.requests, inputs_.draws,
            inputs_.runs);
  inputs_.widest_beam = inputs_.most_keys = 1;
  inputs_.samples = inputs_.processes = inputs_.lists_likeliest = false;
  chunks_ = {};
}

int ModelRunner::add(const Entry& entry) {
  const model::SearchOptions& search = entry.search;
  const model::Sampling& sampling = search.sampling;
  const bool samples = sampling.temperature > 0;
  const int chosen = entry.settled + entry.position;
  const int position = entry.prefilled + entry.position;
  const bool controlled = entry.processors.applies(chosen);
  const int* program =
      controlled ? entry.processors.program() : static_cast<const int*>(empty_program_.get());
  const auto first_row = static_cast<int>(inputs_.rows.size());
  const ops::Ends ends = ends_of(rules_, search);
  // An end token within a prefix does not end the text.
  const bool is_forced =
      chosen < static_cast<int>(search.controls.prefix.size()) && search.controls.prefix_bias == 0;
  for (int i = 0; i < entry.rows; ++i) {
    const int beam_slot = entry.first_beam_slot + i;
    inputs_.processed_rows.push_back(
        {program, beam_slot, position, chosen, search.max_length - chosen,
         search.needs_alignments() ? alignments(parity_).row<float>(first_row + i) : nullptr, ends});
    inputs_.rows.push_back({beam_slot, entry.slots[i], entry.position == 0 ? entry.first_token : ops::kNone});
    inputs_.positions.push_back(position);
    inputs_.model_positions.push_back(entry.position_offset + position);
    inputs_.bans.push_back(chosen < search.min_length ? ends.tokens[0] : ops::kNone);
    inputs_.self_spans.push_back({first_row + i, 1, beam_slot * positions_, position + 1});
    inputs_.draws.push_back({sampling.temperature, sampling.top_k, sampling.top_p,
                             samples ? ops::uniform_at(sampling.seed, chosen) : 0, sampling.min_p});
  }
  inputs_.cross_spans.push_back(
      {first_row, entry.rows, entry.first_beam_slot * source_positions_, entry.source_length});
  if (search.needs_alignments()) inputs_.aligned_spans.push_back(inputs_.cross_spans.back());
  inputs_.requests.push_back(
      {first_row, entry.rows, entry.first_beam_slot, search.beam,
       static_cast<int>(parity_ * beam_slots_ + entry.first_beam_slot), entry.position,
       search.max_length - entry.settled, rules_.appends_end ? 1 : 0, search.finish.stop,
       search.length_penalty, entry.prefilled, entry.first_score,
       search.finish.stop == ops::StopRule::kWhenBestEnded ? search.hypotheses : search.enough_ended(),
       search.controls.required.empty() ? 0 : 1, is_forced ? kNoEnds : ends});

  const std::vector<ops::Weights>& gathered = entry.processors.gathered();
  const Run run{first_row, controlled || !models_.is_plain(), gathered.empty() ? nullptr : &gathered};
  if (inputs_.runs.empty() || inputs_.runs.back().processed != run.processed ||
      inputs_.runs.back().gathered != run.gathered)
    inputs_.runs.push_back(run);
  inputs_.processes = inputs_.processes || run.processed;
  inputs_.samples = inputs_.samples || samples;
  inputs_.lists_likeliest = inputs_.lists_likeliest || search.lists_likeliest;
  inputs_.widest_beam = std::max(inputs_.widest_beam, search.beam);
  inputs_.most_keys = std::max(inputs_.most_keys, position + 1);
  return first_row;
}

// Adds records to the upload, filled up to `count` with spares, and returns where they will be on the device.
template <typename T>
Tensor ModelRunner::append(const std::vector<T>& records, Index count, const T& spare) {
  const auto first = static_cast<Index>(host_inputs_.size());
  host_inputs_.resize(first + count * kInts<T>);
  std::memcpy(&host_inputs_[first], records.data(), records.size() * sizeof(T));
  for (auto i = static_cast<Index>(records.size()); i < count; ++i) {
    std::memcpy(&host_inputs_[first + i * kInts<T>], &spare, sizeof(T));
  }
  return {device_inputs_.owner, device_inputs_.row(first), DType::kInt32, count, kInts<T>, kInts<T>};
}

void ModelRunner::choose(const Run& run, Index rows, const std::vector<Tensor>& states, const Choosing& all) {
  const auto part = [&](const Tensor& tensor) { return tensor ? tensor.slice(run.first_row, rows) : tensor; };
  const ops::Bans bans{banned_, part(all.bans), rules_.renormalize};
  const auto count = static_cast<int>(all.candidates.cols / kInts<ops::Candidate>);
  if (!run.processed) {
    return backend_.run(ops::TopTokens{part(states.front()), models_.first().output_layer(), bans, count,
                                       part(all.candidates), part(all.draws)});
  }
  ops::ProcessedTopTokens op{{},
                             &state_,
                             part(all.processed_rows),
                             bans,
                             run.gathered != nullptr,
                             count,
                             part(all.candidates),
                             part(all.progress),
                             part(all.draws),
                             part(all.likeliest)};
  for (size_t i = 0; i < states.size(); ++i) {
    const Ensemble::Member& member = models_.members()[i];
    ops::OutputLayer layer = member.model->output_layer();
    if (run.gathered != nullptr) layer.weights = &(*run.gathered)[i];
    op.members.push_back({part(states[i]), layer, member.weight});
  }
  backend_.run(op);
}

// For the sake of few graphs: all rows take one way, or a fixed number of the last ones are processed.
std::vector<ModelRunner::Run> ModelRunner::recorded_runs(Index rows) const {
  constexpr Index kProcessedRows = 512;
  const auto first = static_cast<int>(rows - kProcessedRows);
  const bool are_few =
      inputs_.runs.size() == 2 && inputs_.runs.back().processed && inputs_.runs.back().first_row >= first;
  if (are_few && first >= kProcessedRows) return {{0, false, nullptr}, {first, true, nullptr}};
  return {{0, inputs_.processes, nullptr}};
}

// Each model's states. Only the first gives alignments.
std::vector<Tensor> ModelRunner::decode(model::Pass pass) {
  std::vector<Tensor> states;
  for (size_t i = 0; i < caches_.size(); ++i) {
    pass.cache = &caches_[i];
    states.push_back(models_.members()[i].model->decode(pass));
    pass.alignments = {};
  }
  return states;
}

// Chunks differ from step to step, so such a step is no graph.
void ModelRunner::run_with_chunks(const ops::Backend::GraphKey& key, const std::function<void()>& body) {
  if (prepared_.insert(key).second) backend_.prepare(body);
  body();
}

void ModelRunner::launch() {
  if (inputs_.rows.empty()) {
    const model::Pass pass = stage_chunks();
    run_with_chunks({pass.tokens.rows, 0, 0}, [&] { decode(pass); });
  } else {
    launch_decoding();
  }
  backend_.record_event(parity_);
}

void ModelRunner::launch_decoding() {
  const bool recorded = backend_.traits().asynchronous;
  const Index rows = backend_.padded_rows(static_cast<Index>(inputs_.rows.size()));
  // Spare requests cost next to nothing, so their count is rounded coarsely, for the sake of few graphs.
  const Index requests = std::min(rows, power_of_two_from(static_cast<Index>(inputs_.requests.size())));
  const int beam = inputs_.widest_beam;
  const bool aligns = !inputs_.aligned_spans.empty();
  if (recorded) inputs_.runs = recorded_runs(rows);

  host_inputs_.clear();
  Choosing choosing;
  // These hold pointers, and so go first.
  if (inputs_.processes) choosing.processed_rows = append(inputs_.processed_rows, rows, {});
  choosing.bans = append(inputs_.bans, rows, ops::kSpareRow);
  if (inputs_.samples) choosing.draws = append(inputs_.draws, rows, {});
  if (inputs_.lists_likeliest) choosing.likeliest = likeliest(parity_);
  model::Pass pass;
  pass.self = {append(inputs_.self_spans, rows, {}), state_.slot_table, 1,
               recorded ? positions_ : inputs_.most_keys};
  pass.cross = {append(inputs_.cross_spans, requests, {}), source_slots_, beam, source_positions_};
  if (aligns)
    pass.aligned = {append(inputs_.aligned_spans, requests, {}), source_slots_, beam, source_positions_};
  pass.positions = append(inputs_.model_positions, rows, 0);
  const Tensor positions = append(inputs_.positions, rows, 0);
  const Tensor step_rows = append(inputs_.rows, rows, {ops::kNone, 0, 0});
  const Tensor step_requests = append(inputs_.requests, requests, {});
  backend_.upload(device_inputs_.data, host_inputs_.data(),
                  static_cast<Index>(host_inputs_.size() * sizeof(int)));

  const Index form = (inputs_.samples ? 1 : 0) + (inputs_.processes ? 2 : 0) + (aligns ? 4 << parity_ : 0) +
                     (inputs_.runs.size() > 1 ? 16 : 0) + (inputs_.lists_likeliest ? 32 << parity_ : 0);
  const bool has_chunks = !chunks_.tokens.empty();
  const model::Pass chunks = has_chunks ? stage_chunks() : model::Pass();
  if (aligns) pass.alignments = alignments(parity_);
  const auto body = [&] {
    model::Pass own = pass;
    own.tokens = ops::begin_step(backend_, state_, step_rows, positions);
    if (has_chunks) {
      ops::copy_rows(backend_, own.tokens.slice(0, static_cast<Index>(inputs_.rows.size())), chunks.tokens);
      own.tokens = chunks.tokens;
      own.positions = chunks.positions;
      own.self.chunks = &chunks.self;
      own.cross.chunks = &chunks.cross;
    }
    std::vector<Tensor> states = decode(own);
    for (Tensor& one : states) one = one.slice(0, rows);
    const ops::OutputLayer output = models_.first().output_layer();
    if (backend_.on_gemm_input) backend_.on_gemm_input(*output.weights, states.front(), output.norm);
    Choosing all = choosing;
    all.candidates =
        backend_.temporary(rows, kInts<ops::Candidate> * (beam == 1 ? 1 : beam + 1), DType::kInt32);
    if (inputs_.processes) all.progress = backend_.temporary(rows, kInts<ops::PhraseProgress>, DType::kInt32);
    for (size_t i = 0; i < inputs_.runs.size(); ++i) {
      const Index end = i + 1 < inputs_.runs.size() ? inputs_.runs[i + 1].first_row : rows;
      choose(inputs_.runs[i], end - inputs_.runs[i].first_row, states, all);
    }
    backend_.run(ops::SearchStep{&state_, step_requests, all.candidates, choices_, all.progress});
  };
  if (has_chunks) return run_with_chunks({chunks.tokens.rows, rows, form}, body);
  backend_.run_graph({rows, requests, 128 * Index{beam} + form}, body);
}

const ops::Choice* ModelRunner::wait(int parity) {
  backend_.wait_event(parity);
  return choices_.row<ops::Choice>(parity * beam_slots_);
}

// One parity's half of a result that the host reads.
Tensor ModelRunner::visible_rows(Tensor& both, Index cols, DType type, int parity) {
  const Index rows = backend_.padded_rows(beam_slots_);
  if (!both)
    both = Tensor::over(backend_.allocate_visible(2 * rows * cols * size_of(type)), 2 * rows, cols, type);
  return both.slice(parity * rows, rows);
}

Tensor ModelRunner::alignments(int parity) {
  return visible_rows(alignments_, source_positions_, DType::kFloat32, parity);
}

Tensor ModelRunner::likeliest(int parity) {
  return visible_rows(likeliest_, ops::kMaxLikeliest * kInts<ops::Candidate>, DType::kInt32, parity);
}

}  // namespace tolka::decode
