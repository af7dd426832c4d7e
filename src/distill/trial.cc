#include "distill/trial.h"

#include <chrono>

#include "text/metrics.h"

namespace tolka::distill {

Trial::Trial(const corpus::ParallelFiles& files, const std::string& from, const std::string& to, int beam) {
  for (corpus::TextPair& pair : corpus::read_pairs(files)) {
    sources_.push_back(std::move(pair.source));
    references_.push_back(std::move(pair.target));
  }
  options_.from = from;
  options_.to = to;
  options_.raw = true;  // It measures the model.
  options_.beam = beam;
}

Trial::Result Trial::run(const Translator& translator) const {
  Result result;
  const auto start = std::chrono::steady_clock::now();
  for (Translation& translation : translator.translate(sources_, options_))
    result.translations.push_back(std::move(translation.text));
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  result.bleu = text::bleu(result.translations, references_);
  result.chrf = text::chrf(result.translations, references_);
  return result;
}

}  // namespace tolka::distill
