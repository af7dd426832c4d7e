#pragma once

#include "distill/stages.h"
#include "tolka/evaluator.h"
#include "tolka/translator.h"

namespace tolka::distill {

// For a translator's own output, or a language model's without its remarks. It does not sample.
TranslateOptions options_for(const std::string& model, const std::string& from, const std::string& to,
                             const std::string& prompt, int beam);

// A set of pairs to judge translators on.
class Trial {
 public:
  struct Result {
    std::vector<std::string> translations;
    double seconds = 0;
  };

  Trial(const corpus::ParallelFiles& files, TranslateOptions options);

  const std::vector<std::string>& sources() const { return sources_; }
  Result run(const Translator& translator) const;
  // By default it has BLEU and chrF.
  Evaluation evaluate(const Result& result, const Evaluator& evaluator = Evaluator()) const;

 private:
  std::vector<std::string> sources_;
  std::vector<std::string> references_;
  TranslateOptions options_;
};

}  // namespace tolka::distill
