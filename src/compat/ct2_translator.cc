// CTranslate2's program of the same name: lines of tokens in, lines of tokens out.

#include "compat/ct2_translator.h"

#include <fmt/ranges.h>

#include <numeric>

#include "compat/ct2/methods.h"
#include "console/line_job.h"
#include "core/ascii.h"
#include "text/split.h"

namespace tolka::compat {
namespace {

using ct2::Tokens;
using text::split;

struct Arguments {
  ct2::ModelOptions model;
  std::string device_index = "0";
  int workers = 1;
  std::string cpu_compute_type;
  std::string cuda_compute_type;
  bool scores = false;
  std::string source = "-";
  std::string target;
  std::string output = "-";
  std::string encoding;
  std::optional<int64_t> seed;
  ct2::DecodingOptions decoding;
  std::string suppressed;
  std::string end_token;
  bool with_score = false;
  bool with_tokens_score = false;
  bool logs_throughput = false;
  bool logs_profiling = false;
  std::map<std::string, std::optional<std::string>> without_effect;
};

void declare_search(const cli::Command& command, Arguments& arguments) {
  ct2::DecodingOptions& o = arguments.decoding;
  command.add("--beam_size", "N", o.beam_size, "1 is greedy search (default: 2)");
  command.add("--patience", "X", o.patience, "The search ends when this times the beam have ended");
  command.add("--n_best", "N", o.num_hypotheses, "The lines written for each input");
  command.add("--length_penalty", "X", o.length_penalty, "Scores are divided by length to this power");
  command.add("--coverage_penalty", "X", o.coverage_penalty, "Favours attending to the whole source");
  command.add("--prefix_bias_beta", "X", o.prefix_bias_beta, "Favours the prefix instead of forcing it");
  command.add("--max_decoding_length", "N", o.max_length, "The most tokens in a translation (default: 256)");
  command.add("--min_decoding_length", "N", o.min_length, "The fewest (default: 1)");
  command.add("--sampling_topk", "K", o.sampling_topk, "Sample among the K likeliest tokens; 0 is all");
  command.add("--sampling_topp", "P", o.sampling_topp, "Then among those whose probabilities sum to P");
  command.add("--sampling_temperature", "T", o.sampling_temperature, "Divides the logits for sampling");
  command.add("--seed", "N", arguments.seed, "Makes sampling repeatable");
  command.add("--repetition_penalty", "X", o.repetition_penalty, "Above 1, repeats become less likely");
  command.add("--no_repeat_ngram_size", "N", o.no_repeat_ngram_size, "No run of N tokens occurs twice");
  command.add_switch("--disable_unk", o.disable_unk, "Never write the unknown token");
  command.add("--suppress_sequences", "LIST", arguments.suppressed,
              "Runs of tokens never written, with commas between");
  command.add("--end_token", "TOKEN", arguments.end_token, "In place of the model's");
  command.add_switch("--use_vmap", o.use_vmap, "Use the model's vmap.txt");
  command.add_switch("--replace_unknowns", o.replace_unknowns,
                     "Copy the attended source token for an unknown one");
}

void declare(const cli::Command& command, Arguments& arguments) {
  command.add("--model", "DIR", arguments.model.path, "A CTranslate2 model's folder").required();
  command.add_choice<bool>("--task", arguments.scores, {{"translate", false}, {"score", true}}, "What to do");
  command.add("--device", "DEVICE", arguments.model.device, "cpu (the default), cuda or auto");
  command.add("--device_index", "N", arguments.device_index, "The GPUs' numbers, with commas between");
  command.add("--inter_threads", "N", arguments.workers, "Multiplies --intra_threads");
  command.add("--intra_threads", "N", arguments.model.threads,
              "Threads that compute on a CPU (default: the cores)");
  command.add("--compute_type", "TYPE", arguments.model.compute_type,
              "Such as default, auto, float32 or int8");
  command.add("--cpu_compute_type", "TYPE", arguments.cpu_compute_type, "The same, on a CPU only");
  command.add("--cuda_compute_type", "TYPE", arguments.cuda_compute_type, "The same, on a GPU only");
  command.add("--src", "FILE", arguments.source, "The sources (default: standard input)");
  command.add("--tgt", "FILE", arguments.target, "The prefixes, or the targets to score");
  command.add("--out", "FILE", arguments.output, "Where to write (default: standard output)");
  command.add("--encoding", "NAME", arguments.encoding,
              "The input's encoding, if neither UTF-8 nor marked by a BOM");
  command.add("--max_input_length", "N", arguments.decoding.max_input_length,
              "Longer inputs are cut; 0 is no limit");
  declare_search(command, arguments);
  command.add_switch("--with_score", arguments.with_score, "Put each translation's score before it");
  command.add_switch("--with_tokens_score", arguments.with_tokens_score,
                     "Put each scored token's after them");
  command.add_switch("--log_throughput", arguments.logs_throughput,
                     "End standard error with the tokens a second");
  command.add_switch("--log_profiling", arguments.logs_profiling, "Has no effect");
  for (const char* name :
       {"--batch_size", "--batch_type", "--read_batch_size", "--max_queued_batches", "--cpu_core_offset"})
    command.add(name, "VALUE", arguments.without_effect[name], "Has no effect");
}

ct2::ModelOptions model_options(const Arguments& arguments) {
  ct2::ModelOptions options = arguments.model;
  options.device_indices.clear();
  for (const std::string& word : split(arguments.device_index, ',')) {
    const Index index = parse_count(word).value_or(-1);
    require<OptionError>(index >= 0 && index < 1024,
                         "--device_index is '{}', but must be numbers with commas between",
                         printable(arguments.device_index));
    options.device_indices.push_back(static_cast<int>(index));
  }
  require<OptionError>(arguments.workers >= 1 && arguments.workers <= 1024 && options.threads <= 1024,
                       "--inter_threads and --intra_threads must be at most 1024, and the first at least 1");
  options.threads *= arguments.workers;
  const std::string& own =
      ct2::resolve_device(options.device) == "cpu" ? arguments.cpu_compute_type : arguments.cuda_compute_type;
  if (!own.empty()) options.compute_type = own;
  return options;
}

void note_flags_without_effect(const Arguments& arguments, cli::Status& status) {
  std::vector<std::string> names;
  for (const auto& [name, value] : arguments.without_effect) {
    if (value) names.push_back(name);
  }
  if (arguments.logs_profiling) names.emplace_back("--log_profiling");
  if (!names.empty())
    status.say(
        fmt::format("tolka: these only tune CTranslate2, and have no effect: {}", fmt::join(names, ", ")));
}

std::string line_of(const Arguments& arguments, const ct2::Hypothesis& hypothesis) {
  const std::string tokens = fmt::format("{}", fmt::join(hypothesis.tokens, " "));
  if (!arguments.scores)
    return arguments.with_score ? fmt::format("{:g} ||| {}", hypothesis.score, tokens) : tokens;
  const std::vector<float>& scores = hypothesis.token_scores;
  const std::string line = fmt::format(
      "{:g} ||| {}", std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size()),
      tokens);
  return arguments.with_tokens_score ? fmt::format("{} ||| {:g}", line, fmt::join(scores, " ")) : line;
}

struct Answer {
  std::string lines;
  Index token_count = 0;
};

Answer answer_of(const Arguments& arguments, const ct2::Output& output) {
  std::vector<std::string> lines;
  lines.reserve(output.hypotheses.size());
  for (const ct2::Hypothesis& hypothesis : output.hypotheses) lines.push_back(line_of(arguments, hypothesis));
  return {fmt::format("{}", fmt::join(lines, "\n")),
          static_cast<Index>(output.hypotheses.front().tokens.size())};
}

void run(const Arguments& arguments) {
  require<OptionError>(!arguments.scores || !arguments.target.empty(), "--task score needs --tgt");
  ct2::DecodingOptions options = arguments.decoding;
  for (const std::string& sequence : split(arguments.suppressed, ','))
    options.suppress_sequences.push_back(split(sequence, ' '));
  if (!arguments.end_token.empty()) options.end_token = Tokens{arguments.end_token};
  if (arguments.seed) ct2::set_random_seed(*arguments.seed);
  text::LineReader sources(arguments.source, arguments.encoding);
  std::optional<text::LineReader> targets;
  if (!arguments.target.empty()) targets.emplace(arguments.target, arguments.encoding);
  cli::CommonArguments common;
  common.model = arguments.model.path;
  common.output = arguments.output;
  cli::LineJob job(common);
  note_flags_without_effect(arguments, job.status());
  const ct2::Model model(model_options(arguments), api::ModelKind::kTranslator);
  ct2::translate(model, {}, {}, options);  // Refuses bad options before any input is awaited.
  job.begin(static_cast<int>(model.batch_size()));

  using Pipeline = cli::Pipeline<Answer>;
  const auto start = [&]() -> std::optional<Pipeline::Item> {
    std::string source;
    std::string target;
    if (targets ? !cli::next_pair(sources, source, *targets, target) : !sources.next(source))
      return std::nullopt;
    std::shared_ptr<ct2::Call> call;
    cli::at_line(sources, sources.line_number(), [&] {
      const std::vector<Tokens> first{split(source, ' ')};
      const std::vector<Tokens> second{split(target, ' ')};
      call = std::make_shared<ct2::Call>(
          arguments.scores ? ct2::score_pairs(model, first, second, options.max_input_length, 0)
                           : ct2::translate(model, first, second, options));
    });
    return Pipeline::Item{
        std::async(std::launch::deferred, [call, &arguments] { return answer_of(arguments, call->take(0)); }),
        static_cast<Index>(source.size()), sources.fraction_read()};
  };
  std::vector<text::LineReader*> readers{&sources};
  if (targets) readers.push_back(&*targets);
  job.run<Answer>(readers, start, [](const Answer& answer, Index /*line*/) { return answer.lines; });
  if (arguments.logs_throughput) job.status().say(fmt::format("{:g}", job.tokens_per_second()));
}

}  // namespace

int ct2_translator(const std::vector<std::string>& arguments) {
  std::vector<std::string> words{"ct2-translator"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  cli::Program program("");
  program.add("ct2-translator", "Translate or score lines of tokens with a CTranslate2 model", declare, run);
  program.run(words);
  return 0;
}

}  // namespace tolka::compat
