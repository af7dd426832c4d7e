// Each command is in the file of its name.
#pragma once

#include "console/flags.h"

namespace tolka::cli {

void add_chat(Program& program);
void add_convert(Program& program);
void add_distill(Program& program);
void add_doctor(Program& program);
void add_embed(Program& program);
void add_evaluate(Program& program);
void add_generate(Program& program);
void add_rerank(Program& program);
void add_score(Program& program);
void add_serve(Program& program);
void add_stage(Program& program);
void add_tokenize(Program& program);
void add_train(Program& program);
void add_transcribe(Program& program);
void add_translate(Program& program);

}  // namespace tolka::cli
