// The cases that CTranslate2's own tests assert, from data/ct2-models/expected.tsv in the shared folder. They
// are about tokens, so they go to the scheduler. What CTranslate2 does around its decoder is done here too:
// it passes over empty sources, truncates long ones, and can keep the end token.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "api/loaded_model.h"
#include "decode/alternatives.h"
#include "formats/shortlist_file.h"

namespace tolka {
namespace {

using nlohmann::json;
using text::Tokens;

class Peer {
 public:
  Peer(const Path& folder, json options)
      : options_(std::move(options)), model_(folder.string(), load_options(), api::ModelKind::kTranslator) {
    const std::set<std::string> known{"compute_type",
                                      "max_batch_size",
                                      "beam_size",
                                      "patience",
                                      "num_hypotheses",
                                      "max_decoding_length",
                                      "min_decoding_length",
                                      "max_input_length",
                                      "return_end_token",
                                      "return_attention",
                                      "prefix_bias_beta",
                                      "suppress_sequences",
                                      "repetition_penalty",
                                      "return_alternatives",
                                      "min_alternative_expansion_prob",
                                      "use_vmap",
                                      "vmap"};
    for (const auto& option : options_.items()) EXPECT_EQ(known.count(option.key()), 1U) << option.key();
  }

  // The hypotheses, best first.
  std::vector<decode::Result> translate(const std::string& source, const std::string& prefix) {
    if (source.empty()) return {{}};
    decode::Request request{tokens(source, false), decode::SearchTask{model_.stored.search}};
    amend(request.search());
    model::Controls& controls = request.search().controls;
    controls.prefix = tokens(prefix, true);
    if (options_.value("use_vmap", false)) {
      const std::string line = "\t" + options_["vmap"].get<std::string>() + "\n";
      controls.shortlist = formats::parse_shortlist({"vmap.txt", line}, model_.stored)
                               .tokens_for(request.source, model_.stored.config.decoder.vocabulary);
    }
    decode::Result best = run(std::move(request));
    std::vector<decode::Result> all = std::move(best.runners_up);
    all.insert(all.begin(), best);
    return all;
  }

  decode::Result score(const std::string& source, const std::string& target) {
    decode::Request request{tokens(source, false), decode::ScoreTask{tokens(target, true)}};
    const size_t limit = options_.value("max_input_length", 1024);
    request.source.resize(std::min(request.source.size(), limit));
    request.scoring().target.resize(std::min(request.scoring().target.size(), limit - 1));
    request.scoring().target.push_back(model_.stored.rules.end);
    if (!source.empty()) return run(std::move(request));
    decode::Result zeros;
    zeros.token_scores.resize(request.scoring().target.size());
    return zeros;
  }

  std::string text_of(const decode::Result& result) const {
    Tokens all = result.tokens;
    if (options_.value("return_end_token", false) && !result.reached_limit)
      all.push_back(model_.stored.rules.end);
    return model_.stored.target_tokenizer->decode(all);
  }

 private:
  LoadOptions load_options() const {
    LoadOptions options;
    options.device = "cpu";
    options.precision = options_.value("compute_type", "") == "int8" ? Precision::kInt8 : Precision::kFloat32;
    options.threads = 1;
    return options;
  }

  Tokens tokens(const std::string& text, bool is_target) const {
    return (is_target ? model_.stored.target_tokenizer : model_.stored.source_tokenizer)->encode(text);
  }

  void amend(model::SearchOptions& search) const {
    const auto take = [&](const char* key, auto& value) { value = options_.value(key, value); };
    take("beam_size", search.beam);
    take("patience", search.finish.patience);
    take("num_hypotheses", search.hypotheses);
    take("max_decoding_length", search.max_length);
    take("min_decoding_length", search.min_length);
    take("return_attention", search.alignments);
    take("prefix_bias_beta", search.controls.prefix_bias);
    take("repetition_penalty", search.controls.repetition_penalty);
    for (const json& pieces : options_.value("suppress_sequences", json::array())) {
      Tokens& sequence = search.controls.suppressed.emplace_back();
      for (const json& piece : pieces) {
        sequence.push_back(model_.stored.target_tokenizer->find(piece.get<std::string>()).value_or(-1));
      }
    }
  }

  decode::Result run(decode::Request request) {
    if (!options_.value("return_alternatives", false))
      return model_.replicas.least_busy().run_together({request}).front();
    const auto promise = std::make_shared<std::promise<decode::Result>>();
    request.finish = [promise](decode::Result result) { promise->set_value(std::move(result)); };
    decode::submit_alternatives(model_.replicas.least_busy(), request,
                                options_.value("min_alternative_expansion_prob", 0.0F));
    return promise->get_future().get();
  }

  json options_;
  api::LoadedModel model_;
};

void check_input(Peer& peer, const std::string& check, const std::string& source, const std::string& target,
                 const json& expected) {
  if (check == "log_probs") {
    const std::vector<float> scores = peer.score(source, target).token_scores;
    ASSERT_EQ(scores.size(), expected.size());
    for (size_t i = 0; i < scores.size(); ++i) EXPECT_NEAR(scores[i], expected[i].get<double>(), 1e-5);
    return;
  }
  if (check == "tokens") {
    const decode::Result result = peer.score(source, target);
    EXPECT_EQ(result.token_scores.size(), result.tokens.size() + 1);
    EXPECT_EQ(peer.text_of(result) + " </s>", expected);
    return;
  }
  if (check == "error") {
    EXPECT_THROW(peer.translate(source, target), Error);
    return;
  }
  const std::vector<decode::Result> results = peer.translate(source, target);
  const decode::Result& best = results.front();
  const size_t length = best.tokens.size();
  if (check == "no_repeated_ngram") {
    ASSERT_EQ(expected, 1);
    EXPECT_EQ(std::set<int>(best.tokens.begin(), best.tokens.end()).size(), length);
  } else if (check == "attention_shape") {  // Ours has a row for the end token too.
    EXPECT_EQ(json({length, best.alignments.size() / (length + 1)}), expected);
  } else if (check == "leading") {
    EXPECT_EQ(json::array({peer.text_of(best), peer.text_of(results.at(1))}), expected);
  } else {
    EXPECT_EQ(json({{"best", peer.text_of(best)}, {"length", length}, {"count", results.size()}}).at(check),
              expected);
  }
}

TEST(CTranslate2, EveryCaseOfItsOwnTestsPasses) {
  const std::string shared = environment("TOLKA_SHARED");
  const Path folder = Path(shared.empty() ? "../shared" : shared) / "data/ct2-models";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "there is no " << folder;
  std::istringstream table(read_file(folder / "expected.tsv", 1 << 20));
  std::string line;
  std::getline(table, line);
  int cases = 0;
  for (; std::getline(table, line); ++cases) {
    std::istringstream row(line);
    std::array<std::string, 8> fields;
    for (std::string& field : fields) std::getline(row, field, '\t');
    const auto& [id, model, task, source, target, options, check, result] = fields;
    SCOPED_TRACE(id);
    const json sources = json::parse(source);
    const json targets = json::parse(target);
    const json expected = json::parse(result);
    Peer peer(folder / model, json::parse(options));
    for (size_t i = 0; i < sources.size(); ++i) {
      check_input(peer, check, sources[i], targets.is_null() ? "" : targets[i].get<std::string>(),
                  expected.is_array() ? expected[i] : expected);
    }
  }
  EXPECT_GE(cases, 42);
}

}  // namespace
}  // namespace tolka
