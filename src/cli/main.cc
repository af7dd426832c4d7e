#include <algorithm>
#include <csignal>
#include <cstdio>

#include "cli/commands.h"
#include "compat/programs.h"
#include "tolka/error.h"

namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

int report(const char* message, int status) {
  std::fprintf(stderr, "tolka: error: %s\n", message);
  return status;
}

std::string peer_program_list() {
  std::string text = "The peers' programs, which also run through a link of their name:";
  for (const tolka::compat::PeerProgram& peer : tolka::compat::peer_programs()) {
    std::string name = peer.name;
    name.resize(std::max<size_t>(name.size() + 1, 28), ' ');
    text += "\n  " + name + peer.help;
  }
  return text;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace tolka::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then reads as a failed write, like a full disk.
  try {
    // The program's own name is tried first, and then the first word.
    for (int i = 0; i < std::min(argc, 2); ++i) {
      const std::string_view word = argv[i];
      if (const auto* peer = tolka::compat::find_peer_program(word.substr(i == 0 ? word.rfind('/') + 1 : 0)))
        return peer->run({argv + i + 1, argv + argc});
    }
    Program program(peer_program_list());
    for (const auto add :
         {add_translate, add_generate, add_score, add_embed, add_transcribe, add_serve, add_train,
          add_distill, add_stage, add_tokenize, add_evaluate, add_convert, add_doctor}) {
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
