#include <nlohmann/json.hpp>

#include "formats/containers/safetensors_writer.h"
#include "formats/from_scratch.h"
#include "formats/own/folder.h"
#include "support/scratch.h"

namespace tolka::testing {
namespace {

using formats::StoredModel;

const Path kSample = Path(TOLKA_FORMAT_SAMPLES) / "version1";

// A translator whose parameters all have one value.
StoredModel new_model(float value, int width = 8) {
  StoredModel model;
  model.config.width = width;
  model.config.encoder = model.config.decoder = {1, 2, 2, 4, 12, 0};
  model.config.max_positions = 16;
  model.config.embedding_scale = 1 / 3.0F;
  formats::use_joint_pieces(read_file(kSample / "source.spm", 1 << 20), model);
  model.parameters = [values = std::vector<float>(1 << 12, value)](const std::string& /*name*/,
                                                                   const std::vector<Index>& shape) {
    return formats::view_of(values.data(), shape);
  };
  return model;
}

float first_value(const Path& folder) {
  return formats::read_model(folder, {}).parameters("decoder.0.self.norm.bias", {8}).read_all().front();
}

TEST(Safetensors, WhatIsWrittenIsReadBack) {
  const ScratchFolder folder;
  const float values[] = {0, 1, 2, 3, 4, 5};
  StoredTensor transposed = formats::view_of(values, {3, 2});
  transposed.strides = {1, 3};
  const uint16_t half_one = 0x3c00;
  const formats::Metadata metadata{{"step", "7"}, {"text", "\"ü\"\n"}};
  const Path file = folder.path() / "state";
  formats::write_safetensors(
      file,
      {{"a", {DType::kFloat16, {1}, {1}, reinterpret_cast<const char*>(&half_one), {}}},
       {"dense", formats::view_of(values, {2, 3})},
       {"empty", formats::view_of(values, {0})},
       {"transposed", transposed}},
      metadata);
  const StoredTensors tensors = formats::read_weights(file);
  EXPECT_EQ(tensors.at("a").read_all(), std::vector<float>{1});
  EXPECT_EQ(tensors.at("dense").read_all(), (std::vector<float>{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(tensors.at("transposed").read_all(), (std::vector<float>{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(tensors.at("dense").data) % 4, 0U);
  EXPECT_EQ(formats::read_metadata(file), metadata);
  EXPECT_TRUE(fails_with("not a safetensors",
                         [&] { formats::read_metadata(folder.write("other", "no such thing")); }));
}

TEST(OwnFolder, JointPiecesGainAPadThatStartsAndIsBanned) {
  const StoredModel model = new_model(0);
  const int pad = model.config.decoder.vocabulary - 1;
  EXPECT_EQ(model.target_tokenizer->find("<pad>"), pad);
  EXPECT_EQ(model.rules.start, pad);
  EXPECT_EQ(model.rules.banned, std::vector<int>{pad});
  EXPECT_EQ(model.source_tokenizer->decode(model.source_tokenizer->encode("a b")), "a b");
}

TEST(OwnFolder, ADescriptionIsReadBeforeThereAreWeights) {
  const ScratchFolder folder;
  const StoredModel model = new_model(0);
  formats::write_description(folder.path(), model);
  const StoredModel read = formats::read_description(folder.path());
  EXPECT_EQ(formats::config_text(read), formats::config_text(model));
  EXPECT_EQ(read.config.embedding_scale, model.config.embedding_scale);
  EXPECT_EQ(read.tokenizer_files.contents, model.tokenizer_files.contents);
  EXPECT_TRUE(fails_with("has no model.safetensors", [&] { first_value(folder.path()); }));
}

TEST(OwnFolder, OnlyWeightsOfTheSameModelAreReplaced) {
  const ScratchFolder folder;
  const Path log = folder.write("log", "kept");
  formats::write_model(folder.path(), new_model(1));
  formats::write_model(folder.path(), new_model(2));
  EXPECT_TRUE(
      fails_with("holds another model", [&] { formats::write_model(folder.path(), new_model(3, 12)); }));
  EXPECT_EQ(first_value(folder.path()), 2);
  EXPECT_EQ(read_file(log, 4), "kept");

  const ScratchFolder foreign;
  foreign.write("config.json", R"({"model_type": "marian"})");
  EXPECT_TRUE(fails_with("holds another model", [&] { formats::write_model(foreign.path(), new_model(1)); }));
}

// Every optional key that goes with sinusoids.
StoredModel unusual_model() {
  StoredModel model = new_model(1);
  model::Config& config = model.config;
  config.sinusoids = {true, 2};
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.biases = config.last_norm = false;
  config.embedding_norm = config.input_biases = config.head_norms = config.recurrent = true;
  config.window = 5;
  config.global_layers = {0};
  config.local_rope = model::RopeConfig{30};
  config.output_norms = true;
  config.alignment_layer = 0;
  config.alignment_heads = 1;
  model.rules.start = ops::kZeroEmbedding;
  model.rules.other_ends = {3, 4};
  model.search.finish.stop = ops::StopRule::kShrinking;
  model.search.max_length_factor = 2.5F;
  model.search.coverage_penalty = 0.25F;
  model.search.sampling = {0.5F, 3, 0.75F, 0};
  model::Controls& controls = model.search.controls;
  controls.prefix = {5};
  controls.repetition_penalty = 1.5F;
  controls.no_repeat_ngram = 3;
  controls.suppressed = {{6, 7}};
  controls.suppressed_first = {8};
  model.source_prefix = {9};
  model.source_has_end = false;
  model.languages.tokens = formats::LanguageTokens::kAfterSource;
  model.shortlist = std::make_shared<const model::Shortlist>(
      model::Shortlist{{0, 1}, {{}, {4, 5}}, {{{2, 3}, {6}}}, true, 8});
  return model;
}

TEST(OwnFolder, UnusualSettingsAreKept) {
  const ScratchFolder folder;
  formats::write_description(folder.path(), unusual_model());
  const StoredModel read = formats::read_description(folder.path());
  const model::Config& config = read.config;
  EXPECT_TRUE(config.sinusoids.reach_slowest && config.embedding_norm && config.input_biases &&
              config.head_norms && config.recurrent && !config.last_norm && !read.source_has_end);
  EXPECT_TRUE(config.output_norms);
  EXPECT_EQ(config.global_layers, std::vector<int>{0});
  EXPECT_EQ(config.local_rope.value_or(config.rope).base, 30);
  EXPECT_EQ((std::vector<int>{config.sinusoids.first_position, config.window, config.alignment_layer,
                              config.alignment_heads, read.rules.start, read.search.controls.no_repeat_ngram,
                              read.search.sampling.top_k}),
            (std::vector<int>{2, 5, 0, 1, ops::kZeroEmbedding, 3, 3}));
  const model::Controls& controls = read.search.controls;
  EXPECT_EQ((std::vector<std::vector<int>>{read.rules.other_ends, controls.prefix, controls.suppressed.at(0),
                                           controls.suppressed_first, read.source_prefix}),
            (std::vector<std::vector<int>>{{3, 4}, {5}, {6, 7}, {8}, {9}}));
  EXPECT_EQ((std::vector<float>{read.search.max_length_factor, read.search.coverage_penalty,
                                read.search.sampling.temperature, controls.repetition_penalty}),
            (std::vector<float>{2.5F, 0.25F, 0.5F, 1.5F}));
  EXPECT_EQ(read.search.finish.stop, ops::StopRule::kShrinking);
  EXPECT_EQ(read.languages.tokens, formats::LanguageTokens::kAfterSource);
  ASSERT_TRUE(read.shortlist);
  EXPECT_EQ(read.shortlist->tokens_for({1, 2, 3, 20}, 30), (std::vector<int>{0, 1, 2, 3, 4, 5, 6, 20}));
  EXPECT_EQ(read.shortlist->multiple, 8);
}

TEST(OwnFolder, TheSampleOfVersion1IsWrittenAsItWas) {
  EXPECT_EQ(nlohmann::json::parse(formats::config_text(formats::read_description(kSample))),
            nlohmann::json::parse(read_file(kSample / "config.json", 1 << 20)));
}

TEST(OwnFolder, Int8IsWithinHalfAStepAndIsNotRoundedTwice) {
  StoredModel model = new_model(0);
  model.parameters = [](const std::string& name, const std::vector<Index>& shape) {
    std::vector<float> values(shape.front() * (shape.size() == 2 ? shape.back() : 1));
    for (size_t i = 8; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i * name.size()));
    return StoredTensor::of(values, shape);
  };
  const ScratchFolder first;
  formats::write_int8_model(first.path(), model);
  const StoredModel read = formats::read_model(first.path(), {});
  for (const auto& [name, shape] : model::list_parameters(model.config)) {
    const StoredTensor tensor = read.parameters(name, shape);
    EXPECT_EQ(tensor.dtype, shape.size() == 2 ? DType::kInt8 : DType::kFloat32);
    const std::vector<float> values = tensor.read_all();
    const std::vector<float> exact = model.parameters(name, shape).read_all();
    for (size_t i = 0; i < exact.size(); ++i) ASSERT_NEAR(values[i], exact[i], 0.5 / 127) << name;
  }
  for (const auto write : {formats::write_model, formats::write_int8_model}) {
    const ScratchFolder second;
    write(second.path(), read);
    EXPECT_EQ(read_file(second.path() / "model.safetensors", 1 << 20),
              read_file(first.path() / "model.safetensors", 1 << 20));
  }
}

TEST(OwnFolder, EveryValueOfTheConfigIsChecked) {
  const ScratchFolder folder;
  const StoredModel model = new_model(1);
  formats::write_model(folder.path(), model);
  const nlohmann::json sound = nlohmann::json::parse(formats::config_text(model));
  const auto read_with = [&](const std::string& place, const nlohmann::json& value) {
    nlohmann::json config = sound;
    config[nlohmann::json::json_pointer(place)] = value;
    folder.write("config.json", config.dump());
    first_value(folder.path());
  };
  const nlohmann::json leaves = sound.flatten();
  for (const auto& leaf : leaves.items()) {
    for (const nlohmann::json& value :
         {nlohmann::json(-9), nlohmann::json(int64_t{1} << 40), nlohmann::json()}) {
      EXPECT_TRUE(fails_with("config.json", [&] { read_with(leaf.key(), value); })) << leaf.key() << value;
    }
  }
  EXPECT_TRUE(fails_with("update Tolka", [&] { read_with("/format_version", 2); }));
  for (const std::string part : {"", "/architecture", "/architecture/decoder", "/tokens", "/search"})
    EXPECT_TRUE(fails_with("no such key", [&] { read_with(part + "/novelty", 1); })) << part;
  EXPECT_TRUE(fails_with("has shape", [&] { read_with("/architecture/width", 12); }));
  EXPECT_TRUE(fails_with("has no place", [&] { read_with("/architecture/biases", false); }));
  EXPECT_TRUE(fails_with("token ids", [&] { read_with("/tokens/banned/0", UINT64_MAX); }));
  EXPECT_TRUE(fails_with("without the end token", [&] { read_with("/tokens/banned/0", 0); }));
}

}  // namespace
}  // namespace tolka::testing
