#include "compat/llmc/evaluations.h"

#include <cctype>

#include "formats/containers/file_bytes.h"
#include "train/task.h"

namespace tolka::compat::llmc {

ValidationLoss::ValidationLoss(const Flags& flags, int vocabulary)
    : shards_(corpus::open_shards(flags.valid_pattern, vocabulary)),
      rules_{flags.length, flags.sequences, 1, std::nullopt} {
  corpus::shard_batches(shards_, rules_);  // Refuses a short shard now.
  batches_ = flags.valid_batches.value_or(corpus::count_tokens(shards_) / (flags.sequences * flags.length));
}

double ValidationLoss::operator()(decode::Scheduler& scheduler) const {
  const std::unique_ptr<corpus::Batches> batches = corpus::shard_batches(shards_, rules_);
  double sum = 0;
  for (Index i = 0; i < batches_; ++i) {
    const corpus::Batch batch = batches->next().value();
    sum += train::mean_loss(scheduler, train::scorings_of(batch.examples));
  }
  return sum / static_cast<double>(batches_);
}

Sampler::Sampler(const Flags& flags, const model::Config& config)
    : length_(std::min(flags.sample_length, config.max_positions)) {
  constexpr int kUsualEnd = 50256;
  const Path path = "gpt2_tokenizer.bin";
  tokens_.end = std::min(kUsualEnd, config.decoder.vocabulary - 1);
  if (flags.sample_every == 0 || !std::filesystem::exists(path)) return;
  const formats::FileBytes file = formats::FileBytes::open(path);
  tokens_ = file.read([&] { return formats::llmc::parse_token_list(file.bytes); });
  require(tokens_.end < config.decoder.vocabulary,
          "{} ends a text with token {}, but the model has only {}; they are not of the same model",
          path.string(), tokens_.end, config.decoder.vocabulary);
}

std::string Sampler::operator()(decode::Scheduler& scheduler) const {
  constexpr uint64_t kSeed = 1337;
  decode::Request request;
  std::vector<int>& tokens = request.source = {end()};
  // One text follows another, until the sample is full.
  while (static_cast<int>(tokens.size()) < length_) {
    request.search().beam = 1;
    request.search().max_length = length_ - static_cast<int>(tokens.size());
    request.search().sampling = {1, 0, 1, kSeed + tokens.size()};
    const std::vector<int> more = scheduler.run_together({request})[0].tokens;
    tokens.insert(tokens.end(), more.begin(), more.end());
    if (static_cast<int>(tokens.size()) < length_) tokens.push_back(end());
  }
  std::string text;
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (static_cast<size_t>(tokens[i]) >= tokens_.tokens.size()) {
      text += fmt::format("{} ", tokens[i]);
      continue;
    }
    const std::string& bytes = tokens_.tokens[tokens[i]];
    const auto first = static_cast<unsigned char>(bytes[0]);
    if (bytes.size() > 1 || std::isprint(first) != 0 || std::isspace(first) != 0) text += bytes;
  }
  return text;
}

}  // namespace tolka::compat::llmc
