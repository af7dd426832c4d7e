#include "core/process.h"

#include <gtest/gtest.h>

namespace tolka {
namespace {

constexpr std::chrono::seconds kPatience(60);

TEST(Process, GivesBothOutputsAndTheStatus) {
  const Finished done =
      run_program({"sh", "-c", "cat; echo \"$0\"; echo two >&2; exit 3", "$one; x"}, kPatience);
  EXPECT_FALSE(done.succeeded);
  EXPECT_EQ(done.output, "$one; x\ntwo\n");
  EXPECT_TRUE(run_program({"true"}, kPatience).succeeded);
}

TEST(Process, FailsIfItCannotStartOrDoesNotEnd) {
  EXPECT_FALSE(run_program({"/no/such/program"}, kPatience).succeeded);
  const Finished done = run_program({"sleep", "1000"}, std::chrono::seconds(1));
  EXPECT_FALSE(done.succeeded);
  EXPECT_EQ(done.output, "sleep did not finish in 1 s");
}

}  // namespace
}  // namespace tolka
