#include "cli/generate_flags.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"

namespace tolka::cli {

GenerateOptions GenerateArguments::options() const {
  GenerateOptions all = given;
  all.seed = seed;
  if (no_thinking) all.thinking = false;
  for (const std::string& bias : biases) {
    const size_t equals = std::min(bias.find('='), bias.size() - 1);
    const Index token = parse_count(bias.substr(0, equals)).value_or(INT32_MAX);
    const std::string number = bias.empty() ? "" : bias.substr(equals + 1);
    char* end = nullptr;
    const float value = std::strtof(number.c_str(), &end);
    require<OptionError>(token < INT32_MAX && !number.empty() && *end == '\0',
                         "--logit-bias is '{}', but must be a token's id and a number, as in 198=-5",
                         printable(bias));
    all.logit_bias[static_cast<int>(token)] = value;
  }
  return all;
}

void add_generate_flags(const Command& command, GenerateArguments& arguments) {
  GenerateOptions& options = arguments.given;
  command.add("--system", "TEXT", options.system, "The system message");
  command.add("--stop", "TEXT", options.stop, "End the answer before this text; may be repeated")
      .one_at_a_time();
  command.add_switch("--no-thinking", arguments.no_thinking, "Have a reasoning model answer at once");
  command.add("--max-length", "N", options.max_length, "The most tokens to add (default: all that fit)");
  add_search_flags(command, options, arguments.seed);
  command.add("--min-p", "P", options.min_p,
              "Sample among the tokens with P times the likeliest one's probability");
  command.add("--presence-penalty", "X", options.presence_penalty,
              "Taken off the logit of each token in the answer");
  command.add("--frequency-penalty", "X", options.frequency_penalty,
              "The same, for each time that it occurs");
  command.add("--logit-bias", "ID=X", arguments.biases, "Added to a token's logit; may be repeated")
      .one_at_a_time();
  command.add("--logprobs", "N", options.logprobs, "Write JSON, with the N likeliest tokens at each place");
  add_ensemble_flags(command, arguments.common.load);
}

Continuation write_answer(LineJob& job, const GenerateArguments& arguments, GenerateOptions options,
                          const std::function<Continuation(const GenerateOptions&)>& ask) {
  const bool writes_json = options.token_scores || options.logprobs;
  bool is_reasoning = false;
  const auto end_reasoning = [&] {
    if (std::exchange(is_reasoning, false)) std::fputs("\n\n", stderr);
  };
  if (!writes_json) {
    options.on_reasoning = [&](std::string_view piece) {
      is_reasoning = !arguments.common.quiet;
      if (is_reasoning) std::fwrite(piece.data(), 1, piece.size(), stderr);
      return true;
    };
    options.on_text = [&](std::string_view piece) {
      end_reasoning();
      job.write_now(piece);
      return true;
    };
  }
  Continuation answer = ask(options);
  end_reasoning();
  if (writes_json) job.write_now(json_of(answer, options));
  job.end_line(answer.token_count);
  if (answer.reached_limit && answer.token_count != options.max_length) {
    job.status().note(fmt::format("stopped after {} tokens, at the model's limit", answer.token_count));
  } else if (answer.reached_limit && answer.text.empty() && !answer.reasoning.empty()) {
    job.status().note("the model was still reasoning; raise --max-length, or give --no-thinking");
  }
  return answer;
}

}  // namespace tolka::cli
