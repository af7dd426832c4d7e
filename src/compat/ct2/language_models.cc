// Generator and Encoder.

#include <cmath>
#include <numeric>

#include "compat/ct2/methods.h"

namespace tolka::compat::ct2 {
namespace {

std::vector<float> pool(const formats::ct2::Pooler& pooler, const std::vector<float>& states) {
  std::vector<float> pooled(pooler.biases.size());
  for (size_t i = 0; i < pooled.size(); ++i) {
    const float* row = pooler.weights.data() + i * pooled.size();
    pooled[i] = static_cast<float>(
        std::tanh(std::inner_product(row, row + pooled.size(), states.begin(), double{pooler.biases[i]})));
  }
  return pooled;
}

}  // namespace

Call generate(const Model& model, const std::vector<Tokens>& prompts, const DecodingOptions& options) {
  const Search search(model, options);
  const Vocabulary& vocabulary = model.target();
  const Ids shared = vocabulary.ids_of(options.static_prompt);
  Call call(model);
  for (const Tokens& tokens : prompts) {
    require<OptionError>(!tokens.empty(), "a prompt is empty, but needs at least its start token");
    const Ids prompt = vocabulary.ids_of(tokens);
    const auto given = options.include_prompt_in_result ? prompt.begin() + 1 : prompt.end();
    decode::Request request{shared, decode::SearchTask{search.search}};
    request.source.insert(request.source.end(), prompt.begin(), given);
    // A key of its own keeps a request from the others' prefixes.
    static std::atomic<Index> uncached{0};
    if (!options.cache_static_prompt) request.search().cache_key = std::to_string(++uncached);
    const bool shows_start = options.include_prompt_in_result && prompt.front() != vocabulary.begin;
    call.add_input([&vocabulary, read = search.start(call, std::move(request), {given, prompt.end()}),
                    shows_start, start = prompt.front()](std::vector<decode::Result> results) {
      Output output{read(std::move(results)), {}, {}, {}};
      for (Hypothesis& hypothesis : output.hypotheses) {
        if (!shows_start) break;
        hypothesis.ids.insert(hypothesis.ids.begin(), start);
        hypothesis.tokens.insert(hypothesis.tokens.begin(), vocabulary.token_of(start));
      }
      return output;
    });
  }
  return call;
}

Call score_sequences(const Model& model, const std::vector<Tokens>& sequences, int max_input_length) {
  Call call(model);
  for (const Tokens& tokens : sequences) {
    Ids ids = model.target().ids_of(tokens);
    model.target().truncate(ids, max_input_length);
    const auto second = ids.begin() + (ids.empty() ? 0 : 1);
    start_scoring(call, model, {{ids.begin(), second}, decode::ScoreTask{{second, ids.end()}}}, 0);
  }
  return call;
}

Call forward(const Model& model, const std::vector<Ids>& sequences) {
  Call call(model);
  for (const Ids& ids : sequences) {
    require<OptionError>(!ids.empty(), "an input is empty");
    decode::Request request{{ids.front()}, decode::ScoreTask{{ids.begin() + 1, ids.end()}}};
    request.scoring().target.push_back(0);  // Any will do, since it is never an input.
    request.scoring().gives_logits = true;
    call.submit(std::move(request));
    call.add_input([](std::vector<decode::Result> results) {
      return Output{{}, std::move(results[0].logits), {}, {}};
    });
  }
  return call;
}

Call encode_tokens(const Model& model, const std::vector<Ids>& sequences, const std::vector<Ids>& types) {
  require<OptionError>(types.empty() || types.size() == sequences.size(),
                       "there are {} inputs, but {} lists of token types", sequences.size(), types.size());
  const int type_count = model.files().token_types;
  const int positions = model.config().max_positions / type_count;
  Call call(model);
  for (size_t i = 0; i < sequences.size(); ++i) {
    decode::Request request{sequences[i]};
    request.task = decode::EncodeTask{};
    const auto length = static_cast<int>(request.source.size());
    require(length <= positions, "an input has {} tokens, but the model takes at most {}", length, positions);
    for (int position = 0; position < length && !types.empty(); ++position) {
      const int type = static_cast<size_t>(position) < types[i].size() ? types[i][position] : 0;
      require<OptionError>(type >= 0 && type < type_count,
                           "a token's type is {}, but the model knows 0 to {}", type, type_count - 1);
      request.position_rows.push_back(type * positions + position);
    }
    call.submit(std::move(request));
    call.add_input([&model](std::vector<decode::Result> results) {
      std::vector<float> pooled = pool(model.files().pooler, results[0].states);
      return Output{{}, std::move(results[0].states), std::move(pooled), {}};
    });
  }
  return call;
}

}  // namespace tolka::compat::ct2
