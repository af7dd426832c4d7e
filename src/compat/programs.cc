#include "compat/programs.h"

#include "compat/ct2_translator.h"
#include "compat/llmc/train_gpt2.h"
#include "compat/marian/commands.h"

namespace tolka::compat {

const std::vector<PeerProgram>& peer_programs() {
  static const std::vector<PeerProgram> programs{
      // cmake/Install.cmake makes a link for each line that starts with a brace and a name.
      {"ct2-translator", "CTranslate2's program for lines of tokens", ct2_translator},
      {"marian", "Train a translator with Marian's options", marian::run_training},
      {"marian-decoder", "Translate, with Marian's options", marian::run_decoder},
      {"marian-scorer", "Score pairs of sentences, with Marian's options", marian::run_scorer},
      {"marian-vocab", "Make a Marian vocabulary of the words on standard input", marian::run_vocab},
      {"marian-conv", "Put a Marian model or shortlist in its binary form", marian::run_conv},
      {"train_gpt2", "Train GPT-2 with llm.c's flags", llmc::run_train_gpt2},
      {"train_gpt2cu", "The same, under the name of llm.c's GPU program", llmc::run_train_gpt2},
  };
  return programs;
}

const PeerProgram* find_peer_program(std::string_view name) {
  for (const PeerProgram& program : peer_programs()) {
    if (name == program.name) return &program;
  }
  return nullptr;
}

}  // namespace tolka::compat
