// A model's chat template is a program, and none is run. Two layouts are recognised in its text, and written
// here.
#pragma once

#include "api/jobs.h"

namespace tolka::serve {

struct Message {
  std::string role;  // system, user or assistant.
  std::string content;
};

// Up to where the assistant answers. What a message spells never becomes a special token. Throws, naming the
// model, if its template is neither ChatML nor Llama 3's.
api::Prompt chat_prompt(const formats::StoredModel& model, const std::string& name,
                        std::vector<Message> messages);

}  // namespace tolka::serve
