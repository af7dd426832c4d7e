#include "train/flat_parameters.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/host_memory.h"
#include "ops/copy_rows.h"

namespace tolka::train {
namespace {

// A matrix has rows of zeros up to a multiple of this, which suits the output layer's GEMMs.
constexpr Index kRowMultiple = 64;

Index row_length(const std::vector<Index>& shape) {
  return shape.size() == 2 ? shape[1] : 1;
}

Tensor view(const Tensor& buffer, Index offset, Index rows, Index cols) {
  return {buffer.owner, buffer.row(offset), buffer.dtype, rows, cols, cols};
}

}  // namespace

FlatParameters::FlatParameters(ops::Backend& backend, const model::Config& config, Policy policy,
                               bool averages, bool rounds, const ProcessGroup* group)
    : backend_(backend), group_(group), policy_(std::move(policy)) {
  for (const model::Parameter& parameter : model::list_parameters(config)) {
    back_ += round_up(round_up(parameter.shape[0], kRowMultiple) * row_length(parameter.shape),
                      ops::kFlatMultiple);
  }
  if (config.recurrent) back_ += config.decoder.layers * round_up(config.width, ops::kFlatMultiple);
  if (group != nullptr) back_ = round_up(back_, Buckets::grain(*group)) + 2 * Buckets::grain(*group);
  const DType type = backend.traits().activation_type;
  const std::array<bool, 6> wanted{true, true, true, true, averages, rounds};
  std::array<Index, 6> lengths{};
  Index bytes = type == DType::kFloat32 ? 0 : back_ * size_of(type);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i])
      lengths[i] =
          group != nullptr && is_sharded(static_cast<Buffer>(i)) ? back_ / group->ranks->size() : back_;
    bytes += lengths[i] * size_of(DType::kFloat32);
  }
  const Index available = backend.available_bytes();
  require(bytes <= available,
          "not enough memory: the weights and the optimizer's state need {} MB, but {} MB are available",
          ceil_div(bytes, 1 << 20), available >> 20);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) buffers_[i] = backend.zeros(lengths[i], 1, DType::kFloat32);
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
    if (!parameter.name.empty()) entries_[parameter.name] = {offset, parameter.shape};
    if (parameter.name.empty() || !treatment.is_trained) frozen_.push_back({offset, parameter.shape});
    decay_from_[first] = treatment.is_decayed;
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

void FlatParameters::finish() {
  // Neighbours that agree are updated in one pass.
  for (auto run = std::next(decay_from_.begin()); run != decay_from_.end();)
    run = run->second == std::prev(run)->second ? decay_from_.erase(run) : std::next(run);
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
    backend_.upload(whole.row(entry.offset), values.data(),
                    static_cast<Index>(values.size() * sizeof(float)));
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
    return StoredTensor{DType::kFloat32, shape,
                        shape.size() == 2 ? std::vector<Index>{shape[1], 1} : std::vector<Index>{1}, data,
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

void FlatParameters::update(const ops::AdamRule& rule) {
  using Range = Buckets::Range;
  command(Command::Kind::kUpdate, 0, rule);
  // The optimizer's state for `range` starts at `first_state`.
  const auto step = [&](const Range& range, Index first_state, bool narrows) {
    for (auto run = decay_from_.begin(); run != decay_from_.end(); ++run) {
      const Index end = std::next(run) != decay_from_.end() ? std::next(run)->first : narrow_.rows;
      const Index first = std::max(run->first, range.first);
      const Range weights{first, std::min(end, range.first + range.count) - first};
      if (weights.count <= 0) continue;
      const Range state{first_state + first - range.first, weights.count};
      ops::AdamRule own = rule;
      if (!run->second) own.shrinkage = 0;
      backend_.run(ops::AdamStep{own, weights.of(of(Buffer::kGradients)), weights.of(of(Buffer::kWeights)),
                                 state.of(of(Buffer::kFirstMoments)), state.of(of(Buffer::kSecondMoments)),
                                 has(Buffer::kAverage) ? state.of(of(Buffer::kAverage)) : Tensor(),
                                 narrows ? weights.of(narrow_) : Tensor()});
    }
  };
  if (!is_sharded(Buffer::kFirstMoments)) {
    for (const Range& all : {Range{0, front_}, Range{back_, narrow_.rows - back_}})
      step(all, all.first, narrow_.dtype != DType::kFloat32);
    return;
  }
  buckets_->all_gather(of(Buffer::kWeights), [&](const Range& bucket) {
    step(buckets_->own_part(bucket), buckets_->packed_part(bucket).first, /*narrows=*/false);
  });
  copy(of(Buffer::kWeights), narrow_);
}

void FlatParameters::discard(Buffer buffer) {
  command(Command::Kind::kDiscard, static_cast<int>(buffer));
  clear(buffer);
}

void FlatParameters::drop_frozen_gradients() {
  for (const Entry& entry : frozen_)
    backend_.clear(of(Buffer::kGradients).row(entry.offset), entry.size() * size_of(DType::kFloat32));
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
