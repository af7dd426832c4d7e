#include "api/evaluation/metric.h"
#include "api/loaded_model.h"
#include "core/ascii.h"
#include "distill/stage_files.h"
#include "distill/trial.h"

namespace tolka::distill {
namespace {

Index weight_bytes(const std::string& name, Precision precision, bool is_on_gpu) {
  const formats::StoredModel model = formats::read_model(name);
  return api::weight_bytes(model.config, api::stored_type(model), precision, is_on_gpu);
}

}  // namespace

void Measuring::check() const {
  check_range("--beam", beam, 1, ops::kMaxBeam);
  for (const std::string& metric : metrics) api::check_metric_key(metric);
}

Summary Measuring::run(const Workplace& place) const {
  constexpr int kMostRuns = 5;
  constexpr double kEnoughSeconds = 5;
  prepare_folder(place.folder, {kTargetFile}, {pairs.source, pairs.target});
  const Trial trial(pairs, options_for(model, from, to, prompt, beam));
  const Translator translator(model, place.load);
  const Trial::Result result = trial.run(translator);
  double seconds = result.seconds;
  for (int runs = 1; runs < kMostRuns && runs * result.seconds < kEnoughSeconds; ++runs)
    seconds = std::min(seconds, trial.run(translator).seconds);

  LineWriter writer(place.folder / kTargetFile);
  for (const std::string& line : result.translations) writer.write(line);
  writer.commit();
  const std::string device = translator.description();
  const bool is_on_gpu = device.rfind("CPU", 0) != 0;
  Index bytes = weight_bytes(model, place.load.precision, is_on_gpu);
  for (const std::string& member : place.load.ensemble)
    bytes += weight_bytes(member, place.load.precision, is_on_gpu);
  std::vector<std::string> keys{"bleu", "chrf"};
  for (const std::string& metric : metrics) {
    if (lower_case(metric) != keys[0] && lower_case(metric) != keys[1]) keys.push_back(metric);
  }
  // The translator's settings are for measuring its speed.
  LoadOptions load;
  load.device = metric_device;
  load.on_download = place.load.on_download;
  const Evaluation evaluation = trial.evaluate(result, Evaluator(keys, load));
  const std::vector<Evaluation::Score>& scores = evaluation.systems.front().scores;
  Summary all = Summary::array();
  for (size_t i = 0; i < keys.size(); ++i) {
    const Evaluation::Metric& metric = evaluation.metrics[i];
    all.push_back({{"name", metric.name},
                   {"score", scores[i].value},
                   {"digits", metric.digits},
                   {"signature", metric.signature}});
  }
  return {{"bleu", scores[0].value},
          {"chrf", scores[1].value},
          {"metrics", all},
          {"lines_per_second", static_cast<double>(result.translations.size()) / seconds},
          {"weight_bytes", bytes},
          {"beam", beam},
          {"device", device}};
}

}  // namespace tolka::distill
