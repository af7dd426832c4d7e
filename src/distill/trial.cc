#include "distill/trial.h"

#include <chrono>

#include "distill/fingerprints.h"

namespace tolka::distill {

TranslateOptions options_for(const std::string& model, const std::string& from, const std::string& to,
                             const std::string& prompt, int beam) {
  TranslateOptions options;
  options.from = from;
  options.to = to;
  options.prompt = prompt;
  options.raw = !is_language_model(model);
  options.beam = beam;
  options.temperature = 0;
  return options;
}

Trial::Trial(const corpus::ParallelFiles& files, TranslateOptions options) : options_(std::move(options)) {
  for (corpus::TextPair& pair : corpus::read_pairs(files)) {
    sources_.push_back(std::move(pair.source));
    references_.push_back(std::move(pair.target));
  }
}

Trial::Result Trial::run(const Translator& translator) const {
  Result result;
  const auto start = std::chrono::steady_clock::now();
  for (Translation& translation : translator.translate(sources_, options_))
    result.translations.push_back(std::move(translation.text));
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return result;
}

Evaluation Trial::evaluate(const Result& result, const Evaluator& evaluator) const {
  std::vector<TestLine> lines;
  for (size_t i = 0; i < sources_.size(); ++i)
    lines.push_back({{result.translations[i]}, {references_[i]}, sources_[i]});
  EvaluateOptions options;
  options.to = options_.to;
  return evaluator.evaluate(lines, options);
}

}  // namespace tolka::distill
