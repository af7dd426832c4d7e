#include "train/teamwork.h"

#include <csignal>
#include <utility>

#include "model/range.h"
#include "train/signals.h"

namespace tolka::train {
namespace {

using Examples = std::vector<corpus::Example>;
using parallel::Message;

struct Enlistment {
  bool is_on_gpu;
  DType activation_type;
  bool shards;
  model::Config config;
  Learner::Options options;
};

struct Lesson {
  Index step;
  Index pass_tokens;
  float loss_scale;
  Learner::Share share;
  size_t examples;
};

struct Reply {
  Learner::Totals totals;
  int signal;
};

// Where each rank's examples start, and where the last one's end. They have about as many tokens each.
std::vector<size_t> cut(const Examples& examples, int ranks) {
  const auto cost = [](const corpus::Example& example) {
    return example.source.size() + example.target.size();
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

Reply learn(Learner& learner, const Lesson& lesson, const Examples& examples) {
  return {learner.add_gradients(examples, lesson.step, lesson.pass_tokens, lesson.loss_scale, lesson.share),
          0};
}

void learn_from(Message& message, const Team& team, Learner& learner) {
  const auto lesson = message.take<Lesson>();
  Examples examples;
  while (examples.size() < lesson.examples) {
    examples.push_back({message.take_all<int>(), message.take_all<int>(), message.take_all<float>(),
                        message.take_all<corpus::Link>()});
  }
  Reply reply = learn(learner, lesson, examples);
  reply.signal = caught_signal();
  parallel::collect(*team.ranks, reply);
}

std::string kind_of(bool is_on_gpu, DType type) {
  return fmt::format("{} on a {}", name_of(type), is_on_gpu ? "GPU" : "CPU");
}

}  // namespace

void enlist(const Team& team, const ops::BackendTraits& traits, const model::Config& config,
            const Learner::Options& options) {
  const Enlistment enlistment{traits.queued, traits.activation_type, team.shards, config, options};
  parallel::broadcast(*team.ranks, Message().put(sizeof enlistment).put(enlistment));
}

Learner::Totals learn_together(const Team& team, Learner& learner, const Examples& examples, Index step,
                               Index pass_tokens, float loss_scale) {
  Index labels = 0;
  for (const corpus::Example& example : examples) labels += static_cast<Index>(example.target.size()) - 1;
  const std::vector<size_t> starts = cut(examples, team.ranks->size());
  const auto lesson_for = [&](int rank) {
    const size_t count = starts[rank + 1] - starts[rank];
    return Lesson{step,
                  pass_tokens,
                  loss_scale,
                  {count > 0 ? starts[rank] : 0, labels, count > 0},
                  std::max<size_t>(count, 1)};
  };
  for (int rank = 1; rank < team.ranks->size(); ++rank) {
    const Lesson lesson = lesson_for(rank);
    Message message;
    message.put(Order{Order::Kind::kLearn}).put(lesson);
    for (size_t i = lesson.share.first; i < lesson.share.first + lesson.examples; ++i)
      message.put(examples[i].source).put(examples[i].target).put(examples[i].weights).put(examples[i].links);
    team.ranks->send(rank, message.bytes());
  }
  const Lesson own = lesson_for(0);
  Learner::Totals totals;
  for (const Reply& reply : parallel::collect(
           *team.ranks,
           learn(learner, own, {examples.begin(), examples.begin() + static_cast<Index>(own.examples)}))) {
    totals += reply.totals;
    if (reply.signal == SIGINT || reply.signal == SIGTERM) raise_unless_caught(reply.signal);
  }
  return totals;
}

void dismiss(const Team& team) {
  team.order({Order::Kind::kEnd});
  team.ranks->leave();
}

void follow(Team& team, const std::function<std::unique_ptr<ops::Backend>(bool)>& open_backend) {
  using Buffer = FlatParameters::Buffer;
  using Kind = Order::Kind;
  caught_signal();  // From here on, the leader decides what a signal ends.
  Message first(team.ranks->receive(0));
  require(first.take<size_t>() == sizeof(Enlistment), "all ranks must run the same build of Tolka");
  const auto enlistment = first.take<Enlistment>();
  const std::unique_ptr<ops::Backend> opened = open_backend(model::may_outgrow_float16(enlistment.config));
  ops::Backend& backend = *opened;
  const std::string own = kind_of(backend.traits().queued, backend.traits().activation_type);
  const std::string wanted = kind_of(enlistment.is_on_gpu, enlistment.activation_type);
  require(own == wanted, "it would train in {}, but rank 0 in {}; give --device and --precision", own,
          wanted);
  team.shards = enlistment.shards;
  Learner learner(backend, enlistment.config, enlistment.options, &team);
  FlatParameters& parameters = learner.parameters();
  while (true) {
    Message message(team.ranks->receive(0));
    const auto order = message.take<Order>();
    switch (order.kind) {
      case Kind::kEnd: return team.ranks->leave();
      case Kind::kLearn: learn_from(message, team, learner); break;
      case Kind::kMeasure: parameters.gradient_norm(); break;
      case Kind::kUpdate: parameters.update(order.rule, order.number != 0); break;
      case Kind::kDiscard: parameters.discard(static_cast<Buffer>(order.number)); break;
      case Kind::kRound: parameters.round(order.number); break;
      case Kind::kWrite: parameters.write(static_cast<Buffer>(order.number), nullptr); break;
      case Kind::kRead: parameters.read(static_cast<Buffer>(order.number)); break;
    }
  }
}

}  // namespace tolka::train
