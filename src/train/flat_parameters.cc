#include "train/flat_parameters.h"

#include <algorithm>

#include "core/error.h"
#include "core/host_memory.h"
#include "ops/copy_rows.h"

namespace tolka::train {
namespace {

// A matrix has rows of zeros up to a multiple of this, which suits the output layer's products.
constexpr Index kRowMultiple = 64;

Index row_length(const std::vector<Index>& shape) {
  return shape.size() == 2 ? shape[1] : 1;
}

Tensor view(const Tensor& buffer, Index offset, Index rows, Index cols) {
  return {buffer.owner, buffer.row(offset), buffer.dtype, rows, cols, cols};
}

}  // namespace

FlatParameters::FlatParameters(ops::Backend& backend, const model::Config& config, bool averages, bool rounds)
    : backend_(backend) {
  for (const model::Parameter& parameter : model::list_parameters(config)) {
    back_ += round_up(round_up(parameter.shape[0], kRowMultiple) * row_length(parameter.shape),
                      ops::kFlatMultiple);
  }
  if (config.recurrent) back_ += config.decoder.layers * round_up(config.width, ops::kFlatMultiple);
  const DType type = backend.traits().activation_type;
  const std::array<bool, 6> wanted{true, true, true, true, averages, rounds};
  const Index count = std::count(wanted.begin(), wanted.end(), true);
  const Index bytes = back_ * (4 * count + (type == DType::kFloat32 ? 0 : size_of(type)));
  const Index available = backend.available_bytes();
  require(bytes <= available,
          "not enough memory: the weights and the optimizer's state need {} MB, but {} MB are available",
          ceil_div(bytes, 1 << 20), available >> 20);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) buffers_[i] = backend.zeros(back_, 1, DType::kFloat32);
  }
  narrow_ = type == DType::kFloat32 ? of(Buffer::kWeights) : backend.zeros(back_, 1, type);
}

Index FlatParameters::take(const std::vector<model::Parameter>& stacked, Index length) {
  length = round_up(length, ops::kFlatMultiple);
  const Index first = stacked.front().shape.size() == 2 ? (front_ += length) - length : back_ -= length;
  Index offset = first;
  for (const model::Parameter& parameter : stacked) {
    (parameter.name.empty() ? absent_biases_.emplace_back() : entries_[parameter.name]) = {offset,
                                                                                           parameter.shape};
    offset += parameter.shape[0] * row_length(parameter.shape);
  }
  return first;
}

void FlatParameters::place(const std::vector<model::Parameter>& matrices,
                           const std::vector<model::Parameter>& biases, ops::Weights& target) {
  target.inputs = matrices.front().shape[1];
  for (const model::Parameter& matrix : matrices) target.outputs += matrix.shape[0];
  const Index rows = round_up(target.outputs, kRowMultiple);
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

Tensor FlatParameters::gradient_of(const Tensor& parameter) const {
  if (parameter.owner != narrow_.owner && parameter.owner != of(Buffer::kWeights).owner) return {};
  const Index offset =
      (parameter.as<char>() - static_cast<char*>(parameter.owner.get())) / size_of(parameter.dtype);
  return view(of(Buffer::kGradients), offset, parameter.rows, parameter.cols);
}

void FlatParameters::write(Buffer buffer, const model::ParameterSource& source) {
  for (const auto& [name, entry] : entries_) {
    const StoredTensor stored = source(name, entry.shape);
    const std::vector<float> values = stored.read_all();
    backend_.upload(of(buffer).row(entry.offset), values.data(),
                    static_cast<Index>(values.size() * sizeof(float)));
    if (stored.file) stored.file->release_pages();
  }
  if (buffer != Buffer::kWeights || narrow_.dtype == DType::kFloat32) return;
  const Index rows = narrow_.rows / ops::kFlatMultiple;
  ops::copy_rows(backend_, view(of(buffer), 0, rows, ops::kFlatMultiple),
                 view(narrow_, 0, rows, ops::kFlatMultiple));
}

model::ParameterSource FlatParameters::read(Buffer buffer) const {
  Memory values = of(buffer).owner;
  if (backend_.traits().queued) {
    const Index bytes = of(buffer).rows * size_of(DType::kFloat32);
    values = allocate_host(bytes);
    backend_.download(values.get(), of(buffer).data, bytes);
  }
  return [values, entries = entries_](const std::string& name, const std::vector<Index>& shape) {
    const char* data = static_cast<char*>(values.get()) + entries.at(name).offset * size_of(DType::kFloat32);
    return StoredTensor{DType::kFloat32, shape,
                        shape.size() == 2 ? std::vector<Index>{shape[1], 1} : std::vector<Index>{1}, data,
                        nullptr};
  };
}

void FlatParameters::update(ops::AdamRule rule, bool decays_vectors) {
  const auto step = [&](Index first, Index last) {
    const auto part = [&](const Tensor& buffer) {
      return buffer ? buffer.slice(first, last - first) : Tensor();
    };
    backend_.run(ops::AdamStep{rule, part(of(Buffer::kGradients)), part(of(Buffer::kWeights)),
                               part(of(Buffer::kFirstMoments)), part(of(Buffer::kSecondMoments)),
                               part(of(Buffer::kAverage)),
                               narrow_.dtype == DType::kFloat32 ? Tensor() : part(narrow_)});
  };
  step(0, front_);
  if (!decays_vectors) rule.shrinkage = 0;
  step(back_, narrow_.rows);
}

void FlatParameters::discard(Buffer buffer) {
  backend_.clear(of(buffer).data, narrow_.rows * size_of(DType::kFloat32));
}

void FlatParameters::hold(const std::vector<std::string>& names) {
  const auto clear = [&](const Entry& entry) {
    backend_.clear(of(Buffer::kGradients).row(entry.offset), entry.size() * size_of(DType::kFloat32));
  };
  for (const Entry& entry : absent_biases_) clear(entry);
  for (const std::string& name : names) clear(entries_.at(name));
}

void FlatParameters::round(int bits) {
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
