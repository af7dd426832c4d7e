#include "report/page.h"

#include <fmt/format.h>

#include "text/unicode.h"

namespace tolka::report {
namespace {

constexpr const char* kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; display: block; overflow-x: auto; margin: 1rem 0; }
th, td { padding: .2rem 1.4rem .2rem 0; border-bottom: 1px solid #8885; text-align: left; vertical-align: top; }
figure { display: inline-block; vertical-align: top; width: 28rem; max-width: 100%; margin: 1rem 1rem 1rem 0; }
figcaption span { white-space: nowrap; margin-right: .6rem; }
article { border-top: 1px solid #8885; padding: .6rem 0; overflow-wrap: anywhere; }
article h3 { font-size: 1rem; margin: 0; }
article p { margin: 0 0 .4rem; white-space: pre-wrap; }
small { opacity: .75; }
mark { background: #e69f0055; color: inherit; }
.given { display: grid; grid-template-columns: 5rem 1fr; align-items: baseline; }
.sides { display: grid; grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr)); gap: .5rem; }
.sides > div { background: #8881; padding: .2rem .6rem; }
</style>
)";

std::string row_of(const Row& cells, const char* tag) {
  std::string html = "<tr>";
  for (const std::string& cell : cells) html += fmt::format("<{0}>{1}</{0}>", tag, escaped(cell));
  return html + "</tr>\n";
}

}  // namespace

std::string escaped(std::string text) {
  for (const auto& [from, to] : {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}})
    text::replace_all(text, from, to);
  return text::repair_utf8(text);
}

std::string table(const Row& headings, const std::vector<Row>& rows) {
  if (rows.empty()) return "";
  std::string html = "<table>" + row_of(headings, "th");
  for (const Row& row : rows) html += row_of(row, "td");
  return html + "</table>\n";
}

std::string section(const std::string& heading, const std::string& body) {
  return body.empty() ? "" : fmt::format("<h2>{}</h2>\n{}", escaped(heading), body);
}

std::string page(const std::string& title, const std::string& body) {
  return fmt::format("{0}<title>{1}</title>\n<h1>{1}</h1>\n{2}</html>\n", kHead, escaped(title), body);
}

}  // namespace tolka::report
