#include "ops/training/tape.h"

#include <utility>

#include "core/error.h"
#include "ops/attention.h"
#include "ops/copy_rows.h"
#include "ops/embed.h"
#include "ops/rope.h"
#include "ops/ssru_scan.h"

namespace tolka::ops {

Tape::Tape(Backend& backend, Options options) : backend_(backend), options_(std::move(options)) {
  backend_.tape_ = this;
}

Tape::~Tape() {
  backend_.tape_ = nullptr;
}

Tape::Handle Tape::produce(const Tensor& tensor, bool is_stream) {
  const Handle& value = values_[tensor.id] = std::make_shared<Value>();
  value->cols = tensor.cols;
  value->is_stream = is_stream;
  return value;
}

Tape::Handle Tape::value_of(const Tensor& tensor) const {
  const auto found = values_.find(tensor.id);
  require(found != values_.end(), "tape: an op reads a tensor that no recorded op produced");
  return found->second;
}

Tensor Tape::gradient_of(const Tensor& parameter) const {
  return parameter ? options_.gradient_of(parameter) : Tensor();
}

void Tape::expect_gradient(const Tensor& parameter) {
  if (options_.completed) ++awaited_[parameter.data];
}

void Tape::added_gradient(const Tensor& parameter) {
  if (options_.completed && --awaited_[parameter.data] == 0) options_.completed(parameter);
}

Dropout Tape::next_dropout() {
  return {options_.dropout, keys_, ++sites_};
}

// One that is off takes no site, and so leaves the masks of the others as they are.
Dropout Tape::optional_dropout(float rate) {
  return rate > 0 ? Dropout{rate, keys_, ++sites_} : Dropout();
}

void Tape::drop(const Tensor& values, const Dropout& dropout) {
  if (dropout.rate > 0) backend_.run(Drop{values, dropout});
}

Tensor Tape::narrow(Index rows, Index cols) {
  return backend_.temporary(rows, cols, backend_.traits().activation_type);
}

Tensor Tape::copy_of(const Tensor& tensor, DType type) {
  Tensor copy = backend_.temporary(tensor.rows, tensor.cols, type);
  backend_.run(CopyRows{tensor, copy, {}});
  return copy;
}

void Tape::run(const Embed& op) {
  Embedding scaled = *op.embedding;
  scaled.scale *= token_factor_;
  backend_.run(Embed{&scaled, op.tokens, op.positions, op.output});
  const Dropout dropout = next_dropout();
  drop(op.output, dropout);
  expect_gradient(scaled.tokens->matrix);
  expect_gradient(scaled.positions);
  steps_.emplace_back([this, output = produce(op.output, true), dropout, embedding = scaled,
                       tokens = op.tokens, positions = op.positions] {
    drop(output->gradient, dropout);
    if (const Tensor table = gradient_of(embedding.tokens->matrix)) {
      backend_.run(EmbedBackward{output->gradient, tokens, embedding.scale, options_.frozen_token, table});
      added_gradient(embedding.tokens->matrix);
    }
    if (const Tensor table = gradient_of(embedding.positions)) {
      backend_.run(EmbedBackward{output->gradient, positions, 1, kNone, table});
      added_gradient(embedding.positions);
    }
  });
}

Tape::Handle Tape::add_dropout_norm(const Tensor& input, const Norm* norm, const Tensor& output,
                                    const Tensor& wide_output) {
  const Handle sum = value_of(input);
  const auto pending = pending_.extract(input.id);
  const PendingSum parts = pending ? pending.mapped() : PendingSum{input, {}, input, sum, nullptr, {}, {}};
  AddDropoutNormBackward gradient;
  gradient.sum = input;
  gradient.moments = backend_.temporary(input.rows, 2, DType::kFloat32);
  gradient.norm = norm;
  if (parts.branch) gradient.dropout = {options_.dropout, parts.keys, ++sites_};
  const Value& source = *parts.stream_value;
  require(source.norm == nullptr || parts.branch, "tape: a normalised stream can only be added to");
  backend_.run(AddDropoutNorm{source.norm != nullptr ? source.unnormalized : parts.stream, parts.branch,
                              gradient.dropout, norm, input, output, gradient.moments, source.norm});
  const Handle wide = wide_output ? produce(wide_output, true) : nullptr;
  if (wide) {
    wide->unnormalized = input;
    wide->norm = norm;
  }

  Handle result = produce(output, false);
  if (options_.recompute) {
    result->remake = [this, input, norm, moments = gradient.moments] {
      Tensor again = narrow(input.rows, input.cols);
      backend_.run(AddDropoutNorm{input, {}, {}, norm, input, again, moments});
      return again;
    };
  }
  if (norm != nullptr) {
    gradient.gain_gradient = gradient_of(norm->gain);
    gradient.bias_gradient = gradient_of(norm->bias);
  }
  gradient.branch_bias_gradient = gradient_of(parts.bias);
  steps_.emplace_back([this, op = std::move(gradient), sum, result, stream = parts.stream_value,
                       branch = parts.branch_value, wide]() mutable {
    op.output_gradient = result->gradient;
    if (!op.output_gradient) {
      op.output_gradient = narrow(op.sum.rows, op.sum.cols);
      backend_.clear(op.output_gradient.data, op.sum.rows * op.sum.cols * size_of(op.output_gradient.dtype));
    }
    op.sum_gradient = sum->gradient;
    if (wide) op.wide_output_gradient = wide->gradient;
    op.stream_gradient = op.sum_gradient ? op.sum_gradient : op.wide_output_gradient;
    if (!op.stream_gradient)
      op.stream_gradient = backend_.temporary(op.sum.rows, op.sum.cols, DType::kFloat32);
    if (branch) op.branch_gradient = branch->gradient = narrow(op.sum.rows, op.sum.cols);
    backend_.run(op);
    if (branch && stream->gradient) accumulate(*stream, op);
    stream->gradient = op.stream_gradient;
  });
  return result;
}

// A stream that is read again after it was added to has a gradient already, which is added to the op's.
void Tape::accumulate(Value& stream, const AddDropoutNormBackward& op) {
  AddDropoutNormBackward add;
  add.sum = op.sum;
  add.moments = op.moments;
  add.output_gradient = stream.gradient;
  add.sum_gradient = add.stream_gradient = op.stream_gradient;
  backend_.run(add);
}

// A sum that is added to before any op has read it, as in a parallel block, is computed now.
Tape::Handle Tape::finished_stream(const Tensor& stream) {
  if (pending_.count(stream.id) != 0) add_dropout_norm(stream, nullptr, narrow(stream.rows, stream.cols), {});
  return value_of(stream);
}

void Tape::add_branch(const Tensor& stream, const Tensor& branch, const Handle& value, const Tensor& sum,
                      const Tensor& bias) {
  const Handle stream_value = finished_stream(stream);
  pending_[sum.id] = {stream, branch, sum, stream_value, value, bias, keys_};
  produce(sum, true);
}

void Tape::run(const Normalize& op) {
  add_dropout_norm(op.input, op.norm, op.output, {})->is_stream = op.starts_stream;
}

// The branch is normalised as a stream of its own.
Tensor Tape::run(const AddNormalized& op) {
  const Tensor wide = copy_of(op.branch, DType::kFloat32);
  steps_.emplace_back([this, branch = value_of(op.branch), copy = produce(wide, true)] {
    branch->gradient = copy_of(copy->gradient, backend_.traits().activation_type);
  });
  const Tensor normalized = narrow(wide.rows, wide.cols);
  Tensor sum = backend_.temporary(wide.rows, wide.cols, DType::kFloat32);
  add_branch(op.stream, normalized, add_dropout_norm(wide, op.norm, normalized, {}), sum);
  return sum;
}

// The attention that follows has had its backward pass, so the gradient of its queries and keys is there.
void Tape::run(const Rope& op) {
  const RopeParameters& rope = *op.rope;
  RopeBackward gradient{
      {&rope, {}, op.positions}, {}, gradient_of(rope.query_gain), gradient_of(rope.key_gain)};
  if (rope.query_gain)
    gradient.forward.values =
        copy_of(op.values.columns(0, Index{rope.heads + rope.kv_heads} * rope.head_size), op.values.dtype);
  backend_.run(op);
  steps_.emplace_back([this, op = std::move(gradient), value = value_of(op.values)]() mutable {
    op.gradient = value->gradient;
    backend_.run(op);
  });
}

// Queries, keys and values may be columns of one tensor, and then their gradients are too.
Tensor Tape::part_of_gradient(Value& value, const Tensor& view) {
  if (!value.gradient) value.gradient = narrow(view.rows, value.cols);
  return value.gradient.columns(
      (view.as<char>() - static_cast<char*>(view.owner.get())) / size_of(view.dtype), view.cols);
}

void Tape::run(const Attention& op) {
  require(!op.layout->slots && !op.new_kv, "tape: attention over a cache has no gradient");
  AttentionBackward gradient{op, {}, {}, {}, gradient_of(op.rule->bias.values)};
  gradient.forward.logsumexp = backend_.temporary(op.queries.rows, op.rule->heads, DType::kFloat32);
  gradient.forward.dropout = optional_dropout(options_.attention_dropout);
  backend_.run(gradient.forward);
  steps_.emplace_back([this, op = std::move(gradient), layout = *op.layout, queries = value_of(op.queries),
                       kv = value_of(op.kv), output = produce(op.output, false)]() mutable {
    op.forward.layout = &layout;
    op.output_gradient = output->gradient;
    op.query_gradient = part_of_gradient(*queries, op.forward.queries);
    op.kv_gradient = part_of_gradient(*kv, op.forward.kv);
    backend_.run(op);
  });
}

// The attention that follows on the same queries and keys has had its backward pass, so their gradients are
// there.
void Tape::run(const Align& op) {
  require(guide_.starts && op.heads == 1 && !op.layout->slots,
          "tape: only the guided alignment of one head has a gradient");
  backend_.run(op);
  steps_.emplace_back([this, op = AlignBackward{op, std::exchange(guide_, {}), {}, {}}, layout = *op.layout,
                       queries = value_of(op.queries), kv = value_of(op.kv)]() mutable {
    op.forward.layout = &layout;
    op.query_gradient = part_of_gradient(*queries, op.forward.queries);
    op.kv_gradient = part_of_gradient(*kv, op.forward.kv);
    backend_.run(op);
  });
}

// What the unit adds to the stream is a branch, as a layer's result is, and so gets its dropout.
Tensor Tape::run(const SsruScan& op) {
  require(!op.states, "tape: a recurrence over a cache has no gradient");
  const Index rows = op.stream.rows;
  const Index width = op.stream.cols;
  Tensor sum = backend_.temporary(rows, width, DType::kFloat32);
  backend_.clear(sum.data, rows * width * size_of(sum.dtype));
  backend_.run(SsruScan{op.layout, op.gates, {}, sum});
  const Tensor branch = copy_of(sum, backend_.traits().activation_type);
  const Handle output = produce(branch, false);
  add_branch(op.stream, branch, output, sum);
  steps_.emplace_back([this, layout = *op.layout, gates = op.gates, input = value_of(op.gates), output] {
    backend_.run(SsruScanBackward{&layout, gates, output->gradient, part_of_gradient(*input, gates)});
  });
  return sum;
}

}  // namespace tolka::ops
