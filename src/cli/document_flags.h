#pragma once

#include "console/flags.h"
#include "corpus/documents.h"

namespace tolka::cli {

// How the text for a language model is to be read.
inline void add_document_flags(const Command& command, corpus::DocumentFiles& files) {
  using corpus::DocumentFormat;
  command.add_choice<DocumentFormat>("--format", files.format,
                                     {{"auto", DocumentFormat::kAuto},
                                      {"text", DocumentFormat::kText},
                                      {"jsonl", DocumentFormat::kJsonLines}},
                                     "Of the text; auto goes by each file's name and first line");
  command.add("--field", "NAME", files.field, "The field of JSON Lines that has the text (default: text)");
}

}  // namespace tolka::cli
