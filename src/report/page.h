// The parts of a report: one HTML file that runs no script and needs no network.
#pragma once

#include <string>
#include <vector>

namespace tolka::report {

using Row = std::vector<std::string>;

// As text of an HTML element or attribute.
std::string escaped(std::string text);

// A body is HTML, and all else is text. A table with no rows, and a section with no body, are left out.
std::string table(const Row& headings, const std::vector<Row>& rows);
std::string section(const std::string& heading, const std::string& body);
std::string page(const std::string& title, const std::string& body);

}  // namespace tolka::report
