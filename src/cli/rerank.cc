#include <algorithm>
#include <deque>

#include "cli/commands.h"
#include "cli/good_models.h"
#include "console/line_job.h"
#include "core/error.h"
#include "text/unicode.h"
#include "tolka/reranker.h"

namespace tolka::cli {
namespace {

struct Arguments {
  CommonArguments common;
  std::string query;
  std::string input = "-";
  std::optional<int> top;
};

void declare(const Command& command, Arguments& arguments) {
  add_common_flags(command, arguments.common);
  command.advise_model(good_reranker);
  command.add("--query", "TEXT", arguments.query, "What the passages should answer").required();
  command.add("-i,--input,input", "FILE", arguments.input,
              "The passages, one a line (default: standard input)");
  command.add("--top", "N", arguments.top, "Write only the N best");
}

struct Passage {
  Index line;
  std::string text;
  Relevance relevance = {};
};

// The best first, and of equal ones the earlier.
void keep_best(std::vector<Passage>& passages, size_t count) {
  std::stable_sort(passages.begin(), passages.end(),
                   [](const Passage& a, const Passage& b) { return a.relevance.logit > b.relevance.logit; });
  passages.resize(std::min(count, passages.size()));
}

void run(const Arguments& arguments) {
  require<OptionError>(arguments.top.value_or(1) > 0, "--top is {}, but must be at least 1",
                       arguments.top.value_or(1));
  require<OptionError>(text::valid_utf8_length(arguments.query) == arguments.query.size(),
                       "--query is not UTF-8");
  const size_t wanted = arguments.top.value_or(INT32_MAX);
  text::LineReader reader(arguments.input, arguments.common.encoding);
  LineJob job(arguments.common);
  const auto reranker = job.load<Reranker>();

  std::vector<Passage> passages;
  std::deque<std::pair<Passage, std::future<Relevance>>> running;
  Index tokens = 0;
  Index cut = 0;
  Index first_cut = 0;
  const auto finish_oldest = [&] {
    Passage& passage = passages.emplace_back(std::move(running.front().first));
    at_line(reader, passage.line, [&] { passage.relevance = running.front().second.get(); });
    running.pop_front();
    tokens += passage.relevance.token_count;
    if (passage.relevance.truncated && cut++ == 0) first_cut = passage.line;
    if (passages.size() > 2 * wanted) keep_best(passages, wanted);
  };
  for (std::string line; reader.next(line);) {
    if (text::is_blank(line)) continue;
    running.emplace_back(Passage{reader.line_number(), line}, reranker.score_async(arguments.query, line));
    if (running.size() > 8 * static_cast<size_t>(reranker.batch_size())) finish_oldest();
  }
  while (!running.empty()) finish_oldest();
  if (cut > 0) {
    job.status().say(fmt::format(
        "tolka: warning: {}, line {}: the model reads only {} tokens of the query and a passage{}",
        reader.name(), first_cut, reranker.max_tokens(),
        cut > 1 ? fmt::format(", here and in {} more lines", cut - 1) : ""));
  }

  keep_best(passages, wanted);
  std::string output;
  for (const Passage& passage : passages)
    output += fmt::format("{}\t{:.6g}\t{}\n", passage.line, passage.relevance.score, passage.text);
  job.write_document(output, tokens);
  job.finish();
}

}  // namespace

void add_rerank(Program& program) {
  program.add("rerank", "Order passages by how well they answer a query", declare, run);
}

}  // namespace tolka::cli
