#include "train/data_parallel.h"

#include <csignal>
#include <utility>

#include "formats/hf/adapter.h"
#include "formats/own/config_file.h"
#include "formats/own/folder.h"
#include "model/range.h"
#include "train/signals.h"

namespace tolka::train {
namespace {

using Examples = std::vector<corpus::Example>;
using parallel::Message;

struct Enlistment {
  bool is_on_gpu;
  DType precision;
  bool shards;
  model::LoraConfig lora;
  ForwardBackward::Options options;
};

struct Lesson {
  Index step;
  Index pass_tokens;
  float loss_scale;
  ForwardBackward::Share share;
  size_t examples;
};

struct Reply {
  ForwardBackward::Totals totals;
  int signal;
};

// Where each rank's examples start, and where the last one's end. They have about as many tokens each.
std::vector<size_t> cut(const Examples& examples, int ranks) {
  const auto cost = [](const corpus::Example& example) {
    return example.sound ? example.sound->size() : example.source.size() + example.target.size();
  };
  size_t total = 0;
  for (const corpus::Example& example : examples) total += cost(example);
  std::vector<size_t> starts;
  size_t before = 0;
  for (size_t i = 0; i < examples.size(); before += cost(examples[i++])) {
    const size_t owner = (2 * before + cost(examples[i])) * ranks / (2 * total);
    starts.resize(owner + 1, i);
  }
  starts.resize(ranks + 1, examples.size());
  return starts;
}

Reply learn(ForwardBackward& forward_backward, const Lesson& lesson, const Examples& examples) {
  return {forward_backward.accumulate_gradients(examples, lesson.step, lesson.pass_tokens, lesson.loss_scale,
                                                lesson.share),
          0};
}

void learn_from(Message& message, const ProcessGroup& group, ForwardBackward& forward_backward) {
  const auto lesson = message.take<Lesson>();
  Examples examples;
  while (examples.size() < lesson.examples) {
    examples.push_back({message.take_all<int>(), message.take_all<int>(), message.take_all<float>(),
                        message.take_all<corpus::Link>()});
    if (std::vector<float> sound = message.take_all<float>(); !sound.empty())
      examples.back().sound = std::make_shared<const std::vector<float>>(std::move(sound));
  }
  Reply reply = learn(forward_backward, lesson, examples);
  reply.signal = caught_signal();
  parallel::collect(*group.ranks, reply);
}

std::string kind_of(bool is_on_gpu, DType type) {
  return fmt::format("{} on a {}", name_of(type), is_on_gpu ? "GPU" : "CPU");
}

DType precision_of(const ops::BackendTraits& traits) {
  return traits.trains_in_float8 ? DType::kFloat8 : traits.activation_type;
}

void put_text(const std::string& text, Message& message) {
  message.put(std::vector(text.begin(), text.end()));
}

std::string take_text(Message& message) {
  const std::vector<char> text = message.take_all<char>();
  return {text.begin(), text.end()};
}

model::ParameterSource read_base(Message& message) {
  const std::string name = take_text(message);
  const formats::StoredModel base = formats::read_model(name);
  require(formats::hf::sample_fingerprint(base.config, base.parameters) == take_text(message),
          "{} has other weights here than for rank 0", name);
  return base.parameters;
}

}  // namespace

void start_workers(const ProcessGroup& group, const ops::BackendTraits& traits,
                   const formats::StoredModel& model, const ForwardBackward::Options& options) {
  const Enlistment enlistment{traits.asynchronous, precision_of(traits), group.shards, model.config.lora,
                              options};
  Message message;
  put_text(formats::architecture_text(model.config), message.put(sizeof enlistment).put(enlistment));
  if (model.config.lora.rank > 0) {
    put_text(model.adapter->base, message);
    put_text(model.adapter->base_fingerprint, message);
  }
  parallel::broadcast(*group.ranks, message);
}

ForwardBackward::Totals accumulate_across_ranks(const ProcessGroup& group, ForwardBackward& forward_backward,
                                                const Examples& examples, Index step, Index pass_tokens,
                                                float loss_scale) {
  Index labels = 0;
  for (const corpus::Example& example : examples) labels += example.scored_labels();
  const std::vector<size_t> starts = cut(examples, group.ranks->size());
  const auto lesson_for = [&](int rank) {
    const size_t count = starts[rank + 1] - starts[rank];
    return Lesson{step,
                  pass_tokens,
                  loss_scale,
                  {count > 0 ? starts[rank] : 0, labels, count > 0},
                  std::max<size_t>(count, 1)};
  };
  for (int rank = 1; rank < group.ranks->size(); ++rank) {
    const Lesson lesson = lesson_for(rank);
    Message message;
    message.put(Command{Command::Kind::kAccumulate}).put(lesson);
    for (size_t i = lesson.share.first; i < lesson.share.first + lesson.examples; ++i) {
      message.put(examples[i].source).put(examples[i].target).put(examples[i].weights).put(examples[i].links);
      message.put(examples[i].sound ? *examples[i].sound : std::vector<float>());
    }
    group.ranks->send(rank, message.bytes());
  }
  const Lesson own = lesson_for(0);
  ForwardBackward::Totals totals;
  for (const Reply& reply : parallel::collect(
           *group.ranks, learn(forward_backward, own,
                               {examples.begin(), examples.begin() + static_cast<Index>(own.examples)}))) {
    totals += reply.totals;
    if (reply.signal == SIGINT || reply.signal == SIGTERM) raise_unless_caught(reply.signal);
  }
  return totals;
}

void stop_workers(const ProcessGroup& group) {
  group.command({Command::Kind::kEnd});
  group.ranks->leave();
}

void run_worker(ProcessGroup& group, const std::function<std::unique_ptr<ops::Backend>(bool)>& open_backend) {
  using Buffer = FlatParameters::Buffer;
  using Kind = Command::Kind;
  caught_signal();  // From here on, the leader decides what a signal ends.
  Message first(group.ranks->receive(0));
  require(first.take<size_t>() == sizeof(Enlistment), "all ranks must run the same build of Tolka");
  const auto enlistment = first.take<Enlistment>();
  model::Config config = formats::own::parse_architecture(take_text(first));
  config.lora = enlistment.lora;
  const std::unique_ptr<ops::Backend> opened = open_backend(model::may_outgrow_float16(config));
  ops::Backend& backend = *opened;
  const std::string own = kind_of(backend.traits().asynchronous, precision_of(backend.traits()));
  const std::string wanted = kind_of(enlistment.is_on_gpu, enlistment.precision);
  require(own == wanted, "it would train in {}, but rank 0 in {}; give --device and --precision", own,
          wanted);
  group.shards = enlistment.shards;
  ForwardBackward forward_backward(backend, config, enlistment.options, &group,
                                   config.lora.rank > 0 ? read_base(first) : nullptr);
  FlatParameters& parameters = forward_backward.parameters();
  while (true) {
    Message message(group.ranks->receive(0));
    const auto command = message.take<Command>();
    switch (command.kind) {
      case Kind::kEnd: return group.ranks->leave();
      case Kind::kAccumulate: learn_from(message, group, forward_backward); break;
      case Kind::kMeasure: parameters.gradient_norm(); break;
      case Kind::kUpdate: parameters.update(command.rule); break;
      case Kind::kDiscard: parameters.discard(static_cast<Buffer>(command.number)); break;
      case Kind::kRound: parameters.round(command.number); break;
      case Kind::kWrite: parameters.write(static_cast<Buffer>(command.number), nullptr); break;
      case Kind::kRead: parameters.read(static_cast<Buffer>(command.number)); break;
    }
  }
}

}  // namespace tolka::train
