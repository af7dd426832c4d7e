#include "cli/line_job.h"
#include "core/error.h"

namespace tolka::cli {

void translate(const CommonArguments& common, const TranslateArguments& arguments) {
  text::LineReader reader(arguments.input, common.encoding);
  LineJob job(common, {arguments.input});
  job.translator().translate_async("",
                                   arguments.options);  // Refuses bad options before any input is awaited.

  std::string line;
  const auto start = [&]() -> std::optional<Pipeline<Translation>::Item> {
    if (!reader.next(line)) return std::nullopt;
    Pipeline<Translation>::Item item{{}, static_cast<Index>(line.size()), reader.fraction_read()};
    at_line(reader, reader.line_number(),
            [&] { item.result = job.translator().translate_async(line, arguments.options); });
    return item;
  };
  constexpr Index kMaxWarnings = 10;
  Index warnings = 0;
  job.run<Translation>({&reader}, start, [&](const Translation& translation, Index number) {
    // A limit of the user's own is no news under --quiet. The model's limit always is.
    if (translation.reached_limit && !(common.quiet && arguments.options.max_length) &&
        ++warnings <= kMaxWarnings) {
      job.status().say(fmt::format(
          "tolka: warning: {}, line {}: the translation reached the maximum length and may be incomplete{}",
          reader.name(), number, warnings == kMaxWarnings ? "; further such lines are not listed" : ""));
    }
    return translation.text;
  });
}

}  // namespace tolka::cli
