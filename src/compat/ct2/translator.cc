#include <algorithm>

#include "compat/ct2/methods.h"

namespace tolka::compat::ct2 {
namespace {

Ids source_ids(const Model& model, const Tokens& tokens, int limit) {
  const Vocabulary& vocabulary = model.source();
  Ids ids = vocabulary.ids_of(tokens);
  if (model.files().special.source_has_begin) ids.insert(ids.begin(), vocabulary.begin);
  if (model.files().special.source_has_end) ids.push_back(vocabulary.end);
  vocabulary.truncate(ids, limit);
  return ids;
}

// Whether there is at most a begin token, an end token and then a language's.
bool is_empty(const Vocabulary& vocabulary, const Ids& ids) {
  const size_t first = !ids.empty() && ids.front() == vocabulary.begin ? 1 : 0;
  return first == ids.size() || (ids[first] == vocabulary.end && ids.size() - first <= 2);
}

// The decoder's first input. A model that names none takes it off the front of `target`.
int take_start(const Model& model, Ids& target) {
  const formats::ct2::SpecialTokens& special = model.files().special;
  int start = model.target().id_of(special.start.value_or(""));
  if (!special.start) {
    require<OptionError>(!target.empty(),
                         "this model has no decoder_start_token, so each target must start with one");
    start = target.front();
    target.erase(target.begin());
  }
  return special.starts_from_zero ? ops::kZeroEmbedding : start;
}

// Leaves a column for each of the caller's own tokens.
void fit_attention(const Model& model, const Tokens& source, const DecodingOptions& options,
                   Hypothesis& hypothesis) {
  for (size_t i = 0; i < hypothesis.attention.size(); ++i) {
    std::vector<float>& row = hypothesis.attention[i];
    if (model.files().special.source_has_end) row.pop_back();
    if (model.files().special.source_has_begin && !row.empty()) row.erase(row.begin());
    row.resize(source.size());
    if (options.replace_unknowns && hypothesis.ids[i] == model.target().unknown && !row.empty())
      hypothesis.tokens[i] = source[std::max_element(row.begin(), row.end()) - row.begin()];
  }
  if (!options.return_attention) hypothesis.attention.clear();
}

}  // namespace

Call translate(const Model& model, const std::vector<Tokens>& sources, const std::vector<Tokens>& prefixes,
               const DecodingOptions& options) {
  require<OptionError>(prefixes.empty() || prefixes.size() == sources.size(),
                       "there are {} sources, but {} prefixes", sources.size(), prefixes.size());
  const Search search(model, options);
  const auto shared_options = std::make_shared<const DecodingOptions>(options);
  Call call(model);
  for (size_t i = 0; i < sources.size(); ++i) {
    decode::Request request{source_ids(model, sources[i], options.max_input_length),
                            decode::SearchTask{search.search}};
    Ids prefix = prefixes.empty() ? Ids() : model.target().ids_of(prefixes[i]);
    request.prompt = {take_start(model, prefix)};
    if (is_empty(model.source(), request.source)) {
      Hypothesis same{prefix, model.target().tokens_of(prefix), 0, {}, {}};
      if (options.return_attention)
        same.attention.assign(prefix.size(), std::vector<float>(sources[i].size()));
      call.add_input([all = std::vector<Hypothesis>(options.num_hypotheses, same)](const auto& /*results*/) {
        return Output{all, {}, {}, {}};
      });
      continue;
    }
    if (const model::Shortlist* map = options.use_vmap ? model.vocabulary_map() : nullptr) {
      Ids& list = request.search().controls.shortlist =
          map->tokens_for(model.source().ids_of(sources[i]), model.config().decoder.vocabulary);
      list.insert(list.end(), prefix.begin(), prefix.end());
      std::sort(list.begin(), list.end());
      list.erase(std::unique(list.begin(), list.end()), list.end());
    }
    call.add_input(
        [&model, read = search.start(call, std::move(request), std::move(prefix)), shared_options,
         source = search.search.alignments ? sources[i] : Tokens()](std::vector<decode::Result> results) {
          Output output{read(std::move(results)), {}, {}, {}};
          for (Hypothesis& hypothesis : output.hypotheses)
            fit_attention(model, source, *shared_options, hypothesis);
          return output;
        });
  }
  return call;
}

Call score_pairs(const Model& model, const std::vector<Tokens>& sources, const std::vector<Tokens>& targets,
                 int max_input_length, int offset) {
  require<OptionError>(targets.size() == sources.size(), "there are {} sources, but {} targets",
                       sources.size(), targets.size());
  Call call(model);
  for (size_t i = 0; i < sources.size(); ++i) {
    decode::Request request;
    request.source = source_ids(model, sources[i], max_input_length);
    request.task = decode::ScoreTask{model.target().ids_of(targets[i])};
    request.prompt = {take_start(model, request.scoring().target)};
    request.scoring().target.push_back(model.target().end);
    model.target().truncate(request.scoring().target, max_input_length);
    start_scoring(call, model, std::move(request), offset);
  }
  return call;
}

}  // namespace tolka::compat::ct2
