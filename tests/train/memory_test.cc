#include "train/memory.h"

#include "support/random_model.h"

namespace tolka::train {
namespace {

class Gpu : public ops::ReferenceBackend {
 public:
  explicit Gpu(Index gigabytes) : bytes_(gigabytes * 1'000'000'000) {
    traits_.asynchronous = true;
    traits_.activation_type = DType::kBFloat16;
    traits_.training_tokens = 65536;
  }
  Index available_bytes() override { return bytes_; }

 private:
  Index bytes_;
};

// Of Qwen3-8B's sizes, in bfloat16.
formats::StoredModel large_model(int lora_rank = 0) {
  formats::StoredModel model;
  model::Config& config = model.config = testing::t5_config();
  config.width = 4096;
  config.encoder = {};
  config.decoder = {36, 32, 8, 128, 12288, 151936};
  config.lora.rank = lora_rank;
  model.parameters = [](const std::string& /*name*/, const std::vector<Index>& shape) {
    return StoredTensor{DType::kBFloat16, shape, {}, nullptr, nullptr};
  };
  return model;
}

std::string complaint(Index gigabytes, int lora_rank) {
  Gpu gpu(gigabytes);
  TrainingPlan plan;
  plan.max_length = 1024;
  try {
    require_room(gpu, large_model(lora_rank), plan, nullptr);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(Memory, SaysWhatWouldFit) {
  EXPECT_EQ(complaint(200, 0), "");
  EXPECT_EQ(complaint(24, 16), "");
  for (const auto& [gigabytes, advice] : {std::pair(80, "GB with --lora 16"),
                                          {12, "GB with --lora 16 over 4-bit weights"},
                                          {8, "GB with --max-length 256 --lora 16 over 4-bit weights"},
                                          {4, "choose a smaller model"}}) {
    EXPECT_NE(complaint(gigabytes, 0).find(advice), std::string::npos) << complaint(gigabytes, 0);
  }
}

TEST(Memory, ShortensPassesAndThenRecomputes) {
  const model::Config config = large_model(16).config;
  Gpu large(100);
  Gpu small(6);
  EXPECT_EQ(fit_pass_tokens(large, config, false, 1024), 2048);
  EXPECT_FALSE(must_recompute(large, config, 2048));
  EXPECT_EQ(fit_pass_tokens(small, config, false, 1024), 1024);
  EXPECT_TRUE(must_recompute(small, config, 1024));
}

}  // namespace
}  // namespace tolka::train
