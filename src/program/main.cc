#include <algorithm>
#include <csignal>
#include <cstdio>

#include "cli/commands.h"
#include "compat/programs.h"
#include "console/partial_outputs.h"
#include "core/read_log.h"
#include "tolka/error.h"

namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

int report(const char* message, int status) {
  std::fprintf(stderr, "tolka: error: %s%s\n", message, tolka::cli::partial_outputs());
  return status;
}

std::string peer_program_list() {
  std::string text =
      "tolka help COMMAND lists a command's flags.\n\nThe peers' programs, which also run through a link of "
      "their name:";
  for (const tolka::compat::PeerProgram& peer : tolka::compat::peer_programs()) {
    std::string name = peer.name;
    name.resize(std::max<size_t>(name.size() + 1, 28), ' ');
    text += "\n  " + name + peer.help;
  }
  return text;
}

// "help COMMAND" is "COMMAND --help".
std::vector<std::string> arguments_of(int argc, char** argv) {
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  const auto first =
      std::find_if(words.begin(), words.end(), [](const auto& word) { return word != "help"; });
  if (first == words.begin()) return words;
  words.erase(words.begin(), first);
  words.emplace_back("--help");
  return words;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace tolka::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then reads as a failed write, like a full disk.
  try {
    using tolka::compat::find_peer_program;
    const tolka::ReadLog reads;
    const std::string_view own_name = argc > 0 ? argv[0] : "";
    if (const auto* peer = find_peer_program(own_name.substr(own_name.rfind('/') + 1)))
      return peer->run({argv + 1, argv + argc});
    const std::vector<std::string> arguments = arguments_of(argc, argv);
    if (const auto* peer = arguments.empty() ? nullptr : find_peer_program(arguments.front()))
      return peer->run({arguments.begin() + 1, arguments.end()});

    std::vector<std::string> other_commands{"help"};
    for (const auto& peer : tolka::compat::peer_programs()) other_commands.emplace_back(peer.name);
    Program program(peer_program_list(), other_commands);
    for (const auto add :
         {add_translate, add_generate, add_chat, add_score, add_embed, add_rerank, add_transcribe, add_serve,
          add_train, add_distill, add_stage, add_tokenize, add_evaluate, add_convert, add_doctor}) {
      add(program);
    }
    program.run(arguments);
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
