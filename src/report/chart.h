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

struct Estimate {
  std::string name;
  double value;
  std::pair<double, double> interval;
};

// A figure with a row for each, in which a dot lies on a line.
std::string interval_chart(const std::string& name, const std::vector<Estimate>& estimates);

}  // namespace tolka::report
