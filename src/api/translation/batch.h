// Takes passages through one model, with a bounded number of their sentences under way.
#pragma once

#include "api/translation/passage_job.h"

namespace tolka::api {

struct Pace {
  // How many sentences may be under way. It may change.
  std::function<size_t()> window;
  // Runs the work that follows a search, which otherwise falls to the scheduler's thread.
  std::function<void(std::function<void()>)> post = {};
  // Gets the number of passages that are done, from within that work.
  std::function<void(size_t)> on_progress = {};
};

// Gets a translation for each passage, or else the first error. Called once, when no search is left.
using BatchDone = std::function<void(std::vector<TranslatedPassage>, std::exception_ptr)>;

void start_batch(std::shared_ptr<const Searcher> searcher, std::vector<documents::Passage> passages,
                 Pace pace, BatchDone done);

// Does all but the searches on this thread, and waits for those.
std::vector<TranslatedPassage> run_batch(std::shared_ptr<const Searcher> searcher,
                                         std::vector<documents::Passage> passages, Pace pace);

}  // namespace tolka::api
