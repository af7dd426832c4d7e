#include "train/flat_parameters.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/host_memory.h"
#include "ops/copy_rows.h"

namespace tolka::train {
namespace {

constexpr Index kRowMultiple = ops::kOutputMultiple;

Index row_length(const std::vector<Index>& shape) {
  return shape.size() == 2 ? shape[1] : 1;
}

Tensor view(const Tensor& buffer, Index offset, Index rows, Index cols) {
  return {buffer.owner, buffer.row(offset), buffer.dtype, rows, cols, cols};
}

// Of a buffer.
Index length_for(const model::Config& config, const ProcessGroup* group) {
  Index length = 0;
  const auto add = [&](Index count) { length += round_up(count, ops::kFlatMultiple); };
  if (config.lora.rank > 0) {
    for (const model::LoraParameters& factors : model::list_loras(config)) {
      add(factors.ranks() * factors.inputs());
      add(factors.ranks() * factors.outputs());
    }
  } else {
    for (const model::Parameter& parameter : model::list_parameters(config))
      add(round_up(parameter.shape[0], kRowMultiple) * row_length(parameter.shape));
    if (config.recurrent) add(config.decoder.layers * round_up(config.width, ops::kFlatMultiple));
  }
  return group != nullptr ? round_up(length, Buckets::grain(*group)) + 2 * Buckets::grain(*group) : length;
}

// Some matrices of each shape at a time.
std::vector<ops::Orthogonalize> batched(
    ops::Backend& backend, const Tensor& buffer,
    const std::map<std::vector<Index>, std::vector<Index>>& offsets_by_shape) {
  constexpr Index kMostValues = 64 << 20;
  // The update is then about as large as Adam's, so that one rate suits both.
  constexpr float kRootMeanSquare = 0.2F;
  std::vector<ops::Orthogonalize> steps;
  for (const auto& [shape, offsets] : offsets_by_shape) {
    const Tensor all = backend.constant(offsets);
    const Index most = ceil_div(kMostValues, shape[0] * shape[1]);
    const float scale = kRootMeanSquare * std::sqrt(static_cast<float>(std::max(shape[0], shape[1])));
    for (Index first = 0; first < all.rows; first += most)
      steps.push_back(
          {buffer, all.slice(first, std::min(most, all.rows - first)), shape[0], shape[1], scale});
  }
  return steps;
}

}  // namespace

Index FlatParameters::bytes_for(const model::Config& config, DType activation_type, bool averages,
                                bool rounds, const ProcessGroup* group) {
  const Index length = length_for(config, group);
  const Index own = group != nullptr && group->shards ? length / group->ranks->size() : length;
  return (length * (rounds ? 3 : 2) + own * (averages ? 3 : 2)) * size_of(DType::kFloat32) +
         (activation_type == DType::kFloat32 ? 0 : length * size_of(activation_type));
}

FlatParameters::FlatParameters(ops::Backend& backend, const model::Config& config, Policy policy,
                               bool averages, bool rounds, const ProcessGroup* group)
    : backend_(backend), group_(group), policy_(std::move(policy)), back_(length_for(config, group)) {
  const DType type = backend.traits().activation_type;
  const Index bytes = bytes_for(config, type, averages, rounds, group);
  const Index available = backend.available_bytes();
  require(bytes <= available,
          "not enough memory: the weights and the optimizer's state need {} MB, but {} MB are available",
          ceil_div(bytes, 1 << 20), available >> 20);
  const std::array<bool, 6> wanted{true, true, true, true, averages, rounds};
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Index parts = group != nullptr && is_sharded(static_cast<Buffer>(i)) ? group->ranks->size() : 1;
    if (wanted[i]) buffers_[i] = backend.zeros(back_ / parts, 1, DType::kFloat32);
  }
  narrow_ = type == DType::kFloat32 ? of(Buffer::kWeights) : backend.zeros(back_, 1, type);
}

bool FlatParameters::is_sharded(Buffer buffer) const {
  return group_ != nullptr && group_->shards &&
         (buffer == Buffer::kFirstMoments || buffer == Buffer::kSecondMoments || buffer == Buffer::kAverage);
}

void FlatParameters::command(Command::Kind kind, int number, const ops::AdamRule& rule) const {
  if (group_ != nullptr) group_->command({kind, number, rule});
}

void FlatParameters::copy(const Tensor& source, const Tensor& target) const {
  if (source.data == target.data) return;
  const Index rows = source.rows / ops::kFlatMultiple;
  ops::copy_rows(backend_, view(source, 0, rows, ops::kFlatMultiple),
                 view(target, 0, rows, ops::kFlatMultiple));
}

void FlatParameters::clear(Buffer buffer) const {
  backend_.clear(of(buffer).data, of(buffer).rows * size_of(DType::kFloat32));
}

Index FlatParameters::take(const std::vector<model::Parameter>& stacked, Index length) {
  length = round_up(length, ops::kFlatMultiple);
  const Index first = stacked.front().shape.size() == 2 ? (front_ += length) - length : back_ -= length;
  if (first < front_) blocks_[of(Buffer::kGradients).row(first)] = {first, length};
  Index offset = first;
  for (const model::Parameter& parameter : stacked) {
    const Treatment treatment = policy_(parameter);
    const Entry entry{offset, parameter.shape, row_length(parameter.shape)};
    if (!parameter.name.empty()) entries_[parameter.name] = entry;
    if (parameter.name.empty() || !treatment.is_trained) frozen_.push_back(entry);
    treated_from_[first] = treatment;
    offset += parameter.shape[0] * row_length(parameter.shape);
  }
  return first;
}

void FlatParameters::place(const std::vector<model::Parameter>& matrices,
                           const std::vector<model::Parameter>& biases, ops::Weights& target) {
  target.inputs = matrices.front().shape[1];
  for (const model::Parameter& matrix : matrices) target.outputs += matrix.shape[0];
  const Index rows = round_up(target.outputs, kRowMultiple);
  target.format = ops::weight_format(narrow_.dtype);
  target.matrix = view(narrow_, take(matrices, rows * target.inputs), rows, target.inputs);
  if (biases.empty()) return;
  const Index offset = take(biases, rows);
  target.bias = of(Buffer::kWeights).slice(offset, rows);
  target.narrow_bias = narrow_.slice(offset, rows);
}

Tensor FlatParameters::place(const model::Parameter& parameter) {
  const Index cols = row_length(parameter.shape);
  return view(of(Buffer::kWeights), take({parameter}, parameter.shape[0] * cols), parameter.shape[0], cols);
}

ops::Lora FlatParameters::place_lora(const model::LoraParameters& factors) {
  const Index ranks = factors.ranks();
  const Index down = take(factors.downs, ranks * factors.inputs());
  const Index up = take(factors.ups, ranks * factors.outputs());
  Index offset = up;
  for (size_t i = 0; i < factors.ups.size(); ++i) {
    const model::Parameter& factor = factors.ups[i];
    const Index rows = factor.shape[0];
    const Index first = factors.first_column(i);
    const Index end = first + factors.rank();
    entries_[factor.name] = {offset + first, factor.shape, ranks};
    if (first > 0) frozen_.push_back({offset, {rows, first}, ranks});
    if (end < ranks && factors.downs.size() > 1)
      frozen_.push_back({offset + end, {rows, ranks - end}, ranks});
    offset += rows * ranks;
  }
  return {view(narrow_, down, ranks, factors.inputs()), view(narrow_, up, factors.outputs(), ranks)};
}

void FlatParameters::finish() {
  // Neighbours that agree are updated in one pass.
  for (auto run = std::next(treated_from_.begin()); run != treated_from_.end();) {
    const Treatment& before = std::prev(run)->second;
    const bool agrees =
        run->second.is_decayed == before.is_decayed && run->second.uses_muon == before.uses_muon;
    run = agrees ? treated_from_.erase(run) : std::next(run);
  }
  std::map<std::vector<Index>, std::vector<Index>> offsets_by_shape;
  for (const auto& [name, entry] : entries_) {
    if (policy_({name, entry.shape}).uses_muon) offsets_by_shape[entry.shape].push_back(entry.offset);
  }
  muon_steps_ = batched(backend_, of(Buffer::kGradients), offsets_by_shape);
  if (group_ != nullptr)
    buckets_ = std::make_unique<Buckets>(*group_, backend_, of(Buffer::kGradients), front_, back_);
}

Tensor FlatParameters::gradient_of(const Tensor& parameter) const {
  if (parameter.owner != narrow_.owner && parameter.owner != of(Buffer::kWeights).owner) return {};
  const Index offset =
      (parameter.as<char>() - static_cast<char*>(parameter.owner.get())) / size_of(parameter.dtype);
  return view(of(Buffer::kGradients), offset, parameter.rows, parameter.cols);
}

// In a process group, values travel in the buffer of the gradients. The others' zeros add up with the
// leader's values.
void FlatParameters::write(Buffer buffer, const model::ParameterSource& source) {
  const Tensor& whole = of(buckets_ ? Buffer::kGradients : buffer);
  for (const auto& [name, entry] : entries_) {
    if (buckets_ && !group_->leads()) break;
    const StoredTensor stored = source(name, entry.shape);
    const std::vector<float> values = stored.read_all();
    if (entry.has_gaps()) {
      const Tensor rows =
          Tensor::over(backend_.staged(values).owner, entry.shape[0], entry.shape[1], DType::kFloat32);
      ops::copy_rows(backend_, rows, entry.in(whole));
    } else {
      backend_.upload(whole.row(entry.offset), values.data(),
                      static_cast<Index>(values.size() * sizeof(float)));
    }
    if (stored.file) stored.file->release_pages();
  }
  if (buckets_) {
    command(Command::Kind::kWrite, static_cast<int>(buffer));
    buckets_->all_reduce(whole);
    for (const Buckets::Range& bucket : buckets_->all()) {
      is_sharded(buffer)
          ? copy(buckets_->own_part(bucket).of(whole), buckets_->packed_part(bucket).of(of(buffer)))
          : copy(bucket.of(whole), bucket.of(of(buffer)));
    }
    clear(Buffer::kGradients);
  }
  if (buffer == Buffer::kWeights) copy(of(buffer), narrow_);
}

model::ParameterSource FlatParameters::read(Buffer buffer) const {
  const bool gathers = is_sharded(buffer);
  const Tensor& whole = of(gathers ? Buffer::kGradients : buffer);
  if (gathers) {
    command(Command::Kind::kRead, static_cast<int>(buffer));
    buckets_->all_gather(whole, [&](const Buckets::Range& bucket) {
      copy(buckets_->packed_part(bucket).of(of(buffer)), buckets_->own_part(bucket).of(whole));
    });
  }
  Memory values = whole.owner;
  if (gathers ? group_->leads() : backend_.traits().asynchronous) {
    const Index bytes = whole.rows * size_of(DType::kFloat32);
    values = allocate_host(bytes);
    backend_.download(values.get(), whole.data, bytes);
  }
  if (gathers) clear(Buffer::kGradients);
  return [values, entries = entries_](const std::string& name, const std::vector<Index>& shape) {
    const char* data = static_cast<char*>(values.get()) + entries.at(name).offset * size_of(DType::kFloat32);
    return StoredTensor{
        DType::kFloat32, shape,
        shape.size() == 2 ? std::vector<Index>{entries.at(name).stride, 1} : std::vector<Index>{1}, data,
        nullptr};
  };
}

void FlatParameters::complete(const Tensor& parameter) {
  buckets_->complete(blocks_.at(gradient_of(parameter).data));
}

double FlatParameters::gradient_norm() const {
  if (!is_sharded(Buffer::kFirstMoments)) return ops::euclidean_norm(backend_, of(Buffer::kGradients));
  command(Command::Kind::kMeasure);
  double norm = 0;
  for (const double part :
       parallel::collect(*group_->ranks, ops::euclidean_norm(backend_, of(Buffer::kGradients))))
    norm = std::hypot(norm, part);
  return norm;
}

std::vector<FlatParameters::Run> FlatParameters::runs_in(const Buckets::Range& range,
                                                         Index first_state) const {
  std::vector<Run> runs;
  for (auto run = treated_from_.begin(); run != treated_from_.end(); ++run) {
    const Index end = std::next(run) != treated_from_.end() ? std::next(run)->first : narrow_.rows;
    const Index first = std::max(run->first, range.first);
    const Index count = std::min(end, range.first + range.count) - first;
    if (count > 0) runs.push_back({{first, count}, {first_state + first - range.first, count}, run->second});
  }
  return runs;
}

// If the process group shards, every rank then has what the others have made of their parts of `gathered`.
void FlatParameters::for_each_own_run(const Tensor& gathered, const std::function<void(const Run&)>& visit) {
  using Range = Buckets::Range;
  const auto visit_range = [&](const Range& range, Index first_state) {
    for (const Run& run : runs_in(range, first_state)) visit(run);
  };
  if (is_sharded(Buffer::kFirstMoments)) {
    return buckets_->all_gather(gathered, [&](const Range& bucket) {
      visit_range(buckets_->own_part(bucket), buckets_->packed_part(bucket).first);
    });
  }
  for (const Range& all : {Range{0, front_}, Range{back_, narrow_.rows - back_}}) visit_range(all, all.first);
}

// A rank's part may cut a matrix, so each finds all the directions.
void FlatParameters::find_muon_directions(float gradient_scale) {
  const Tensor& gradients = of(Buffer::kGradients);
  for_each_own_run(gradients, [&](const Run& run) {
    if (run.treatment.uses_muon)
      backend_.run(
          ops::Nesterov{gradient_scale, run.values.of(gradients), run.state.of(of(Buffer::kFirstMoments))});
  });
  for (const ops::Orthogonalize& step : muon_steps_) backend_.run(step);
}

void FlatParameters::update(const ops::AdamRule& rule) {
  command(Command::Kind::kUpdate, 0, rule);
  if (!muon_steps_.empty()) find_muon_directions(rule.gradient_scale);
  const bool shards = is_sharded(Buffer::kFirstMoments);
  for_each_own_run(of(Buffer::kWeights), [&](const Run& run) {
    const auto moments = [&](Buffer buffer) {
      return run.treatment.uses_muon ? Tensor() : run.state.of(of(buffer));
    };
    ops::AdamRule own = rule;
    if (!run.treatment.is_decayed) own.shrinkage = 0;
    backend_.run(
        ops::AdamStep{own, run.values.of(of(Buffer::kGradients)), run.values.of(of(Buffer::kWeights)),
                      moments(Buffer::kFirstMoments), moments(Buffer::kSecondMoments),
                      has(Buffer::kAverage) ? run.state.of(of(Buffer::kAverage)) : Tensor(),
                      !shards && narrow_.dtype != DType::kFloat32 ? run.values.of(narrow_) : Tensor()});
  });
  if (!shards) return;
  copy(of(Buffer::kWeights), narrow_);
  if (!muon_steps_.empty()) clear(Buffer::kGradients);
}

void FlatParameters::discard(Buffer buffer) {
  command(Command::Kind::kDiscard, static_cast<int>(buffer));
  clear(buffer);
}

void FlatParameters::drop_frozen_gradients() {
  Tensor zeros;
  for (const Entry& entry : frozen_) {
    if (!entry.has_gaps()) {
      backend_.clear(of(Buffer::kGradients).row(entry.offset), entry.size() * size_of(DType::kFloat32));
      continue;
    }
    if (zeros.cols < entry.stride)
      zeros = Tensor::over(backend_.staged(std::vector<float>(entry.stride)).owner, 1, entry.stride,
                           DType::kFloat32);
    ops::copy_rows(backend_,
                   {zeros.owner, zeros.data, zeros.dtype, entry.shape[0], entry.shape[1], /*stride=*/0},
                   entry.in(of(Buffer::kGradients)));
  }
}

void FlatParameters::round(int bits) {
  command(Command::Kind::kRound, bits);
  for (const auto& named : entries_) {
    const Entry& entry = named.second;
    if (entry.shape.size() != 2) continue;
    const auto part = [&](const Tensor& buffer) { return buffer.slice(entry.offset, entry.size()); };
    backend_.run(ops::RoundWeights{(1 << (bits - 1)) - 1, part(of(Buffer::kWeights)),
                                   part(of(Buffer::kRoundingErrors)),
                                   narrow_.dtype == DType::kFloat32 ? Tensor() : part(narrow_)});
  }
}

}  // namespace tolka::train
