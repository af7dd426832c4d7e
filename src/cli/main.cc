#include <csignal>
#include <cstdio>

#include "cli/commands.h"
#include "tolka/error.h"

namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

int report(const char* message, int status) {
  std::fprintf(stderr, "tolka: error: %s\n", message);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace tolka::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then reads as a failed write, like a full disk.
  try {
    Program program;
    for (const auto add : {add_translate, add_generate, add_score, add_embed, add_transcribe, add_train,
                           add_tokenize, add_evaluate, add_convert, add_doctor}) {
      add(program);
    }
    program.run(argc, argv);
    return 0;
  } catch (const tolka::OptionError& error) {
    return report(error.what(), kWrongUsage);
  } catch (const std::bad_alloc&) {
    return report("not enough memory; free some, or lower --batch-size (in training, --pass-tokens)",
                  kFailed);
  } catch (const std::exception& error) {
    return report(error.what(), kFailed);
  }
}
