#include "cli/commands.h"
#include "cli/document_flags.h"
#include "console/status.h"
#include "core/error.h"
#include "corpus/language_tokenizer.h"
#include "corpus/packing.h"
#include "corpus/shards.h"
#include "corpus/tokenize_documents.h"

namespace tolka::cli {
namespace {

struct Arguments {
  corpus::DocumentFiles input;
  corpus::ShardOptions shards;
  std::string tokenizer = corpus::kDefaultLanguageTokenizer;
  int threads = 0;
  bool quiet = false;
  bool stats = false;
};

void declare(const Command& command, Arguments& arguments) {
  command
      .add("-i,--input,input", "FILE", arguments.input.paths,
           "Text or JSON Lines, perhaps gzipped; - is standard input")
      .required();
  command
      .add("-o,--output", "PREFIX", arguments.shards.output, "The start of the shards' names, or a folder/")
      .required();
  command.add("--tokenizer", "MODEL", arguments.tokenizer,
              "A model's folder or Hugging Face name (default: openai-community/gpt2)");
  command.add("--shard-tokens", "N", arguments.shards.shard_tokens, "Tokens in a shard (default: 100000000)");
  command.add("--valid-tokens", "N", arguments.shards.valid_tokens,
              "Put the first N tokens in validation shards (default: 0)");
  add_document_flags(command, arguments.input);
  command.add("--encoding", "NAME", arguments.input.encoding,
              "The input's encoding, if neither UTF-8 nor marked by a BOM");
  command.add("--threads", "N", arguments.threads, "Threads that tokenize (default: the cores)");
  command.add_switch("-q,--quiet", arguments.quiet, "Show no notes and no progress");
  command.add_switch("--stats", arguments.stats,
                     "End standard error with a line of JSON: tokens and seconds");
}

void run(const Arguments& arguments) {
  Status status(arguments.quiet);
  Clock::time_point started = Clock::now();
  const corpus::LanguageTokenizer loaded =
      corpus::load_language_tokenizer(arguments.tokenizer, status.on_download());
  const double load_seconds = seconds_since(started);
  started = Clock::now();

  corpus::ShardWriter writer(arguments.shards,
                             corpus::token_width(static_cast<Index>(loaded.tokenizer->pieces().size())));
  const auto write = [&](std::string_view tokens) { writer.write(tokens); };
  const auto show = [&](Index tokens, std::optional<double> fraction) {
    if (!status.wants_progress()) return;
    status.progress(fraction, fmt::format("{} tokens, {:.0f} tokens/s", tokens,
                                          static_cast<double>(tokens) / seconds_since(started)));
  };
  const corpus::DocumentCounts counts = corpus::tokenize_documents(
      arguments.input, *loaded.tokenizer, loaded.end_of_text, arguments.threads, write, show);
  const size_t shards = writer.finish().size();

  const Index valid = arguments.shards.valid_tokens;
  status.note(fmt::format("read {} document{}; wrote {} tokens to {}{}", counts.documents,
                          counts.documents == 1 ? "" : "s", counts.tokens - valid, writer.pattern("train"),
                          valid > 0 ? fmt::format(" and {} to {}", valid, writer.pattern("val")) : ""));
  if (!arguments.stats) return;
  status.say(
      fmt::format(R"({{"documents":{},"shards":{},"output_tokens":{},"seconds":{},"load_seconds":{}}})",
                  counts.documents, shards, counts.tokens, seconds_since(started), load_seconds));
}

}  // namespace

void add_tokenize(Program& program) {
  program.add("tokenize", "Turn documents into token shards, to train a language model on", declare, run);
}

}  // namespace tolka::cli
