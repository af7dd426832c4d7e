#include "compat/marian/commands.h"
#include "compat/marian/parser.h"
#include "console/output_file.h"
#include "formats/marian/word_counts.h"
#include "text/line_reader.h"

namespace tolka::compat::marian {

int run_vocab(const std::vector<std::string>& arguments) {
  const OptionTable table{
      {{"max-size", Kind::kValue, "0", "The most entries, with </s> and <unk>, unless 0", 'm'},
       kEncodingOption}};
  const std::optional<Settings> settings = parse_settings("marian-vocab", table, arguments);
  if (!settings) return 0;
  const Index size = settings->integer("max-size", 0, INT32_MAX);
  cli::OutputFile output("-", {"-"});
  formats::marian::WordCounts counts;
  text::LineReader reader("-", settings->text("encoding"));
  for (std::string line; reader.next(line);) counts.add(line);
  output.write(counts.yaml(size));
  output.close();
  return 0;
}

}  // namespace tolka::compat::marian
