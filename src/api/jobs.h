// What the public classes do with their model, for a front end that holds models of any kind.
#pragma once

#include "api/loaded_model.h"
#include "tolka/embedder.h"
#include "tolka/generator.h"
#include "tolka/reranker.h"

namespace tolka::api {

struct ReasoningTags;

struct Prompt {
  text::Tokens tokens;                       // At least one, with all special ones.
  std::optional<int> end;                    // A token that ends the text beside the model's own.
  const void* group = nullptr;               // As in decode::SearchTask.
  bool is_chat = false;                      // What follows is a text of its own.
  const ReasoningTags* reasoning = nullptr;  // If the model may reason.
  bool is_in_reasoning = false;
};

// Of a text that is to be continued.
Prompt prompt_of(const LoadedModel& model, std::string_view text);
// `end` and the model's own end tokens, as far as a search has room.
std::vector<int> end_tokens(int end, const model::TokenRules& rules);
std::future<Continuation> generate(LoadedModel& model, Prompt prompt, const GenerateOptions& options);

std::future<Embedding> embed(LoadedModel& model, std::string_view text,
                             const std::function<bool()>& is_cancelled = {});
std::future<Relevance> rerank(LoadedModel& model, std::string_view query, std::string_view passage,
                              const std::function<bool()>& is_cancelled = {});

}  // namespace tolka::api
