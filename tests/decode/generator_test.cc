#include "tolka/generator.h"

#include "formats/own/folder.h"
#include "support/new_model.h"
#include "support/scratch.h"

namespace tolka::testing {
namespace {

Generator new_generator(int beam) {
  const ScratchFolder folder;
  formats::StoredModel model = new_random_model(/*translates=*/false);
  formats::use_joint_pieces(read_file("tests/formats/samples/version1/source.spm", 1 << 20), model);
  model.search = {beam, 20, 20};
  formats::write_model(folder.path(), model);
  LoadOptions options;
  options.device = "cpu";
  options.precision = Precision::kFloat32;
  return Generator(folder.path(), options);
}

TEST(Generator, ThePiecesMakeUpTheText) {
  for (const int beam : {1, 3}) {
    std::string streamed;
    GenerateOptions options;
    options.on_text = [&](std::string_view piece) {
      streamed += piece;
      return true;
    };
    const Continuation continuation = new_generator(beam).generate("a cat", options);
    EXPECT_EQ(continuation.token_count, 20);
    EXPECT_TRUE(continuation.reached_limit);
    EXPECT_FALSE(streamed.empty());
    EXPECT_EQ(streamed, continuation.text);
  }
}

TEST(Generator, ACallbackEndsOrFailsOnlyItsOwnRequest) {
  const Generator generator = new_generator(1);
  GenerateOptions options;
  options.seed = 3;
  std::future<Continuation> whole = generator.generate_async("a", options);
  std::string first;
  options.on_text = [&](std::string_view piece) {
    first += piece;
    return false;
  };
  const Continuation cut = generator.generate("a", options);
  options.on_text = [](std::string_view /*piece*/) -> bool { throw Error("no room"); };
  EXPECT_TRUE(fails_with("no room", [&] { generator.generate("a", options); }));

  const Continuation rest = whole.get();
  EXPECT_EQ(rest.token_count, 20);
  EXPECT_LT(cut.token_count, 5);
  EXPECT_EQ(cut.text, first);
  EXPECT_EQ(rest.text.substr(0, first.size()), first);
}

TEST(Generator, ScoresComeInOrder) {
  const Generator generator = new_generator(1);
  const std::vector<Score> scores = generator.score({"a cat", "", "a"});
  EXPECT_EQ(scores[0].token_count, 6);
  EXPECT_EQ(scores[1].log_probability, 0);
  EXPECT_LT(scores[0].log_probability, scores[2].log_probability);
}

}  // namespace
}  // namespace tolka::testing
