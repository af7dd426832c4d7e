#pragma once

#include <string>
#include <vector>

namespace tolka::report {

struct Series {
  std::string name;
  std::vector<std::pair<double, double>> points;  // Those that are not finite are left out.
};

// An HTML figure with an SVG and a legend. A series of one point is a dot, and a longer one is a line. It is
// empty if there is no point.
std::string chart(const std::string& x_name, const std::string& y_name, std::vector<Series> series);

// As text of an HTML element or attribute.
std::string escaped(std::string text);

}  // namespace tolka::report
