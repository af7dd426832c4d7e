// What llm.c does between steps: the validation loss, HellaSwag and a sample.
#pragma once

#include "compat/llmc/flags.h"
#include "corpus/shard_batches.h"
#include "decode/scheduler.h"
#include "formats/llmc/tokenizer_file.h"

namespace tolka::compat::llmc {

// The mean loss of the first batches of -j.
class ValidationLoss {
 public:
  ValidationLoss(const Flags& flags, int vocabulary);

  double operator()(decode::Scheduler& scheduler) const;

 private:
  std::vector<corpus::Shard> shards_;
  corpus::SampleRules rules_;
  Index batches_;
};

// Text from a lone end-of-text token. Without gpt2_tokenizer.bin in the working folder, it is token ids.
class Sampler {
 public:
  Sampler(const Flags& flags, const model::Config& config);

  int end() const { return tokens_.end; }
  int length() const { return length_; }
  std::string operator()(decode::Scheduler& scheduler) const;

 private:
  formats::llmc::TokenList tokens_;
  int length_;
};

}  // namespace tolka::compat::llmc
