#include "tolka/evaluator.h"

#include "bindings/models.h"

namespace tolka::python {
namespace {

using Texts = std::vector<std::string>;

// The lists are by system, and by reference. They are of one length.
nb::tuple evaluate(const Held<Evaluator>& self, const std::vector<Texts>& systems,
                   const std::vector<Texts>& references, const std::optional<Texts>& sources,
                   EvaluateOptions options) {
  std::vector<std::vector<std::vector<double>>> lines(systems.size());  // By system, metric and line.
  options.on_line = [&](const std::vector<std::vector<double>>& scores) {
    for (size_t system = 0; system < scores.size(); ++system) {
      lines[system].resize(scores[system].size());
      for (size_t metric = 0; metric < scores[system].size(); ++metric)
        lines[system][metric].push_back(scores[system][metric]);
    }
  };
  const auto next = [&, number = size_t{0}]() mutable -> std::optional<TestLine> {
    if (number == systems.at(0).size()) return std::nullopt;
    TestLine line;
    for (const Texts& texts : systems) line.translations.push_back(texts.at(number));
    for (const Texts& texts : references) line.references.push_back(texts.at(number));
    if (sources) line.source = sources->at(number);
    ++number;
    return line;
  };
  const Evaluation evaluation =
      interruptibly(options, [&](const EvaluateOptions& own) { return self.get().evaluate(next, own); });
  nb::list scores;
  for (size_t system = 0; system < systems.size(); ++system) {
    nb::dict own;
    for (size_t i = 0; i < evaluation.metrics.size(); ++i) {
      const Evaluation::Metric& metric = evaluation.metrics[i];
      const Evaluation::Score& score = evaluation.systems[system].scores[i];
      own[nb::cast(metric.key)] = nb::make_tuple(score.value, metric.signature, metric.lower_is_better,
                                                 score.interval, score.p_value, lines[system][i]);
    }
    scores.append(own);
  }
  return nb::make_tuple(scores, evaluation.warnings, evaluation.report);
}

}  // namespace

void bind_evaluator(nb::module_& module) {
  using Bound = EvaluateOptions;
  nb::class_<Bound>(module, "EvaluateOptions")
      .def(nb::init<>())
      .def_rw("target_language", &Bound::to)
      .TOLKA_FIELD(tokenize)
      .TOLKA_FIELD(resamples)
      .TOLKA_FIELD(seed)
      .TOLKA_FIELD(report)
      .TOLKA_FIELD(names);
  bind_model<Evaluator, Texts>(module, "Evaluator")
      .def("evaluate", evaluate, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace tolka::python
